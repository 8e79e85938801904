#!/usr/bin/env nextflow

include { CHECK_SOFTWARE  } from './modules/local/check_software'
include { CHECK           } from './subworkflows/local/check'
include { MALIGNANT_CELLS } from './subworkflows/local/malignant_cells'
include { BENCHMARK       } from './subworkflows/local/benchmark'
include { EXPLAIN         } from './modules/local/explain'
include { SLIDES          } from './subworkflows/local/slides'
include { SURVIVAL        } from './subworkflows/local/survival'
include { COHORT          } from './subworkflows/local/cohort'
include { COHORT_REPORT   } from './subworkflows/local/cohort_report'
include { findFullDisks ; findOutdirProblem ; installLogs ; installResults } from './subworkflows/local/utils/outdir'
include { startResourceCountReset           } from './subworkflows/local/utils/scheduler'
include { usesManagedSoftware ; checkPlatform } from './subworkflows/local/utils/software'
include { checkParams ; isEnabled ; formatMethodArguments } from './subworkflows/local/utils/params'
include { resolveInputFile ; selectDigest ; quoteForShell ; stopOnProblem } from './subworkflows/local/utils'

workflow {
    if (isEnabled(params.help)) {
        log.info(file("${projectDir}/assets/help.txt").text)
    }
    else {
        def schema = new groovy.json.JsonSlurper().parseText(file("${projectDir}/nextflow_schema.json").text)
        checkParams(schema, params, workflow.commandLine)
        def files = [
            'input', 'normal_reference', 'signatures', 'overrides', 'benchmark_tools', 'benchmark_predictions',
            'signaling_pairs', 'pretrain', 'pathways', 'survival_expression', 'survival_clinical',
            'cell_type_reference', 'cell_type_metadata', 'snp_sites',
        ].collectEntries { name -> [name, resolveInputFile(params[name], name)] }
        // tl/malignant_cells.py has the same pattern.
        def markers = params.survival_groups ==~ /(?i).*\.gmt(\.txt|\.gz)?/ ? params.survival_groups : null
        files.markers = resolveInputFile(markers, 'survival_groups')
        def envs = resolveInputFile(params.benchmark_envs, 'benchmark_envs') ?: file("${projectDir}/.tools/envs")
        def outdir = file(params.outdir.toString(), glob: false)
        def branches = [
            benchmark: isEnabled(params.benchmark),
            cohort: !isEnabled(params.skip_cohort),
            explain: isEnabled(params.explain),
            subpopulations: isEnabled(params.subpopulations) || files.survival_expression,
            survival: files.survival_expression,
        ].findAll { _name, is_enabled -> is_enabled }.keySet().toList()
        if (files.survival_clinical && !files.survival_expression) {
            error('--survival_clinical needs --survival_expression.')
        }
        if (files.cell_type_metadata && !files.cell_type_reference) {
            error('--cell_type_metadata needs --cell_type_reference.')
        }
        def commot = params.signaling_engine == 'commot' ? [bin: usesManagedSoftware() ? '' : quoteForShell(envs.resolve('commot/bin'))] : [:]
        if (commot.bin && !envs.resolve('commot').exists()) {
            error('--signaling_engine commot needs its environment: run make benchmark-envs, or use containers.')
        }
        def optional = [cohort: branches.contains('cohort'), survival: branches.contains('subpopulations'), commot: commot, pileup: files.snp_sites, infercnvpy: params.cna_engine == 'infercnvpy'].findAll { _name, is_used -> is_used }
        checkPlatform(['qc', 'cna', 'call', 'spatial', 'report'] + optional.keySet(), params)
        def packages = usesManagedSoftware() ? [] : [optional.survival ? 'gensim' : null, optional.infercnvpy ? 'infercnvpy' : null].findAll()
        def ch_software_problem = packages ? CHECK_SOFTWARE(packages) : channel.value('')

        CHECK(files.input, files.overrides, formatMethodArguments(schema, params))
        ch_plan = stopOnProblem(
            CHECK.out.plan.combine(ch_software_problem).map { plan, software_problem ->
                def sites_problem = !files.snp_sites && plan.samples.any { row -> row.files.bam != null } ? 'The sheet has a bam, so give --snp_sites: a VCF of the SNPs to count alleles at.' : ''
                plan + [problem: software_problem.trim() ?: sites_problem ?: findOutdirProblem(outdir, plan.inputs + files.values().findAll())]
            }
        )
        ch_plan_file = ch_plan.map { plan -> plan.file }
        ch_arguments = ch_plan.map { plan -> plan.arguments }
        ch_digests = ch_plan.map { plan -> plan.digests }

        ch_samples = ch_plan.flatMap { plan -> plan.samples.findAll { row -> !row.split } }
        def cell_type_reference = [counts: files.cell_type_reference, metadata: files.cell_type_metadata]
        MALIGNANT_CELLS(ch_samples, ch_arguments, files.normal_reference, files.signatures, cell_type_reference, files.snp_sites, ch_digests)
        SLIDES(ch_plan_file, MALIGNANT_CELLS.out.called, files.signaling_pairs, commot, ch_digests)
        def ch_sections = SLIDES.out.sections

        if (branches.contains('benchmark')) {
            BENCHMARK(ch_plan_file, MALIGNANT_CELLS.out.checked, params.benchmark_methods ?: '', envs, files.benchmark_tools, files.benchmark_predictions, ch_digests)
            ch_sections = ch_sections.mix(BENCHMARK.out.sections)
        }

        def ch_explained = channel.empty()
        if (branches.contains('explain')) {
            EXPLAIN(
                MALIGNANT_CELLS.out.inferred.map { meta, row, qc, cna, alleles, allele_files -> [meta, qc, cna, alleles, allele_files, row.arguments.explain] },
                files.signatures,
                selectDigest(ch_digests, 'explain'),
            )
            ch_explained = EXPLAIN.out.html.mix(EXPLAIN.out.failure)
        }

        def ch_survival = channel.empty()
        if (branches.contains('subpopulations')) {
            SURVIVAL(
                MALIGNANT_CELLS.out.called,
                ch_arguments,
                files.subMap('pretrain', 'pathways', 'markers') + [expression: files.survival_expression, clinical: files.survival_clinical],
                ch_digests,
            )
            ch_survival = SURVIVAL.out.records
            ch_sections = ch_sections.mix(SURVIVAL.out.sections)
        }

        def ch_cohort = channel.empty()
        if (branches.contains('cohort')) {
            COHORT(MALIGNANT_CELLS.out.called, ch_arguments, files.pathways, files.signaling_pairs, ch_digests)
            ch_cohort = COHORT.out.record
            ch_sections = ch_sections.mix(COHORT.out.sections)
        }

        COHORT_REPORT(
            ch_plan_file,
            MALIGNANT_CELLS.out.for_report,
            MALIGNANT_CELLS.out.failures.mix(CHECK.out.failures),
            ch_explained,
            SLIDES.out.for_report,
            ch_survival,
            ch_cohort,
            ch_sections,
            branches,
            file("${projectDir}/assets/multiqc_config.yml"),
            ch_digests,
        )

        startResourceCountReset()

        // The handler is called with neither `workflow` nor `params` in scope.
        def run = workflow
        def parameters = params
        def state = [:].asSynchronized()
        ch_plan.subscribe { _plan -> state.started = true }
        COHORT_REPORT.out.summary.subscribe { summary -> state.summary = summary.getText('UTF-8') }
        workflow.onComplete = {
            def timestamp = parameters.trace_report_suffix
            def has_results = run.success && state.summary != null
            if (!has_results) {
                findFullDisks([outdir, run.workDir]).each { path -> log.error("The disk of ${path} is full. Free some space, and rerun with -resume.") }
            }
            def archived = (has_results ? installResults(outdir, timestamp, parameters) : []) + (state.started ? installLogs(outdir, timestamp) : [])
            def notice = archived ? "${archived.size()} edited or earlier file(s) were moved to ${outdir.resolve("previous/${timestamp}").toUriString()}\n" : ''
            log.info(has_results ? "\n${state.summary}${notice}Report: ${outdir.resolve('multiqc/multiqc_report.html').toUriString()}" : notice)
        }
    }
}
