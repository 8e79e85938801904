name: rank
description: Validate a risk model on the bulk cohort, and rank the groups
input:
  - groups:
      description: From SUBPOPULATIONS
  - cohort:
      description: From READ_COHORT
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - results:
      description: Tables and figures
  - record:
      description: The validation, or why there is none
  - multiqc_content:
      description: Its section of the report
