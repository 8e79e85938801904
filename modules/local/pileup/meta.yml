name: pileup
description: Count each barcode's molecules of either allele at known SNPs
input:
  - bam:
      description: Sorted reads with cell barcodes
  - index:
      description: Its .bai or .csi index, or []
  - snp_sites:
      description: A VCF
output:
  - alleles:
      description: The counts, as a directory of cellsnp-lite
  - failure:
      description: Why it cannot be processed
