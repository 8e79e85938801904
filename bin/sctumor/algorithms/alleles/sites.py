"""The SNPs that are tested, and the loci, bins and arms that they lie in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from sctumor.reference.genome import ASSEMBLY, load_genes
from sctumor.schema.types import Bools, Floats, Ints

CHROMOSOME_STRIDE = 10**9  # a coordinate is the autosome's number times this, plus the position
LINKED_BASES = 500  # one molecule can cover several SNPs in a window of this size, so one of them is kept
LOCUS_BASES = 250_000  # the SNPs of a locus share a gene's allele-specific expression
BIN_BASES = 10_000_000  # the resolution of a breakpoint
MIN_SITE_CELLS = 2
MAX_SITES = 100_000  # those with the most cells. It bounds the time for one group
# Reads of the major histocompatibility complex align with a bias toward the reference allele.
MHC = {"human": (6, 28_500_000, 33_500_000), "mouse": (17, 33_600_000, 37_700_000)}
MIN_ASSEMBLY_SITES = 200
ASSEMBLY_SHIFTS = (-1_000_000, 1_000_000)
MIN_GENE_ENRICHMENT = 0.35


def compute_coordinates(chromosomes: pd.Series, positions: pd.Series) -> Ints:
    """One number for each position, in genome order. It is negative outside the numbered chromosomes."""
    codes, names = pd.factorize(chromosomes)
    numbers = np.array([int(name) if name.isdecimal() else -1 for name in names.astype(str).str.removeprefix("chr")])
    return numbers.astype(np.int64)[codes] * CHROMOSOME_STRIDE + positions.to_numpy(np.int64)


def _load_autosomal_genes(organism: str) -> pd.DataFrame:
    """`start` and `end` are coordinates."""
    genes = load_genes(organism)
    genes = genes.assign(**{name: compute_coordinates(genes["chromosome"], genes[name]) for name in ("start", "end")})
    return genes[genes["start"] > 0].sort_values("start")


def select_sites(coordinates: Ints, alternative: Floats, cell_counts: Ints, organism: str) -> Ints:
    """The indices of the sites to test, in genome order. `alternative`: each site's votes for that allele.

    X is left out, since males have one copy and females inactivate one.
    """
    chromosome, start, end = MHC[organism]
    numbers, positions = np.divmod(coordinates, CHROMOSOME_STRIDE)
    in_mhc = (numbers == chromosome) & (positions >= start) & (positions <= end)
    is_autosomal = np.isin(numbers, _load_autosomal_genes(organism)["start"].to_numpy() // CHROMOSOME_STRIDE)
    indices = np.flatnonzero(is_autosomal & ~in_mhc & (cell_counts >= MIN_SITE_CELLS))
    minor = np.minimum(alternative, cell_counts - alternative)
    indices = indices[np.lexsort((-cell_counts[indices], -minor[indices]))]
    indices = indices[np.unique(coordinates[indices] // LINKED_BASES, return_index=True)[1]]
    return indices[np.sort(np.argsort(-cell_counts[indices], kind="stable")[:MAX_SITES])]


def find_assembly_problem(coordinates: Ints, organism: str) -> str | None:
    """SNPs that RNA covers lie in genes. In another assembly they do so hardly more often than shifted positions."""
    if len(coordinates) < MIN_ASSEMBLY_SITES:
        return None
    genes = _load_autosomal_genes(organism).query("coding")
    starts, ends = genes["start"].to_numpy(), np.r_[0, np.maximum.accumulate(genes["end"].to_numpy())]

    def measure_genic_fraction(shift: int) -> float:
        return float((coordinates + shift <= ends[starts.searchsorted(coordinates + shift, "right")]).mean())

    observed, expected = measure_genic_fraction(0), np.mean([*map(measure_genic_fraction, ASSEMBLY_SHIFTS)])
    if observed - expected >= MIN_GENE_ENRICHMENT * (1 - expected):
        return None
    return (
        f"The allele counts seem to be of another genome build than {ASSEMBLY[organism]}: {observed:.0%} of their SNPs "
        f"lie in its genes, and {expected:.0%} would by chance. LOH is still tested, but its boundaries may be off by "
        f"a few megabases. Count the alleles on {ASSEMBLY[organism]} to correct that."
    )


def _number_runs(*keys: Ints) -> Ints:
    """0, 1, ... for the runs of items in which no key changes."""
    is_start: Bools = np.any([np.diff(key, prepend=key[:1]) != 0 for key in keys], axis=0)
    return is_start.cumsum(dtype=np.int32)


@dataclass(frozen=True)
class Sites:
    """In genome order. Loci, bins and arms are numbered among those that have a site, and each lies within the next."""

    coordinates: Ints
    locus: Ints
    bin: Ints
    arm: Ints

    @classmethod
    def from_coordinates(cls, coordinates: Ints, organism: str) -> Self:
        first_genes = _load_autosomal_genes(organism).drop_duplicates("arm")["start"]
        centromeres = first_genes[(first_genes // CHROMOSOME_STRIDE).duplicated()].to_numpy()
        arm = _number_runs(coordinates // CHROMOSOME_STRIDE, centromeres.searchsorted(coordinates, "right"))
        loci, bins = (_number_runs(arm, coordinates // size) for size in (LOCUS_BASES, BIN_BASES))
        return cls(coordinates, loci, bins, arm)

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def chromosome(self) -> Ints:
        return self.coordinates // CHROMOSOME_STRIDE
