name: cell_type_profiles
description: Average a labeled reference by cell type, once for all samples
input:
  - counts:
      description: The reference's cells
  - metadata:
      description: A table with their labels, or []
  - arguments:
      description: Shell words from CHECK_SHEET
output:
  - profiles:
      description: For CALL
  - failure:
      description: Why the reference cannot be used
