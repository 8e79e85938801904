# Written by tools/lock_containers.py. Pins: 148700966adc
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - pip: [-r requirements.txt]
