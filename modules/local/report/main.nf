process REPORT {
    label 'process_cohort'

    input:
    path plan
    path results, stageAs: 'inputs/results/*', arity: '0..*'
    path failures, stageAs: 'inputs/failures/*'
    path explained, stageAs: 'inputs/explained/*'
    path slides, stageAs: 'inputs/slides/*'
    path survival, stageAs: 'inputs/survival/*'
    path cohort, stageAs: 'inputs/cohort/*'
    path stopped, stageAs: 'inputs/stopped/*'
    val branches
    val _code_digest

    output:
    path 'cohort/*', emit: tables, optional: true
    path 'cohort/summary.txt', emit: summary, optional: true
    path 'samples/*', type: 'dir', emit: failed_samples, optional: true
    path 'survival/validation.json', emit: not_ranked, optional: true
    path 'multiqc_content', emit: multiqc_content, optional: true
    path 'pipeline_info/software_versions.yml', emit: versions, optional: true
    path 'failure.txt', emit: failure, optional: true

    script:
    """
    sctumor-cli report ${plan} --inputs inputs --outdir . ${branches.collect { name -> '--branch ' + name }.join(' ')} \\
        --failure-file failure.txt --nextflow-version ${workflow.nextflow.version} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir cohort multiqc_content pipeline_info
    touch cohort/samples.tsv cohort/summary.txt pipeline_info/software_versions.yml
    """
}
