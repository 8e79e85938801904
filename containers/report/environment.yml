# Written by tools/lock_containers.py. Pins: 70ffd937a657
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
