process CONDITIONS {
    label 'process_cohort'

    input:
    path plan
    path slides, stageAs: 'slides/*'
    val _code_digest

    output:
    path 'spatial/conditions.tsv', emit: table, optional: true
    path 'conditions_content', emit: multiqc_content

    script:
    """
    sctumor-cli conditions ${plan} --slides slides --output spatial/conditions.tsv --content conditions_content ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir spatial conditions_content
    touch spatial/conditions.tsv
    """
}
