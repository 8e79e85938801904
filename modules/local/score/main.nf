process SCORE {
    label 'process_cohort'

    input:
    path plan
    path methods
    path truth, stageAs: 'inputs/truth/*'
    path runs, stageAs: 'inputs/runs/*'
    path imports, stageAs: 'inputs/imports/?/*'
    val _code_digest

    output:
    path 'benchmark', emit: results
    path 'benchmark_content', emit: multiqc_content

    script:
    """
    sctumor-cli score ${plan} ${methods} --inputs inputs --outdir benchmark --content benchmark_content ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir benchmark benchmark_content
    touch benchmark/scores.tsv
    """
}
