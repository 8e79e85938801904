process MULTIQC {
    label 'process_cohort'

    input:
    path content, stageAs: 'content/*'
    path config

    output:
    path 'multiqc/multiqc_report.html', emit: report

    script:
    """
    multiqc content/*/ --config ${config} --outdir multiqc --filename multiqc_report.html ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir multiqc
    touch multiqc/multiqc_report.html
    """
}
