name: slides
description: Each slide's composition and signaling, and signaling between conditions
input:
  - ch_plan:
      description: plan.json
  - ch_called:
      description: Each finished sample, and whether it is a slide
  - pairs:
      description: A table of ligands and receptors, or []
  - commot:
      description: Where the commot package is, or empty for our solver
  - ch_digests:
      description: The code digest of each step, from CHECK
output:
  - results:
      description: Each slide's directory
  - for_report:
      description: Their pages and summaries
  - sections:
      description: Report content on conditions
