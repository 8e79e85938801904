name: check_software
description: Check that the optional packages of a run are installed
input:
  - packages:
      description: Their names
output:
  - problem:
      description: What is missing and how to get it, or ''
