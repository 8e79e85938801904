name: qc
description: Read counts, filter cells, flag doublets, cluster and assign lineages
input:
  - counts:
      description: An h5ad, a 10x HDF5 file or a 10x directory
  - metadata:
      description: Cell annotations by barcode, or []
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - sample:
      description: The sample in the one form that later steps read
  - failure:
      description: Why it cannot be processed
