// The pipeline's options. nextflow_schema.json is read directly, so that no plugin is needed.

include { quoteForShell } from './main'

def getParamSpecs(schema) {
    return schema['$defs'].collectEntries { _name, group -> group.properties }
}

// Under the strict parser options arrive as text, and Groovy's toBoolean() takes 'yes' for false.
def isEnabled(value) {
    return value.toString().toLowerCase() in ['true', 'yes', 'y', 'on', '1']
}

// Institutional configs bring parameters of their own, so only a typed or a near-miss name is refused.
def findNameProblem(name, known, commandLine) {
    if (name in ['resume', 'profile', 'stub', 'stubRun', 'workDir', 'paramsFile', 'c', 'w', 'r']) {
        return "--${name} is Nextflow's own option, and takes one dash: -${name.replaceAll('([A-Z])', '-$1').toLowerCase()}."
    }
    def nearest = known.closest(name)
    if (nearest) {
        return "--${name} is not an option. Did you mean --${nearest.first()}?"
    }
    // Nextflow turns --two-words into twoWords.
    def typed_names = commandLine.tokenize(' =').findAll { word -> word.startsWith('--') }.collect { word -> word.replace('-', '').toLowerCase() }
    return name.replace('-', '').toLowerCase() in typed_names ? "--${name} is not an option. --help lists them." : null
}

def findValueProblem(name, spec, value) {
    def text = value.toString()
    if (spec.type == 'boolean') {
        return isEnabled(text) || text.toLowerCase() in ['false', 'no', 'n', 'off', '0'] ? null : "--${name} is '${text}'; use true or false."
    }
    // Nextflow gives 'true' to an option that nothing follows.
    if (text == 'true') {
        return "--${name} needs a value."
    }
    if (spec.type == 'integer' ? !text.isBigInteger() : spec.type == 'number' && !text.isNumber()) {
        return "--${name} is '${text}'; it must be a ${spec.type == 'integer' ? 'whole ' : ''}number."
    }
    return spec.containsKey('enum') && !spec['enum'].contains(text) ? "--${name} is '${text}'; use one of ${spec['enum'].join(', ')}." : null
}

def checkParams(schema, parameters, commandLine) {
    def specs = getParamSpecs(schema)
    def problems = parameters
        .findAll { _name, value -> value != null }
        .collect { name, value -> specs[name] ? findValueProblem(name, specs[name], value) : findNameProblem(name, specs.keySet().toList(), commandLine) }
        .findAll()
    def required = schema['$defs'].collectMany { _name, group -> group.required ?: [] }
    problems.addAll(required.findAll { name -> !parameters[name] }.collect { name -> "--${name} is required." })
    if (problems) {
        error(problems.join('\n'))
    }
}

// The method's options as shell words. CHECK validates them and assigns them to the steps.
def formatMethodArguments(schema, parameters) {
    return schema['$defs'].method_options.properties
        .keySet()
        .findAll { name -> parameters[name] != null }
        .collect { name -> "--${name.replace('_', '-')}=${quoteForShell(parameters[name])}" }
        .join(' ')
}
