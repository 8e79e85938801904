name: run_method
description: Run one method on one sample, timed and under a time limit
input:
  - method:
      description: Its name, environment or container, and code digest
  - counts:
      description: From EXPORT
  - training:
      description: Other patients' labelled cells, or []
  - model:
      description: Its trained model, or []
  - code:
      description: Its source directory, or []
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - run:
      description: Its predictions, log, exit status, time and memory
