# Written by tools/lock_containers.py. Pins: c6033ce8750a
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pytorch 2.10.* cpu_generic*
  - pip: [-r requirements.txt]
