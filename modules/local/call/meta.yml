name: call
description: Embed the cells with DeepMalignant, find clones and call each cell
input:
  - sample:
      description: From QC
  - copy_number:
      description: From CNA
  - alleles:
      description: Allele counts from the sheet or from PILEUP, or []
  - allele_files:
      description: Their size and dates, which set the memory and tell -resume of an edit
  - overrides:
      description: The sample's table of overrides in base 64, or empty
  - arguments:
      description: Shell words from CHECK_SHEET
  - signatures:
      description: A GMT file, or []
  - cell_type_profiles:
      description: From CELL_TYPE_PROFILES, or []
output:
  - results:
      description: The sample's directory of results
  - for_report:
      description: Its small files
  - failure:
      description: Why it cannot be processed
