name: cohort_report
description: Cohort tables and the MultiQC report
input:
  - ch_plan:
      description: plan.json
  - ch_results:
      description: Each sample's small files
  - ch_failures:
      description: Why samples failed
  - ch_explained:
      description: Pages from EXPLAIN
  - ch_slides:
      description: Pages and summaries from SLIDES
  - ch_survival:
      description: Records from SURVIVAL
  - ch_cohort:
      description: The record from COHORT
  - ch_sections:
      description: Directories of other MultiQC content
  - branches:
      description: The names of those that were asked for
  - multiqc_config:
      description: MultiQC's settings
  - ch_digests:
      description: The code digest of each step, from CHECK
output:
  - summary:
      description: The closing lines of the run
  - report:
      description: The HTML file
