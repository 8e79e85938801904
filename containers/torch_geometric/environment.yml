# Written by tools/lock_containers.py. Pins: f629f2ebe9e5
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pytorch 2.10.* cpu_generic*
  - pip: [-r requirements.txt]
