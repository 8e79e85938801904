name: pretrain
description: A SCellBOW model from a source data set, or a check of a saved one
input:
  - source:
      description: Counts, or a model
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - model:
      description: For SUBPOPULATIONS
  - failure:
      description: Why the source cannot be used
