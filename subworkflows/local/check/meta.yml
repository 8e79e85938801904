name: check
description: Read the sheet, stop with all of its problems, and split merged objects
input:
  - sheet:
      description: The sample sheet
  - overrides:
      description: A table of calls, or []
  - options:
      description: The method's options, as shell words
output:
  - plan:
      description: A map with plan.json, a row for each sample, the cohort's arguments, the code digests, and the sheet's files
  - failures:
      description: Why merged objects could not be split
