process EXPORT {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(sample), path(metadata, stageAs: 'metadata/*'), val(arguments)
    val _code_digest

    output:
    tuple val(meta), path("${meta.id}.input"), emit: counts
    tuple val(meta), path("${meta.id}.truth.json"), emit: truth
    tuple val(meta), path("${meta.id}.training.h5ad"), emit: training, optional: true

    script:
    """
    sctumor-cli export ${sample} ${metadata ? '--metadata metadata/*' : ''} --prefix ${meta.id} ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir ${meta.id}.input
    touch ${meta.id}.truth.json ${meta.id}.training.h5ad
    """
}
