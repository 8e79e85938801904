name: read_cohort
description: Match a bulk cohort's expression with its outcomes
input:
  - expression:
      description: A table or an h5ad
  - clinical:
      description: A table of outcomes, or []
  - arguments:
      description: Shell words from CHECK_SHEET
  - follow_up:
      description: The GDC's follow_up.tsv, or []
output:
  - cohort:
      description: For RANK
  - failure:
      description: Why the files cannot be used
