// For runs in the user's own Python environment. The answer changes with that environment, so it is never cached.
process CHECK_SOFTWARE {
    label 'process_single'
    cache false

    input:
    val packages

    output:
    stdout emit: problem

    script:
    """
    sctumor-cli software ${packages.join(' ')} 2> stderr.txt || cat stderr.txt
    """

    stub:
    """
    true
    """
}
