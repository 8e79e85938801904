# Written by tools/lock_containers.py. Pins: 35f7879ab140
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
