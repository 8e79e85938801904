# Written by tools/lock_containers.py. Pins: 076b23b0b0ec
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11.17
  - pip
  - pip: [-r requirements.txt]
