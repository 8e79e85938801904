name: check_sheet
description: Read the sample sheet, and plan the arguments of each step
input:
  - sheet:
      description: The sample sheet
  - overrides:
      description: A table of calls, or []
  - parts:
      description: Names from SPLIT, or []
  - options:
      description: The method's options, as shell words
output:
  - plan:
      description: plan.json, or why the sheet or an option is refused
