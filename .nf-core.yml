# Only the checks of the schema apply: this pipeline is not made from nf-core's template.
repository_type: pipeline
lint:
  nfcore_components: false
  actions_schema_validation: false
