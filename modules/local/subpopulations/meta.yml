name: subpopulations
description: Embed and cluster the cohort's malignant cells with SCellBOW
input:
  - cells:
      description: From EXTRACT
  - sheet:
      description: The samples' patients and conditions, as CSV in base64
  - model:
      description: From PRETRAIN, or []
  - arguments:
      description: Shell words from CHECK_SHEET
  - pathways:
      description: A GMT file, or []
  - markers:
      description: A GMT file whose sets are the groups to rank, or []
output:
  - results:
      description: Tables, figures and the model
  - groups:
      description: Cells of each group, for RANK
  - record:
      description: The summary, or why there is none
  - multiqc_content:
      description: Its section of the report
