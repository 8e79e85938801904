name: malignant_cells
description: QC, CNA, PILEUP and CALL for each sample, with normal cells shared within a patient
input:
  - ch_samples:
      description: From CHECK
  - ch_arguments:
      description: From CHECK
  - normal_reference:
      description: Counts of normal cells, or []
  - signatures:
      description: A GMT file, or []
  - cell_type_reference:
      description: The counts of labeled cells and a table of their labels, each a path or []
  - snp_sites:
      description: A VCF for the samples that have a BAM, or []
  - ch_digests:
      description: The code digest of each step, from CHECK
output:
  - checked:
      description: Samples after QC
  - inferred:
      description: Samples after CNA, with their allele counts
  - called:
      description: Each sample's directory
  - for_report:
      description: Its small files
  - failures:
      description: Why samples failed
