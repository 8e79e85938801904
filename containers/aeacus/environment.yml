# Written by tools/lock_containers.py. Pins: f56fe4e9461a
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pytorch 2.10.* cpu_generic*
  - pip: [-r requirements.txt]
