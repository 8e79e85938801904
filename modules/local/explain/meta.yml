name: explain
description: Find the genes that track a sample's embedding, and retrain without each component
input:
  - sample:
      description: From QC
  - copy_number:
      description: From CNA
  - alleles:
      description: Allele counts from the sheet or from PILEUP, or []
  - allele_files:
      description: Their size and dates, which set the memory and tell -resume of an edit
  - arguments:
      description: Shell words from CHECK_SHEET
  - signatures:
      description: A GMT file, or []
output:
  - results:
      description: The sample's directory under explain/
  - html:
      description: Its part of the report
  - failure:
      description: Why it cannot be explained
