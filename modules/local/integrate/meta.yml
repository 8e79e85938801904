name: integrate
description: Analyze the single-cell samples together
input:
  - results:
      description: Each sample's result directory, from CALL
  - sheet:
      description: A CSV table of sample, patient and condition, in base64
  - arguments:
      description: Shell words from CHECK_SHEET
  - pathways:
      description: A GMT file, or []
  - signaling_pairs:
      description: A table of ligands and receptors, or []
output:
  - results:
      description: cohort.h5ad, tables and figures
  - record:
      description: The summary, or why there is none
  - multiqc_content:
      description: Its sections of the report
