# Written by tools/lock_containers.py. Pins: d8c9760854de
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11.17
  - pip
  - pip: [-r requirements.txt]
