process COMMOT {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(signals)
    val bin
    val _code_digest

    output:
    tuple val(meta), path("${meta.id}.npy"), emit: flows

    script:
    """
    ${bin ? "export PATH=${bin}:\"\$PATH\"" : ''}
    sctumor-cli commot ${signals} --output ${meta.id}.npy ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ${meta.id}.npy
    """
}
