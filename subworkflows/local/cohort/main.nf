// The single-cell samples together, if there are two or more. Nothing flows back to a sample.

include { INTEGRATE                  } from '../../../modules/local/integrate'
include { encodeSheet ; selectDigest } from '../utils'

workflow COHORT {
    take:
    ch_called // [meta, row, samples/<id>, is_slide]
    ch_arguments // step: options
    pathways // path or []
    signaling_pairs // path or []
    ch_digests // step: code digest

    main:
    ch_cohort = ch_called
        .filter { entry -> !entry[3] }
        .map { meta, row, directory, _is_slide -> [meta: meta, row: row, directory: directory] }
        .toList()
        .filter { samples -> samples.size() > 1 }
        .map { samples ->
            // The sheet's first condition is the reference. The parts of a merged object share a row.
            def ordered = samples.toSorted { a, b -> a.row.row <=> b.row.row ?: a.meta.id <=> b.meta.id }
            def meta = [id: 'cohort', bytes: samples.sum(0) { sample -> sample.meta.bytes }]
            [meta, ordered.collect { sample -> sample.directory }, encodeSheet(ordered.collect { sample -> sample.row })]
        }
    INTEGRATE(ch_cohort.combine(ch_arguments.map { arguments -> arguments.integrate }), pathways, signaling_pairs, selectDigest(ch_digests, 'integrate'))

    emit:
    record   = INTEGRATE.out.record
    sections = INTEGRATE.out.multiqc_content
}
