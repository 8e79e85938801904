"""The molecules at the SNPs of one region of a BAM. It runs in worker processes, so it imports little."""

import sys
from array import array
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from sctumor.schema.types import Ints

MIN_MAPPING_QUALITY, MIN_BASE_QUALITY = 20, 10
EXCLUDED_FLAGS = pysam.FUNMAP | pysam.FSECONDARY | pysam.FQCFAIL | pysam.FSUPPLEMENTARY
ALIGNED_OPERATIONS = frozenset(map(int, (pysam.CMATCH, pysam.CEQUAL, pysam.CDIFF)))
QUERY_OPERATIONS = frozenset(map(int, (pysam.CINS, pysam.CSOFT_CLIP)))
REFERENCE_OPERATIONS = frozenset(map(int, (pysam.CDEL, pysam.CREF_SKIP)))
MISSING_TAG = "-"  # as STARsolo writes it


@dataclass(frozen=True)
class ReadSource:
    path: Path
    cell_tag: str
    umi_tag: str | None  # without one, a molecule is a read pair that is not marked as a duplicate


@dataclass(frozen=True)
class Region:
    contig: str
    positions: Ints  # from 0, ascending
    references: str  # one base for each position
    alternatives: str


@dataclass(frozen=True)
class RegionCounts:
    """One item of each array for each molecule."""

    barcodes: list[str]
    cell: Ints  # into `barcodes`
    site: Ints  # into the region's positions
    is_alternative: Ints
    read_count: int  # of bases at the sites
    mismatch_count: int  # of those that are neither allele


def _vote_by_molecule(site: Ints, cell: Ints, umi: Ints, vote: Ints) -> tuple[Ints, Ints]:
    """The index of one read of each molecule, and the allele of most of its reads. Tied molecules are dropped."""
    order = np.lexsort((umi, cell, site))
    starts = np.flatnonzero(np.any([np.diff(key[order], prepend=-1) != 0 for key in (site, cell, umi)], axis=0))
    sums = np.add.reduceat(vote[order], starts)
    return order[starts[sums != 0]], sums[sums != 0] > 0


def count_region(source: ReadSource, region: Region) -> RegionCounts:
    """Each read is visited once. pysam's pileup would create an object for every read that is spliced over a site."""
    positions: list[int] = [*region.positions.tolist(), sys.maxsize]  # a sentinel ends every scan
    excluded_flags = int(EXCLUDED_FLAGS | (pysam.FDUP if source.umi_tag is None else 0))
    barcodes, umis, hits, mismatch_count = dict[object, int](), dict[object, int](), array("i"), 0
    with pysam.AlignmentFile(str(source.path)) as bam:
        for read in bam.fetch(region.contig, positions[0], positions[-2] + 1):
            start = read.reference_start
            site = bisect_left(positions, start)
            if positions[site] >= (read.reference_end or 0):
                continue
            if read.flag & excluded_flags or read.mapping_quality < MIN_MAPPING_QUALITY:
                continue
            try:
                barcode = read.get_tag(source.cell_tag)
                umi = read.query_name if source.umi_tag is None else read.get_tag(source.umi_tag)
            except KeyError:
                continue
            if MISSING_TAG in (barcode, umi) or not (sequence := read.query_sequence):
                continue
            offset, qualities = 0, read.query_qualities
            for operation, length in read.cigartuples or ():
                if operation in ALIGNED_OPERATIONS:
                    while positions[site] < start + length:
                        index = offset + positions[site] - start
                        if qualities is None or qualities[index] >= MIN_BASE_QUALITY:
                            base = sequence[index]
                            if vote := (base == region.alternatives[site]) - (base == region.references[site]):
                                cell = barcodes.setdefault(barcode, len(barcodes))
                                hits.extend((site, cell, umis.setdefault(umi, len(umis)), vote))
                            else:
                                mismatch_count += 1
                        site += 1
                    start, offset = start + length, offset + length
                elif operation in QUERY_OPERATIONS:
                    offset += length
                elif operation in REFERENCE_OPERATIONS:
                    start += length
                    site = bisect_left(positions, start, site)
    columns = np.array(hits, np.int32).reshape(-1, 4).T
    reads, is_alternative = _vote_by_molecule(*columns)
    read_count = columns.shape[1] + mismatch_count
    names = list(map(str, barcodes))
    return RegionCounts(names, columns[1, reads], columns[0, reads], is_alternative, read_count, mismatch_count)
