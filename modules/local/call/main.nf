process CALL {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(sample), path(copy_number), path(alleles, stageAs: 'alleles/*'), val(allele_files), val(overrides), val(arguments)
    path signatures, stageAs: 'signatures/*'
    path cell_type_profiles
    val _code_digest

    output:
    tuple val(meta), path("samples/${meta.id}"), emit: results, optional: true
    tuple val(meta), path("for_report/${meta.id}"), emit: for_report, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    // The report gets a copy of the small files, so that the counts are never staged for it.
    script:
    """
    shopt -s dotglob
    ${overrides ? "echo ${overrides} | base64 -d > overrides.csv" : ''}
    sctumor-cli call ${sample} ${copy_number} ${overrides ? '--overrides overrides.csv' : ''} ${signatures ? '--signatures signatures/*' : ''} \\
        ${cell_type_profiles ? "--cell-type-profiles ${cell_type_profiles}" : ''} ${alleles ? '--alleles alleles/*' : ''} \\
        --outdir staging --failure-file ${meta.id}.failed ${arguments} ${task.ext.args ?: ''}

    if [ ! -e ${meta.id}.failed ]; then
        mkdir -p samples for_report/${meta.id}
        cp staging/summary.json staging/malignant_pseudobulk.tsv staging/*.png for_report/${meta.id}
        mv staging samples/${meta.id}
    fi
    """

    stub:
    """
    mkdir -p samples/${meta.id} for_report/${meta.id}
    touch samples/${meta.id}/{cells.tsv,summary.json,segments.seg,${meta.id}.h5ad}
    echo '{}' > for_report/${meta.id}/summary.json
    """
}
