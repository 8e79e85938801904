name: extract
description: A sample's malignant cells
input:
  - sample:
      description: The sample's results, from CALL
  - metadata:
      description: A table of cell annotations, or []
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - cells:
      description: The cells, or why there are none
