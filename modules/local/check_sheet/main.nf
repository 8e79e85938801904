process CHECK_SHEET {
    label 'process_single'

    input:
    path sheet, stageAs: 'sheet/*'
    path overrides, stageAs: 'overrides/*'
    path parts, stageAs: 'parts/*'
    val options
    val _code_digest

    output:
    path '{plan.json,failure.txt}', emit: plan

    script:
    """
    sctumor-cli check sheet/* ${overrides ? '--overrides overrides/*' : ''} --parts parts \\
        --plan plan.json --failure-file failure.txt ${options}
    """

    // The plan decides what else runs, so a stub run needs the real one.
    stub:
    """
    sctumor-cli check sheet/* ${overrides ? '--overrides overrides/*' : ''} --parts parts \\
        --plan plan.json --failure-file failure.txt ${options}
    """
}
