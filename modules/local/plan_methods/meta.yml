name: plan_methods
description: Decide which methods run, and which are read from files
input:
  - arguments:
      description: Shell words
  - tools:
      description: A table of installations and models, or []
  - predictions:
      description: A table of prediction files, or []
output:
  - plan:
      description: Methods and imports, as JSON
  - failure:
      description: Why a table or a name cannot be used
