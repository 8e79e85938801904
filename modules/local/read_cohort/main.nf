process READ_COHORT {
    label 'process_cohort'

    input:
    tuple val(meta), path(expression, stageAs: 'expression/*'), path(clinical, stageAs: 'clinical/*'), val(arguments)
    path follow_up, stageAs: 'follow_up/*'
    val _code_digest

    output:
    path 'cohort.h5ad', emit: cohort, optional: true
    path 'failure.txt', emit: failure, optional: true

    script:
    """
    sctumor-cli cohort expression/* ${clinical ? '--clinical clinical/*' : ''} ${follow_up ? '--follow-up follow_up/*' : ''} \\
        --output cohort.h5ad --failure-file failure.txt ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch cohort.h5ad
    """
}
