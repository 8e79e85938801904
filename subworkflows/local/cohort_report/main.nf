// Cohort tables and the MultiQC report, from each sample's results or failure.

include { REPORT                          } from '../../../modules/local/report'
include { MULTIQC                         } from '../../../modules/local/multiqc'
include { listChildren ; collectFiles ; selectDigest ; sortByName ; toValue } from '../utils'

workflow COHORT_REPORT {
    take:
    ch_plan // plan.json
    ch_results // [meta, directory]
    ch_failures // [meta, <id>.failed]
    ch_explained // [meta, <id>.html or <id>.failed]
    ch_slides // [meta, <id>.html, <id>.json or <id>.failed]
    ch_survival // records
    ch_cohort // record
    ch_sections // directories of other MultiQC content
    branches // the names of the enabled branches
    multiqc_config // path
    ch_digests // step: code digest

    main:
    // conf/base.config writes a record of each task whose error it ignores. All exist once these channels have closed.
    def record_directory = workflow.workDir.resolve("stopped/${workflow.sessionId}.${workflow.runName}")
    ch_stopped = ch_results
        .mix(ch_failures, ch_explained, ch_slides, ch_survival, ch_cohort)
        .toList()
        .map { _outputs -> listChildren(record_directory) }
    REPORT(
        ch_plan,
        collectFiles(ch_results),
        collectFiles(ch_failures),
        collectFiles(ch_explained),
        collectFiles(ch_slides),
        sortByName(ch_survival),
        sortByName(ch_cohort),
        ch_stopped,
        branches,
        selectDigest(ch_digests, 'report'),
    )
    REPORT.out.failure.subscribe { failure -> error(failure.getText('UTF-8')) }
    ch_content = REPORT.out.multiqc_content.combine(sortByName(ch_sections).map { sections -> [sections] })
    MULTIQC(toValue(ch_content.map { content, sections -> [content] + sections }), multiqc_config)

    emit:
    summary = REPORT.out.summary
    report  = MULTIQC.out.report
}
