name: cna
description: Choose a baseline and infer each cell's copy number
input:
  - sample:
      description: From QC
  - profiles:
      description: From NORMALS of other samples, or []
  - matrix:
      description: A CNA matrix in place of inference, or []
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - copy_number:
      description: Copy ratios, the baseline and the detection limit
  - failure:
      description: Why it cannot be processed
