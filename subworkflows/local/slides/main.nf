// For each slide: composition and signaling. Then the slides together, by condition.

include { SIGNALS    } from '../../../modules/local/signals'
include { COMMOT     } from '../../../modules/local/commot'
include { SPATIAL    } from '../../../modules/local/spatial'
include { CONDITIONS } from '../../../modules/local/conditions'
include { collectFiles ; selectDigest } from '../utils'

workflow SLIDES {
    take:
    ch_plan // plan.json
    ch_called // [meta, row, samples/<id>, is_slide]
    pairs // path or []
    commot // [:] for our solver; else [bin: its quoted bin directory, or '']
    ch_digests // step: code digest

    main:
    ch_slides = ch_called.filter { entry -> entry[3] }.map { meta, row, directory, _is_slide -> [meta, row, directory] }

    ch_solved = ch_slides.map { meta, row, directory -> [meta, row, directory, []] }
    if (commot) {
        SIGNALS(ch_slides.map { meta, row, directory -> [meta, directory, row.arguments.signals] }, pairs, selectDigest(ch_digests, 'signals'))
        COMMOT(SIGNALS.out.signals, commot.bin, selectDigest(ch_digests, 'commot'))
        // A slide that can have no signaling still gets its composition.
        ch_solved = ch_slides.join(COMMOT.out.flows.mix(SIGNALS.out.failure.map { meta, _failure -> [meta, []] }))
    }

    // Only slides with matched cells wait for the other samples.
    ch_matched = ch_solved.filter { _meta, row, _directory, _flows -> row.matched != null }
    ch_unmatched = ch_solved.filter { _meta, row, _directory, _flows -> row.matched == null }
    ch_by_id = ch_called.toList().map { samples ->
        samples.collectEntries { meta, row, directory, _is_slide -> [meta.id, [directory: directory, metadata: row.files.metadata]] }
    }
    SPATIAL(
        ch_unmatched
            .combine(channel.value([:]))
            .mix(ch_matched.combine(ch_by_id))
            .map { meta, row, directory, flows, samples ->
                def cells = row.matched ? samples[row.matched] : null
                def arguments = row.arguments.spatial + (row.matched && !cells ? " ${row.unmatched_arguments}" : '')
                [meta, directory, cells?.directory ?: [], cells?.metadata ?: [], flows, arguments]
            },
        pairs,
        selectDigest(ch_digests, 'spatial'),
    )

    ch_condition_count = ch_slides.map { _meta, row, _directory -> row.condition }.filter { name -> name }.unique().toList().map { names -> names.size() }
    CONDITIONS(
        ch_plan.combine(ch_condition_count).filter { _plan, count -> count > 1 }.map { plan, _count -> plan },
        collectFiles(SPATIAL.out.results),
        selectDigest(ch_digests, 'conditions'),
    )

    emit:
    results    = SPATIAL.out.results
    for_report = SPATIAL.out.for_report.flatMap { meta, paths -> paths.collect { path -> [meta, path] } }
    sections   = CONDITIONS.out.multiqc_content
}
