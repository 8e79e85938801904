process CELL_TYPE_PROFILES {
    label 'process_sample'

    input:
    tuple val(meta), path(counts, stageAs: 'counts/*'), path(metadata, stageAs: 'metadata/*'), val(arguments)
    val _code_digest

    output:
    path 'cell_type_profiles.h5ad', emit: profiles, optional: true
    path 'failure.txt', emit: failure, optional: true

    script:
    """
    shopt -s dotglob
    sctumor-cli profiles counts/* ${metadata ? '--metadata metadata/*' : ''} \\
        --output cell_type_profiles.h5ad --failure-file failure.txt ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch cell_type_profiles.h5ad
    """
}
