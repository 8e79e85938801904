// For each sample: QC, CNA and CALL, and beside them PILEUP. Each process gets only what it reads, so that -resume reruns the least.

include { QC ; QC as REFERENCE_QC                } from '../../../modules/local/qc'
include { NORMALS ; NORMALS as REFERENCE_NORMALS } from '../../../modules/local/normals'
include { CNA                                    } from '../../../modules/local/cna'
include { CELL_TYPE_PROFILES                     } from '../../../modules/local/cell_type_profiles'
include { PILEUP                                 } from '../../../modules/local/pileup'
include { CALL                                   } from '../../../modules/local/call'
include { describeCounts ; selectDigest          } from '../utils'

workflow MALIGNANT_CELLS {
    take:
    ch_samples // a sample of the plan, with resolved files and the sizes of its counts
    ch_arguments // step: options, for what is not a row of the sheet
    normal_reference // path or []
    signatures // path or []
    cell_type_reference // [counts: path or [], metadata: path or []]
    snp_sites // path or []
    ch_digests // step: code digest

    main:
    ch_qc_digest = selectDigest(ch_digests, 'qc')
    ch_normals_digest = selectDigest(ch_digests, 'normals')
    ch_rows = ch_samples.map { row -> [[id: row.id] + row.counts, row] }

    QC(ch_rows.map { meta, row -> [meta, row.files.path, row.files.metadata ?: [], row.arguments.qc] }, ch_qc_digest)

    ch_reference = channel.value([[]])
    if (normal_reference) {
        def reference = [id: 'normal_reference'] + describeCounts(normal_reference)
        REFERENCE_QC(ch_arguments.map { arguments -> [reference, normal_reference, [], arguments.qc] }, ch_qc_digest)
        REFERENCE_NORMALS(
            REFERENCE_QC.out.sample.combine(ch_arguments).map { meta, qc, arguments -> [meta, qc, "--all-normal ${arguments.normals}"] },
            ch_normals_digest,
        )
        REFERENCE_QC.out.failure
            .mix(REFERENCE_NORMALS.out.failure)
            .subscribe { _meta, failure -> error("--normal_reference cannot be used. ${failure.getText('UTF-8')}") }
        ch_reference = REFERENCE_NORMALS.out.normals.map { _meta, normals -> [[normals]] }
    }

    ch_type_profiles = channel.value([])
    if (cell_type_reference.counts) {
        def labeled = [[id: 'cell_type_reference'] + describeCounts(cell_type_reference.counts), cell_type_reference.counts, cell_type_reference.metadata]
        CELL_TYPE_PROFILES(ch_arguments.map { arguments -> labeled + [arguments.profiles] }, selectDigest(ch_digests, 'profiles'))
        CELL_TYPE_PROFILES.out.failure.subscribe { failure -> error(failure.getText('UTF-8')) }
        ch_type_profiles = CELL_TYPE_PROFILES.out.profiles.collect()
    }

    // Only samples that share a patient wait for each other.
    ch_checked = ch_rows.join(QC.out.sample)
    ch_grouped = ch_checked.filter { _meta, row, _qc -> row.patient_sample_count > 1 }
    ch_ungrouped = ch_checked.filter { _meta, row, _qc -> row.patient_sample_count == 1 }
    NORMALS(ch_grouped.map { meta, row, qc -> [meta, qc, row.arguments.normals] }, ch_normals_digest)
    ch_with_profiles = ch_grouped
        .join(NORMALS.out.normals, remainder: true)
        .map { meta, row, qc, normals -> [groupKey(row.patient_key, row.patient_sample_count), [meta: meta, row: row, qc: qc, normals: normals]] }
        .groupTuple(remainder: true) // its successor, groupBy, is not in 25.04
        .flatMap { _patient, members ->
            members.collect { member ->
                def sources = members.findAll { other -> other.normals && other.meta != member.meta }
                [member.meta, member.row, member.qc, sources.sort { other -> other.meta.id }.collect { other -> other.normals }]
            }
        }
        .mix(ch_ungrouped.map { meta, row, qc -> [meta, row, qc, []] })

    CNA(
        ch_with_profiles.combine(ch_reference).map { meta, row, qc, profiles, reference -> [meta, qc, profiles + reference, row.files.cna ?: [], row.arguments.cna] },
        selectDigest(ch_digests, 'cna'),
    )

    PILEUP(
        ch_rows.filter { _meta, row -> row.files.bam != null }.map { meta, row -> [[id: meta.id, bytes: row.files.bam.size()], row.files.bam, findBamIndex(row.files.bam)] },
        snp_sites,
        selectDigest(ch_digests, 'pileup'),
    )
    ch_alleles = ch_rows
        .map { meta, _row -> [meta.id, meta] }
        .join(PILEUP.out.alleles.map { meta, directory -> [meta.id, directory] })
        .map { _id, meta, directory -> [meta, directory] }
        .mix(ch_rows.filter { _meta, row -> row.files.bam == null }.map { meta, row -> [meta, row.files.alleles ?: []] })
        .map { meta, alleles -> [meta, alleles, alleles ? describeCounts(alleles) : [bytes: 0]] }

    ch_inferred = ch_checked.join(CNA.out.copy_number).join(ch_alleles)
    CALL(
        ch_inferred.map { meta, row, qc, cna, alleles, allele_files -> [meta, qc, cna, alleles, allele_files, row.overrides, row.arguments.call] },
        signatures,
        ch_type_profiles,
        selectDigest(ch_digests, 'call'),
    )
    ch_called = ch_rows
        .join(CALL.out.results)
        .join(CALL.out.for_report)
        .map { meta, row, directory, report_files ->
            def assay = new groovy.json.JsonSlurper().parseText(report_files.resolve('summary.json').getText('UTF-8')).assay
            // A stub's summary has no assay.
            [meta, row, directory, assay ? assay == 'spatial' : row.is_declared_slide]
        }

    emit:
    checked    = ch_checked // [meta, row, qc]
    inferred   = ch_inferred // [meta, row, qc, cna, alleles or [], their sizes]
    called     = ch_called // [meta, row, samples/<id>, is_slide]
    for_report = CALL.out.for_report
    failures   = QC.out.failure.mix(CNA.out.failure, CALL.out.failure, PILEUP.out.failure).unique { meta, _failure -> meta.id }
}

// The index beside a BAM, or [].
def findBamIndex(bam) {
    def candidates = ["${bam.name}.bai", "${bam.name}.csi", "${bam.baseName}.bai"].collect { name -> bam.resolveSibling(name.toString()) }
    return candidates.find { path -> path.exists() } ?: []
}
