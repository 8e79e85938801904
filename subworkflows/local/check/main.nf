// Read the sheet and stop, before any work, with all of its problems. Merged objects become rows of their own.

include { CHECK_SHEET ; CHECK_SHEET as CHECK_PARTS } from '../../../modules/local/check_sheet'
include { SPLIT                                    } from '../../../modules/local/split'
include { computeBinDigest ; describeCounts ; findFileProblem ; collectFiles ; resolvePath ; readPlan ; stopOnProblem } from '../utils'

workflow CHECK {
    take:
    sheet // path
    overrides // path or []
    options // string: the method's options, as shell words

    main:
    def bin_digest = computeBinDigest()
    CHECK_SHEET(sheet, overrides, [], options, bin_digest)
    ch_initial_plan = stopOnProblem(CHECK_SHEET.out.plan.map { path -> validatePlan(readPlan(path), path, sheet, [:]) })
    SPLIT(
        ch_initial_plan
            .flatMap { plan -> plan.samples.findAll { row -> row.split } }
            .map { row -> [[id: row.id] + row.counts, row.files.path, row.files.metadata ?: [], row.arguments.split] },
        ch_initial_plan.map { plan -> plan.digests.split },
    )
    ch_names = collectFiles(SPLIT.out.names)
    CHECK_PARTS(sheet, overrides, ch_names.filter { names -> names }, options, bin_digest)
    ch_parts = SPLIT.out.parts.toList().map { parts -> parts.collectEntries { meta, directory -> [meta.id, directory] } }
    ch_unsplit = ch_initial_plan.combine(ch_parts).filter { _plan, parts -> parts.isEmpty() }.map { plan, _parts -> plan }
    ch_split = CHECK_PARTS.out.plan.combine(ch_parts).map { path, parts -> validatePlan(readPlan(path), path, sheet, parts) }
    ch_plan = ch_unsplit.mix(stopOnProblem(ch_split))

    emit:
    plan     = ch_plan // [file, samples, arguments, digests, inputs]
    failures = SPLIT.out.failure
}

// A task cannot see the files that the sheet names, so they are checked here.
def validatePlan(plan, plan_file, sheet, parts) {
    if (plan.problem) {
        return plan
    }
    def problems = plan.problems.collect { problem -> problem }
    def inputs = []
    def rows = plan.samples.collect { row ->
        def paths = row.files.collectEntries { column, name -> [column, resolvePath(name, sheet)] }
        paths.each { column, path ->
            inputs.add(path)
            def text = findFileProblem(path)
            if (text) {
                problems.add([row: row.row, column: column, text: text])
            }
        }
        def part_path = row.part ? [path: parts[row.part[0]].resolve("${row.part[1]}.h5ad")] : [:]
        row + [files: paths + part_path]
    }
    if (problems) {
        def lines = problems
            .sort { problem -> problem.row }
            .collect { problem -> "  ${problem.row ? 'row ' + problem.row : 'header'}, column ${problem.column}: ${problem.text}" }
            .unique()
        return [problem: "The sample sheet has ${lines.size()} problem(s):\n${lines.join('\n')}"]
    }
    def samples = rows.collect { row -> row + [counts: describeCounts(row.files.path)] }
    return [file: plan_file, samples: samples, arguments: plan.arguments, digests: plan.digests, inputs: inputs]
}
