process CNA {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(sample), path(profiles, stageAs: 'profiles/?.h5ad'), path(matrix, stageAs: 'matrix/*'), val(arguments)
    val _code_digest

    output:
    tuple val(meta), path("${meta.id}.cna.h5ad"), emit: copy_number, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    script:
    """
    shopt -s dotglob
    sctumor-cli cna ${sample} ${profiles ? '$(printf " --borrow %s" profiles/*)' : ''} ${matrix ? '--cna matrix/*' : ''} \\
        --output ${meta.id}.cna.h5ad --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ${meta.id}.cna.h5ad
    """
}
