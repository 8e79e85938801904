name: benchmark
description: Every method on every sample, then one comparison
input:
  - ch_plan:
      description: From CHECK
  - ch_checked:
      description: Samples after QC
  - method_names:
      description: Method names, or an empty string
  - envs:
      description: A directory of environments
  - tools:
      description: A table of installations and models, or []
  - predictions:
      description: A table of prediction files, or []
  - ch_digests:
      description: The code digest of each step, from CHECK
output:
  - results:
      description: The benchmark directory
  - sections:
      description: Its sections of the report
