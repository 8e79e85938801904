name: commot
description: Signaling by the commot package
input:
  - signals:
      description: From SIGNALS
  - bin:
      description: The quoted bin directory of commot's environment; empty in a container
output:
  - flows:
      description: Each pair's signal along each edge
