# Written by tools/lock_containers.py. Pins: 8e0d81d76bb3
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
