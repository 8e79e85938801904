title: sctumor
intro_text: >-
  Malignant cells are those that carry a clone's copy-number changes. A tumor without such changes cannot be seen
  this way. For research use.
show_analysis_paths: false
run_modules: [custom_content]
custom_content:
  order:
    - verdicts
    - calls
    - lineages
    - arms
    - cohort
    - cohort_conditions
    - patient_clones
    - drivers
    - programs
    - cell_signaling
    - qc
    - samples
    - spatial
    - conditions
    - subpopulations
    - survival
    - benchmark
    - agreement
    - benchmark_slides
    - explain
    - methods
# The report is made and read offline, and sends nothing anywhere.
no_version_check: true
no_ai: true
# Sample names are ours already; MultiQC would trim "_sorted", ".filtered" and the like from them.
fn_clean_sample_names: false
# One section holds every sample's figures.
log_filesize_limit: 10000000000
max_table_rows: 100000
# cohort/samples.tsv and each summary.json have the figures; MultiQC's own copy would repeat every image twice.
make_data_dir: false
