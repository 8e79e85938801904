process SPATIAL {
    tag "${meta.id}"
    label 'process_sample'

    input:
    tuple val(meta), path(slide, stageAs: 'slide'), path(cells, stageAs: 'cells'), path(metadata, stageAs: 'metadata/*'), path(flows, stageAs: 'flows.npy'), val(arguments)
    path pairs, stageAs: 'pairs/*'
    val _code_digest

    output:
    tuple val(meta), path("spatial/${meta.id}"), emit: results, optional: true
    tuple val(meta), path("for_report/${meta.id}.*", arity: '1..*'), emit: for_report

    script:
    def file_arguments = [cells ? '--matched-cells cells' : '', metadata ? '--metadata metadata/*' : '', flows ? '--flows flows.npy' : '', pairs ? '--pairs pairs/*' : '']
    """
    mkdir for_report
    sctumor-cli spatial slide ${file_arguments.join(' ')} --outdir staging --html for_report/${meta.id}.html \\
        --failure-file for_report/${meta.id}.failed ${arguments} ${task.ext.args ?: ''}

    if [ ! -e for_report/${meta.id}.failed ]; then
        cp staging/summary.json for_report/${meta.id}.json
        mkdir spatial
        mv staging spatial/${meta.id}
    fi
    """

    stub:
    """
    mkdir -p spatial/${meta.id} for_report
    touch spatial/${meta.id}/{communication.tsv,spots.tsv,summary.json} for_report/${meta.id}.html
    """
}
