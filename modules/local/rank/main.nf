process RANK {
    label 'process_cohort'

    input:
    tuple path(groups), path(cohort), val(arguments)
    val _code_digest

    output:
    path 'survival/*', emit: results, optional: true
    path '{validation.json,survival.failed}', emit: record
    path 'survival_content', emit: multiqc_content, optional: true

    script:
    """
    sctumor-cli survival ${groups} ${cohort} --outdir survival --content survival_content \\
        --failure-file survival.failed ${arguments} ${task.ext.args ?: ''}
    [ -e survival.failed ] || cp survival/validation.json .
    """

    stub:
    """
    mkdir survival survival_content
    touch survival/{validation.json,risk.tsv} validation.json
    """
}
