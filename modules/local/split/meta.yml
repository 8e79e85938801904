name: split
description: Split a merged object into its samples, in one pass
input:
  - counts:
      description: A file or a directory
  - metadata:
      description: A table of cell annotations, or []
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - parts:
      description: A directory with an h5ad for each part
  - names:
      description: Their names, in order
  - failure:
      description: Why it cannot be processed
