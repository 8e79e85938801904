"""What each cell shows at each tested SNP, and the votes of groups of cells.

Genes are transcribed in bursts from one allele, and reads without UMIs are copies, so a cell's molecules at a site
are not independent. In a group each cell has one vote for each site, which is split between the alleles that it shows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse, special

from sctumor.algorithms.alleles.sites import Sites, compute_coordinates, select_sites
from sctumor.algorithms.blocks import split_row_blocks
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.errors import InputError
from sctumor.schema.types import Bools, Floats, Ints, Sparse

MAX_DEPTH = 8  # a cell's counts at a site are scaled down to it, which also removes the errors of deep sequencing
# An observation is stored as one code: alternative molecules * (MAX_DEPTH + 1) + all molecules.
CODE_ALTERNATIVE, CODE_DEPTH = np.divmod(np.arange((MAX_DEPTH + 1) ** 2), MAX_DEPTH + 1)
CODE_REFERENCE = (CODE_DEPTH - CODE_ALTERNATIVE).clip(min=0)
CODE_VOTE = CODE_ALTERNATIVE / CODE_DEPTH.clip(min=1)
MIN_MINOR_VOTES, MIN_MINOR_FRACTION = 1.0, 0.02  # of a biallelic site
MIN_CORRELATION, MAX_CORRELATION = 0.1, 0.95  # between the alleles of two molecules of one cell and site


@dataclass(frozen=True)
class Votes:
    """For each site, the cells of a group that show it, and their votes for the alternative allele."""

    alternative: Floats
    total: Floats

    def __sub__(self, other: Votes) -> Votes:
        return Votes(self.alternative - other.alternative, self.total - other.total)

    def __getitem__(self, sites: Ints | Bools) -> Votes:
        return Votes(self.alternative[sites], self.total[sites])

    @property
    def reference(self) -> Floats:
        return self.total - self.alternative

    @property
    def is_biallelic(self) -> Bools:
        minor = np.minimum(self.alternative, self.reference)
        return np.asarray(minor >= np.maximum(MIN_MINOR_VOTES, MIN_MINOR_FRACTION * self.total))


def count_votes(codes: Sparse) -> Votes:
    """Of all rows of `codes`."""
    values = (CODE_VOTE + 1j * (CODE_DEPTH > 0)).astype(np.complex64).take(codes.data)  # one pass gives both sums
    sums = np.ones(codes.shape[0], np.float32) @ sparse.csr_array((values, codes.indices, codes.indptr), codes.shape)
    return Votes(sums.real.astype(float), sums.imag.astype(float))


def _encode_counts(alternative: Sparse, depth: Sparse) -> Sparse:
    packed = alternative.astype(np.int64) * 2**32 + depth  # it aligns the two patterns
    alternative_counts, depths = packed.data >> 32, packed.data & (2**32 - 1)
    scaled_depths = np.minimum(depths, MAX_DEPTH)
    codes = np.rint(alternative_counts * scaled_depths / depths) * (MAX_DEPTH + 1) + scaled_depths
    return sparse.csr_array((codes.astype(np.uint8), packed.indices, packed.indptr), packed.shape)


@dataclass(frozen=True)
class Observations:
    sites: Sites
    codes: Sparse  # cells x sites
    totals: Votes  # of all cells

    @classmethod
    def from_counts(cls, counts: AlleleCounts, organism: str) -> Self:
        blocks = split_row_blocks(len(counts.barcodes))
        codes = sparse.vstack([_encode_counts(counts.alternative[rows], counts.depth[rows]) for rows in blocks], "csr")
        coordinates = compute_coordinates(counts.sites["chromosome"], counts.sites["position"])
        totals = count_votes(codes)
        indices = select_sites(coordinates, totals.alternative, totals.total, organism)
        if not len(indices):
            raise InputError(
                "The allele counts have no autosomal SNP that two cells cover. Chromosomes must be named 1, 2, ... or "
                "chr1, chr2, ..."
            )
        sites = Sites.from_coordinates(coordinates[indices], organism)
        return cls(sites, codes[:, indices], totals[indices])

    def select_cells(self, rows: Ints) -> Observations:
        codes = self.codes[rows]
        return Observations(self.sites, codes, count_votes(codes))

    def count_votes(self, members: Bools) -> Votes:
        return count_votes(self.codes[np.flatnonzero(members)])

    @cached_property
    def burst_concentration(self) -> float:
        """Of the beta distribution of one cell's allele fraction at a heterozygous site, by the method of moments."""
        fraction = self.totals.alternative / self.totals.total.clip(min=1)
        is_balanced = self.totals.is_biallelic & (np.abs(fraction - 0.5) < 0.3)
        is_used = (CODE_DEPTH[self.codes.data] > 1) & is_balanced[self.codes.indices]
        codes, fraction = self.codes.data[is_used], fraction[self.codes.indices[is_used]]
        discordant = CODE_ALTERNATIVE[codes] * CODE_REFERENCE[codes] / (CODE_DEPTH[codes] * (CODE_DEPTH[codes] - 1))
        correlation = 1 - discordant.sum() / max((fraction * (1 - fraction)).sum(), 1)
        return float(1 / np.clip(correlation, MIN_CORRELATION, MAX_CORRELATION) - 1)

    def compute_code_likelihoods(self, alternative_fractions: Floats) -> Floats:
        """Beta-binomial, with an axis of codes appended, and up to a constant for each code."""
        alpha = alternative_fractions[..., None] * self.burst_concentration
        beta = self.burst_concentration - alpha
        log_likelihoods = special.betaln(alpha + CODE_ALTERNATIVE, beta + CODE_REFERENCE) - special.betaln(alpha, beta)
        return np.asarray(np.exp(log_likelihoods), np.float32)
