# The interpreter under .venv. PyPI has no gensim for Python 3.14.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - gensim
