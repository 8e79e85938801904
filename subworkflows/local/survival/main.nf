// SCellBOW: subpopulations of the cohort's malignant cells and, given a bulk cohort, their ranking by risk.

include { EXTRACT        } from '../../../modules/local/extract'
include { PRETRAIN       } from '../../../modules/local/pretrain'
include { READ_COHORT    } from '../../../modules/local/read_cohort'
include { SUBPOPULATIONS } from '../../../modules/local/subpopulations'
include { RANK           } from '../../../modules/local/rank'
include { describeCounts ; collectFiles ; encodeSheet ; selectDigest } from '../utils'

workflow SURVIVAL {
    take:
    ch_called // [meta, row, samples/<id>, is_slide]
    ch_arguments // step: options
    files // [pretrain, pathways, markers, expression, clinical], each a path or []
    ch_digests // step: code digest

    main:
    EXTRACT(
        ch_called.filter { entry -> !entry[3] }.map { meta, row, directory, _is_slide -> [meta, directory, row.files.metadata ?: [], row.arguments.extract] },
        selectDigest(ch_digests, 'extract'),
    )

    // The user's own files are read at once, so that a bad one stops the run before its hours of work.
    ch_model = channel.value([[]])
    if (files.pretrain) {
        PRETRAIN(ch_arguments.map { arguments -> [describeCounts(files.pretrain), files.pretrain, arguments.pretrain] }, selectDigest(ch_digests, 'pretrain'))
        PRETRAIN.out.failure.subscribe { failure -> error("--pretrain cannot be used. ${failure.getText('UTF-8')}") }
        ch_model = PRETRAIN.out.model
    }
    ch_sheet = ch_called
        .filter { entry -> !entry[3] }
        .map { entry -> entry[1] }
        .toSortedList { a, b -> a.row <=> b.row ?: a.id <=> b.id }
        .map { rows -> encodeSheet(rows) }
    SUBPOPULATIONS(
        collectFiles(EXTRACT.out.cells)
            .map { cells -> [[id: 'subpopulations', bytes: cells.sum(0) { path -> path.size() }], cells] }
            .combine(ch_sheet)
            .combine(ch_model)
            .combine(ch_arguments.map { arguments -> arguments.subpopulations }),
        files.pathways,
        files.markers,
        selectDigest(ch_digests, 'subpopulations'),
    )
    ch_records = SUBPOPULATIONS.out.record
    ch_sections = SUBPOPULATIONS.out.multiqc_content

    if (files.expression) {
        // The GDC has the times of living patients in a file beside its clinical table.
        def follow_up = files.clinical ? [files.clinical.resolveSibling('follow_up.tsv')].findAll { path -> path.exists() } : []
        READ_COHORT(
            ch_arguments.map { arguments -> [describeCounts(files.expression), files.expression, files.clinical, arguments.cohort] },
            follow_up,
            selectDigest(ch_digests, 'cohort'),
        )
        READ_COHORT.out.failure.subscribe { failure -> error("The bulk cohort cannot be used. ${failure.getText('UTF-8')}") }
        RANK(SUBPOPULATIONS.out.groups.combine(READ_COHORT.out.cohort).combine(ch_arguments.map { arguments -> arguments.survival }), selectDigest(ch_digests, 'survival'))
        ch_records = ch_records.mix(RANK.out.record)
        ch_sections = ch_sections.mix(RANK.out.multiqc_content)
    }

    emit:
    records  = ch_records
    sections = ch_sections
}
