process SIGNALS {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(slide, stageAs: 'slide'), val(arguments)
    path pairs, stageAs: 'pairs/*'
    val _code_digest

    output:
    tuple val(meta), path("${meta.id}.npz"), emit: signals, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    script:
    """
    sctumor-cli signals slide ${pairs ? '--pairs pairs/*' : ''} \\
        --output ${meta.id}.npz --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ${meta.id}.npz
    """
}
