name: signals
description: A slide's ligands and receptors, for the commot package
input:
  - slide:
      description: The slide's results, from CALL
  - arguments:
      description: Shell words from CHECK_SHEET
  - pairs:
      description: A table of ligands and receptors, or []
output:
  - signals:
      description: For COMMOT
  - failure:
      description: Why the slide has no signaling
