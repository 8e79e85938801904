name: conditions
description: Compare signaling between conditions, with patients as replicates
input:
  - plan:
      description: From CHECK_SHEET
  - slides:
      description: Directories from SPATIAL
output:
  - table:
      description: The comparisons
  - multiqc_content:
      description: Their section of the report
