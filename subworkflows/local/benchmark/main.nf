// Every method on every sample, then one comparison.

include { PLAN_METHODS } from '../../../modules/local/plan_methods'
include { EXPORT       } from '../../../modules/local/export'
include { RUN_METHOD   } from '../../../modules/local/run_method'
include { SCORE        } from '../../../modules/local/score'
include { usesManagedSoftware } from '../utils/software'
include { computeBinDigest ; findFileProblem ; collectFiles ; resolvePath ; readPlan ; selectDigest ; quoteForShell ; stopOnProblem } from '../utils'

workflow BENCHMARK {
    take:
    ch_plan // plan.json
    ch_checked // [meta, row, qc]
    method_names // string: method names, or '' for the default ones
    envs // path: a directory with an environment for each outside method
    tools // path or []
    predictions // path or []
    ch_digests // step: code digest

    main:
    PLAN_METHODS(method_names ? "--only=${quoteForShell(method_names)}" : '', tools, predictions, computeBinDigest())
    ch_planned = stopOnProblem(
        PLAN_METHODS.out.plan
            .mix(PLAN_METHODS.out.failure)
            .combine(ch_plan)
            .map { result, plan -> validateTables(readPlan(result), readPlan(plan), tools, predictions) }
    )
    ch_methods = ch_planned
        .combine(ch_digests)
        .flatMap { planned, digests -> planned.methods.collect { method -> resolveMethod(method, envs, tools, digests["method:${method.name}".toString()]) } }
    ch_imports = ch_planned.map { planned -> planned.imports.collect { entry -> resolvePath(entry.path, predictions) } }

    EXPORT(
        ch_checked.combine(ch_planned).map { meta, row, qc, planned ->
            def matrix_market_flag = planned.methods.any { method -> method.r_script } ? ' --matrix-market' : ''
            [meta, qc, row.files.metadata ?: [], row.arguments.export + matrix_market_flag]
        },
        selectDigest(ch_digests, 'export'),
    )

    ch_counts = ch_checked.join(EXPORT.out.counts)
    ch_trained = ch_counts.combine(ch_methods.filter { method -> method.trains && !method.model })
    ch_untrained = ch_counts.combine(ch_methods.filter { method -> !method.trains || method.model })
    ch_labeled = ch_checked
        .join(EXPORT.out.training)
        .map { meta, row, _qc, training -> [id: meta.id, patient: row.patient_key, file: training] }
        .toList()
        .map { labeled -> [labeled] }
    RUN_METHOD(
        ch_untrained
            .combine(channel.value([[]]))
            .mix(ch_trained.combine(ch_labeled))
            .map { meta, row, _qc, counts, method, labeled ->
                def training = selectTrainingFiles(labeled, meta.id, row.patient_key)
                [meta, method.task, counts, training, method.model, method.code, row.arguments.subMap('method', 'measure')]
            }
    )

    SCORE(ch_plan, PLAN_METHODS.out.plan, collectFiles(EXPORT.out.truth), collectFiles(RUN_METHOD.out.run), ch_imports, selectDigest(ch_digests, 'score'))

    emit:
    results  = SCORE.out.results
    sections = SCORE.out.multiqc_content
}

// Never the sample itself or another of its patient. Twenty are enough, and keep a large cohort linear.
def selectTrainingFiles(labeled, id, patient) {
    return labeled
        .findAll { other -> other.id != id && !(patient && other.patient == patient) }
        .sort { other -> other.id.md5() }
        .take(20)
        .collect { other -> other.file }
}

def validateTables(planned, plan, tools, predictions) {
    if (planned.problem) {
        return planned
    }
    def names = plan.samples.collect { row -> row.sample }
    def files = planned.methods.collectMany { method -> [method.environment, method.model, method.code].findAll() }
    def problems = files.collect { name -> findFileProblem(resolvePath(name, tools)) } + planned.imports.collect { entry ->
        names.contains(entry.sample) ? findFileProblem(resolvePath(entry.path, predictions)) : "'${entry.sample}' is not in the sheet."
    }
    return problems.any() ? [problem: "The benchmark's tables have problems:\n  ${problems.findAll().join('\n  ')}"] : planned
}

def resolveMethod(method, envs, tools, digest) {
    def environment = method.environment ? resolvePath(method.environment, tools) : envs.resolve(method.name)
    def has_image = method.packaged && !method.environment && usesManagedSoftware()
    def has_environment = method.outside && !method.container && !has_image && environment.exists()
    def task = [
        name: method.name,
        r_script: method.r_script,
        container: method.container,
        image: !method.outside ? 'call' : has_image ? method.name : null,
        bin: has_environment ? quoteForShell(environment.resolve('bin')) : null,
        // A tool that is in no registry may be installed where tasks run already.
        installed: !method.outside || !method.packaged || method.container || has_image || has_environment,
        // Only for -resume: a new installation or an edit of what the method imports reruns it, and no other method.
        environment_mtime: has_environment ? environment.lastModified() : 0,
        digest: digest,
    ]
    return [
        task: task,
        trains: method.trains,
        model: method.model ? resolvePath(method.model, tools) : [],
        code: method.code ? resolvePath(method.code, tools) : [],
    ]
}
