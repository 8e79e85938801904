"""Counting each cell's molecules at known SNPs in a BAM, in parallel over the genome."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import loky
import numpy as np
import pandas as pd
import pysam
from scipy import sparse

from sctumor.io.alleles.columns import CHROMOSOME_AFFIXES
from sctumor.io.alleles.reads import MIN_MAPPING_QUALITY, ReadSource, Region, RegionCounts, count_region
from sctumor.io.alleles.vcf import read_vcf_sites
from sctumor.runtime.threads import get_thread_count, track_progress
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.arguments import check_path
from sctumor.schema.errors import InputError
from sctumor.schema.types import FilePath

UMI_TAGS = {"CB": "UB", "XC": "XM"}  # by cell tag: of Cell Ranger and STARsolo, and of Drop-seq
TAG_SEARCH_READS = 100_000
REGION_BASES = 5_000_000
BASES = list("ACGT")
# At a position of another genome build, half of the bases are neither allele. Sequencing errors give under 1%.
MAX_MISMATCH_FRACTION, MIN_MISMATCH_READS = 0.2, 100
BUILD_HINT = "snp_sites must be of the genome build that the reads were aligned to."


def _inspect_bam(path: Path) -> tuple[ReadSource, dict[str, str]]:
    """Its tags, and the name of each contig by that name without chr."""
    with pysam.AlignmentFile(str(path)) as bam:
        if not bam.is_bam:
            raise InputError(f"{path.name} is not a BAM. Convert it with `samtools view -b`.")
        if not bam.has_index():
            raise InputError(f"{path.name} has no .bai or .csi index beside it. Make one with `samtools index`.")
        reads = islice((read for read in bam if read.mapping_quality >= MIN_MAPPING_QUALITY), TAG_SEARCH_READS)
        names = [*UMI_TAGS, *UMI_TAGS.values()]
        tags = {name for read in reads for name in names if read.has_tag(name)}
        contigs = {re.sub(CHROMOSOME_AFFIXES, "", name): name for name in bam.references}
    for cell_tag, umi_tag in UMI_TAGS.items():
        if cell_tag in tags:
            return ReadSource(path, cell_tag, umi_tag if umi_tag in tags else None), contigs
    raise InputError(
        f"The reads of {path.name} have no cell barcode in a {' or '.join(UMI_TAGS)} tag. Give the BAM of Cell Ranger, "
        "or that of STARsolo with --outSAMattributes CB UB."
    )


def _read_snps(path: Path, contigs: dict[str, str]) -> pd.DataFrame:
    """The single-base substitutions on `contigs`, one for each position, in order."""
    records = read_vcf_sites(path)
    snps = records[records["ref"].isin(BASES) & records["alt"].isin(BASES)]
    if snps.empty:
        raise InputError(f"{path.name} has no SNP with one base as REF and one as ALT.")
    if not (is_known := snps["chromosome"].isin(list(contigs)) & (snps["position"] > 0)).any():
        raise InputError(
            f"The chromosomes of {path.name}, such as {snps['chromosome'].iloc[0]}, are not those of the BAM, such as "
            f"{next(iter(contigs.values()))}. {BUILD_HINT}"
        )
    keys = ["chromosome", "position"]
    return snps[is_known].drop_duplicates(keys).sort_values(keys, ignore_index=True)


def _count_regions(source: ReadSource, regions: Sequence[Region]) -> Iterator[RegionCounts]:
    """In processes, since pysam holds the interpreter lock. loky's need no `__main__` guard in a user's script."""
    if (worker_count := min(get_thread_count(), len(regions))) == 1:
        yield from map(partial(count_region, source), regions)
        return
    with loky.ProcessPoolExecutor(worker_count) as executor:
        yield from executor.map(partial(count_region, source), regions)


def _count_snps(bam: Path, snp_sites: Path) -> AlleleCounts:
    source, contigs = _inspect_bam(bam)
    snps = _read_snps(snp_sites, contigs)
    parts = [part for _, part in snps.groupby([snps["chromosome"], snps["position"] // REGION_BASES], observed=True)]
    regions = [
        Region(
            contigs[part["chromosome"].iloc[0]],
            part["position"].to_numpy() - 1,
            *("".join(part[name].tolist()) for name in ("ref", "alt")),
        )
        for part in parts
    ]
    barcodes, molecules, read_count, mismatch_count = dict[str, int](), [], 0, 0
    results = track_progress(_count_regions(source, regions), "Counting alleles", len(regions))
    for part, result in zip(parts, results, strict=True):
        cells = np.array([barcodes.setdefault(barcode, len(barcodes)) for barcode in result.barcodes], np.int32)
        molecules.append(np.array([cells[result.cell], result.site + part.index[0], result.is_alternative], np.int32))
        read_count, mismatch_count = read_count + result.read_count, mismatch_count + result.mismatch_count
    if read_count >= MIN_MISMATCH_READS and mismatch_count > MAX_MISMATCH_FRACTION * read_count:
        raise InputError(
            f"At the SNPs of {snp_sites.name}, {mismatch_count / read_count:.0%} of the reads of {bam.name} have "
            f"neither REF nor ALT. {BUILD_HINT}"
        )
    cell, site, is_alternative = np.hstack(molecules)
    if not len(cell):
        raise InputError(f"No read of {bam.name} with a cell barcode covers a SNP of {snp_sites.name}. {BUILD_HINT}")
    is_covered = np.bincount(site, minlength=len(snps)) > 0
    indices, shape = (cell, (is_covered.cumsum(dtype=np.int32) - 1)[site]), (len(barcodes), int(is_covered.sum()))
    alternative, depth = (sparse.csr_array((each, indices), shape) for each in (is_alternative, np.ones_like(cell)))
    alternative.eliminate_zeros()
    return AlleleCounts(pd.Index(list(barcodes)), snps[is_covered].reset_index(drop=True), alternative, depth)


def count_alleles(bam: FilePath, snp_sites: FilePath) -> AlleleCounts:
    """Count the molecules of each allele for every barcode, for the parameter `alleles` of `tl.call_malignant_cells`.

    Parameters
    ----------
    bam
        Sorted reads with cell barcodes, and their index beside them.
    snp_sites
        A VCF of common SNPs, or of the individual's own, on the same genome build.
    """
    bam, snp_sites = check_path("bam", bam), check_path("snp_sites", snp_sites)
    try:
        return _count_snps(bam, snp_sites)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{bam.name} is cut short, or is not a BAM: {error}") from error
