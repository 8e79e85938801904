process INTEGRATE {
    label 'process_cohort'

    input:
    tuple val(meta), path(results, stageAs: 'results/*'), val(sheet), val(arguments)
    path pathways, stageAs: 'pathways/*'
    path signaling_pairs, stageAs: 'pairs/*'
    val _code_digest

    output:
    path 'cohort/*', emit: results, optional: true
    path 'cohort.{json,failed}', emit: record
    path 'cohort_content', emit: multiqc_content, optional: true

    script:
    """
    echo ${sheet} | base64 -d > sheet.csv
    sctumor-cli integrate results --sheet sheet.csv ${pathways ? '--pathways pathways/*' : ''} ${signaling_pairs ? '--pairs pairs/*' : ''} \\
        --outdir cohort --content cohort_content --failure-file cohort.failed ${arguments} ${task.ext.args ?: ''}
    [ -e cohort.failed ] || cp cohort/cohort.json .
    """

    stub:
    """
    mkdir cohort cohort_content
    touch cohort/{cohort.h5ad,cell_types.tsv,drivers.tsv,signaling.tsv} cohort.json
    """
}
