# Written by tools/lock_containers.py. Pins: 2baaabaf93d5
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
