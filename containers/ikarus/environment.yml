# Written by tools/lock_containers.py. Pins: f31bbf07dfe0
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11.17
  - pip
  - pip: [-r requirements.txt]
