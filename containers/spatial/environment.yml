# Written by tools/lock_containers.py. Pins: 368e9846b3f3
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
