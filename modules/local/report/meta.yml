name: report
description: The cohort's tables, methods text and sections of the report
input:
  - plan:
      description: From CHECK_SHEET
  - results:
      description: Each sample's small files
  - failures:
      description: Why samples failed
  - explained:
      description: Pages from EXPLAIN
  - slides:
      description: Pages and summaries from SPATIAL
  - survival:
      description: Records from SUBPOPULATIONS and RANK
  - cohort:
      description: The record from INTEGRATE
  - stopped:
      description: Notes on tasks that were given up
  - branches:
      description: The names of those that were asked for
output:
  - tables:
      description: The files of cohort/
  - summary:
      description: The closing lines of the run
  - failed_samples:
      description: A directory with summary.json for each
  - not_ranked:
      description: validation.json, where the ranking has no result
  - multiqc_content:
      description: Sections of the report
  - versions:
      description: Of the software
  - failure:
      description: In place of all the above, each sample's reason where every sample failed
