# Written by tools/lock_containers.py. Pins: 20e7899b6105
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14.8
  - pip
  - gensim=4.4.0
  - pip: [-r requirements.txt]
