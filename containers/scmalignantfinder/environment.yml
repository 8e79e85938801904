# Written by tools/lock_containers.py. Pins: b6558ffd55fa
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11.17
  - pip
  - h5py=3.7.0
  - pip: [-r requirements.txt]
