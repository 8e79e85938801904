# Written by tools/lock_containers.py. Pins: 20e5494a774e
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
