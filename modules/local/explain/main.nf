process EXPLAIN {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(sample), path(copy_number), path(alleles, stageAs: 'alleles/*'), val(allele_files), val(arguments)
    path signatures, stageAs: 'signatures/*'
    val _code_digest

    output:
    tuple val(meta), path("explain/${meta.id}"), emit: results, optional: true
    tuple val(meta), path("${meta.id}.html"), emit: html, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    script:
    """
    shopt -s dotglob
    sctumor-cli explain ${sample} ${copy_number} ${signatures ? '--signatures signatures/*' : ''} --outdir explain/${meta.id} \\
        ${alleles ? '--alleles alleles/*' : ''} --html ${meta.id}.html --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir -p explain/${meta.id}
    touch explain/${meta.id}/perturbation.tsv ${meta.id}.html
    """
}
