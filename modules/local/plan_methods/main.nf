process PLAN_METHODS {
    label 'process_single'

    input:
    val arguments
    path tools, stageAs: 'tools/*'
    path predictions, stageAs: 'predictions/*'
    val _code_digest

    output:
    path 'methods.json', emit: plan, optional: true
    path 'failure.txt', emit: failure, optional: true

    script:
    """
    sctumor-cli methods ${arguments} ${tools ? '--tools tools/*' : ''} ${predictions ? '--predictions predictions/*' : ''} \\
        --plan methods.json --failure-file failure.txt
    """

    // The plan decides what else runs, so a stub run needs the real one.
    stub:
    """
    sctumor-cli methods ${arguments} ${tools ? '--tools tools/*' : ''} ${predictions ? '--predictions predictions/*' : ''} \\
        --plan methods.json --failure-file failure.txt
    """
}
