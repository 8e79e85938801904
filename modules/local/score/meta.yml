name: score
description: Score the methods against the labels and against each other
input:
  - plan:
      description: From CHECK_SHEET
  - methods:
      description: From PLAN_METHODS
  - truth:
      description: From EXPORT
  - runs:
      description: From RUN_METHOD
  - imports:
      description: Prediction files, in the order of the plan
output:
  - results:
      description: The benchmark directory
  - multiqc_content:
      description: Its sections of the report
