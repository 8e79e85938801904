# Written by tools/lock_containers.py. Pins: a924ad174863
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
