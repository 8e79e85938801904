process QC {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(counts, stageAs: 'counts/*'), path(metadata, stageAs: 'metadata/*'), val(arguments)
    val _code_digest

    output:
    tuple val(meta), path("${meta.id}.qc.h5ad"), emit: sample, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    script:
    """
    shopt -s dotglob
    sctumor-cli qc counts/* ${metadata ? '--metadata metadata/*' : ''} \\
        --output ${meta.id}.qc.h5ad --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ${meta.id}.qc.h5ad
    """
}
