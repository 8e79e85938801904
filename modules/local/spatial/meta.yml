name: spatial
description: A slide's composition and signaling
input:
  - slide:
      description: The slide's results, from CALL
  - cells:
      description: The results of its matched cells, or []
  - metadata:
      description: Their table of annotations, or []
  - flows:
      description: From COMMOT, or []
  - arguments:
      description: Shell words from CHECK_SHEET
  - pairs:
      description: A table of ligands and receptors, or []
output:
  - results:
      description: The slide's directory of results
  - for_report:
      description: Its page and summary, or why it has none
