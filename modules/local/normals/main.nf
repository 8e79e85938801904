process NORMALS {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(sample), val(arguments)
    val _code_digest

    output:
    tuple val(meta), path("${meta.id}.normals.h5ad"), emit: normals, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    script:
    """
    sctumor-cli normals ${sample} \\
        --output ${meta.id}.normals.h5ad --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ${meta.id}.normals.h5ad
    """
}
