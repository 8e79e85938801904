name: cohort
description: The single-cell samples together, if there are two or more
input:
  - ch_called:
      description: Each finished sample, and whether it is a slide
  - ch_arguments:
      description: Each step's options
  - pathways:
      description: A GMT file, or []
  - signaling_pairs:
      description: A table of ligands and receptors, or []
  - ch_digests:
      description: The code digest of each step, from CHECK
output:
  - record:
      description: The summary, or why there is none
  - sections:
      description: Report content
