# Written by tools/lock_containers.py. Pins: b38e91026b2e
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
