process PRETRAIN {
    label 'process_cohort'

    input:
    tuple val(meta), path(source, stageAs: 'source/*'), val(arguments)
    val _code_digest

    output:
    path 'pretrained.npz', emit: model, optional: true
    path 'failure.txt', emit: failure, optional: true

    script:
    """
    sctumor-cli pretrain source/* --output pretrained.npz --failure-file failure.txt ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch pretrained.npz
    """
}
