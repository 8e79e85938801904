# Written by tools/lock_containers.py. Pins: b580826a7a0b
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pycairo=1.29
  - pip: [-r requirements.txt]
