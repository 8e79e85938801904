process SPLIT {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(counts, stageAs: 'counts/*'), path(metadata, stageAs: 'metadata/*'), val(arguments)
    val _code_digest

    output:
    tuple val(meta), path('parts'), emit: parts, optional: true
    tuple val(meta), path("${meta.id}.parts.json"), emit: names, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    script:
    """
    shopt -s dotglob
    sctumor-cli split counts/* ${metadata ? '--metadata metadata/*' : ''} \\
        --outdir staging --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}

    if [ ! -e ${meta.id}.failed ]; then
        mv staging/parts.json ${meta.id}.parts.json
        mv staging parts
    fi
    """

    stub:
    """
    mkdir parts
    touch parts/{0,1}.h5ad
    echo '["a", "b"]' > ${meta.id}.parts.json
    """
}
