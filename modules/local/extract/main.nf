process EXTRACT {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(sample, stageAs: 'sample'), path(metadata, stageAs: 'metadata/*'), val(arguments)
    val _code_digest

    output:
    tuple val(meta), path("${meta.id}.{h5ad,failed}"), emit: cells

    script:
    """
    sctumor-cli extract sample ${metadata ? '--metadata metadata/*' : ''} \\
        --output ${meta.id}.h5ad --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ${meta.id}.h5ad
    """
}
