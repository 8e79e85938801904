process SUBPOPULATIONS {
    label 'process_cohort'

    input:
    tuple val(meta), path(cells, stageAs: 'cells/*'), val(sheet), path(model, stageAs: 'model.npz'), val(arguments)
    path pathways, stageAs: 'pathways/*'
    path markers, stageAs: 'markers/*'
    val _code_digest

    output:
    path 'survival/*', emit: results, optional: true
    path 'groups.h5ad', emit: groups, optional: true
    path 'subpopulations.{json,failed}', emit: record
    path 'subpopulations_content', emit: multiqc_content, optional: true

    script:
    """
    shopt -s nullglob
    echo ${sheet} | base64 -d > sheet.csv
    sctumor-cli subpopulations cells/* ${model ? '--model model.npz' : ''} ${pathways ? '--pathways pathways/*' : ''} \\
        --sheet sheet.csv ${markers ? '--survival-groups markers/*' : ''} \\
        --outdir survival --groups groups.h5ad --content subpopulations_content \\
        --failure-file subpopulations.failed ${arguments} ${task.ext.args ?: ''}
    [ -e subpopulations.failed ] || cp survival/subpopulations.json .
    """

    stub:
    """
    mkdir survival subpopulations_content
    touch survival/{cells.tsv,model.npz} groups.h5ad subpopulations.json
    """
}
