process PILEUP {
    tag "${meta.id}"
    label 'process_sample'

    // htslib tells a .csi index from a .bai by its content.
    input:
    tuple val(meta), path(bam, stageAs: 'reads.bam'), path(index, stageAs: 'reads.bam.bai')
    path snp_sites, stageAs: 'sites/*'
    val _code_digest

    output:
    tuple val(meta), path("alleles/${meta.id}"), emit: alleles, optional: true
    tuple val(meta), path("${meta.id}.failed"), emit: failure, optional: true

    script:
    """
    shopt -s dotglob
    sctumor-cli pileup reads.bam --snp-sites sites/* --outdir staging --failure-file ${meta.id}.failed ${task.ext.args ?: ''}

    if [ ! -e ${meta.id}.failed ]; then
        mkdir -p alleles/${meta.id}
        mv staging/cellSNP.* alleles/${meta.id}
    fi
    """

    stub:
    """
    mkdir -p alleles/${meta.id}
    touch alleles/${meta.id}/cellSNP.{base.vcf.gz,samples.tsv,tag.AD.mtx,tag.DP.mtx}
    """
}
