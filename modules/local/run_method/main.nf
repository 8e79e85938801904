// One method on one sample, in that method's own environment or container. It never gets the sample's labels.
process RUN_METHOD {
    tag "${meta.id} ${method.name}"
    label 'process_sample'

    input:
    tuple val(meta), val(method), path(counts, stageAs: 'input'), path(training, stageAs: 'training/*'), path(model, stageAs: 'model/*'), path(code, stageAs: 'code'), val(arguments)

    output:
    tuple val(meta), path("${meta.id}.${method.name}"), emit: run

    script:
    def directory = "${meta.id}.${method.name}"
    def file_arguments = [training ? '--training training/*' : '', model ? '--model model/*' : '', code ? '--code code' : '']
    def command = method.r_script
        ? "${method.r_script} input ${directory}/predictions.txt"
        : "sctumor-cli method ${method.name} input ${directory}/predictions.txt ${file_arguments.join(' ')} ${arguments.method}"
    def not_installed_command = "bash -c 'echo It has no environment: run make benchmark-envs, or name one in benchmark_tools.; exit 127'"
    """
    ${method.bin ? "export PATH=${method.bin}:\"\$PATH\"" : ''}
    [ -w "\${HOME-}" ] || export HOME=\$PWD  # some tools write there on import
    sctumor-measure ${arguments.measure} ${directory} ${method.installed ? command : not_installed_command} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir ${meta.id}.${method.name}
    """
}
