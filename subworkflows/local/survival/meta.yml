name: survival
description: SCellBOW's subpopulations of the malignant cells, and their ranking
input:
  - ch_called:
      description: Each finished sample, and whether it is a slide
  - ch_arguments:
      description: Each step's options
  - files:
      description: The source data, gene sets, marker sets, bulk expression and outcomes
  - ch_digests:
      description: The code digest of each step, from CHECK
output:
  - records:
      description: Each step's summary, or why it has none
  - sections:
      description: Report content
