"""The likelihood of a cell's marker counts under each profile.

A count is Poisson around depth x level x exp(noise), where the noise is heavy-tailed, so no single gene decides. Counts
and depths are binned, which makes the likelihood of a block of cells one sparse product.
"""

from functools import cache

import numpy as np
from scipy import sparse

from sctumor.schema.types import Floats, Ints, Sparse

COUNT_EDGES = np.array([1, 2, 3, 5, 9, 20, 60])  # the lowest count of each bin but zero's
DEPTHS = 150 * 2.0 ** np.arange(6)
# Molecules beyond this are mostly amplification, or expose the profiles' errors more than the cell's type.
MAX_DEPTH = float(DEPTHS[-1])
LOG_MEANS = np.arange(-12, 10, 0.1)
# The SD and weight of each normal component of the log noise: between cells of a type, and errors of a profile.
NOISE = ((0.8, 0.9), (2.2, 0.1))
NOISE_SHIFT = 0.4  # the components' means are this many SDs below 0, so the first one's exponential has a mean of 1
DROPOUT = 0.1  # the probability of a zero at any level: plate protocols, and genes that a platform misses
MIN_BIN_PROBABILITY = 1e-6


@cache
def _tabulate_log_probabilities() -> Floats:
    """Count bins, with zero's first, x LOG_MEANS."""
    rates, counts = np.exp(LOG_MEANS), np.arange(COUNT_EDGES[-1])
    log_factorials = np.log(counts.clip(min=1)).cumsum()
    poisson = np.exp(np.outer(counts, LOG_MEANS) - rates - log_factorials[:, None])
    binned = np.add.reduceat(poisson, np.r_[0, COUNT_EDGES[:-1]])
    binned = np.vstack([binned, (1 - binned.sum(axis=0)).clip(min=0)])
    offsets = LOG_MEANS[:, None] - LOG_MEANS
    kernel = np.sum([weight / sd * np.exp(-((offsets / sd + NOISE_SHIFT) ** 2) / 2) for sd, weight in NOISE], axis=0)
    table = (1 - DROPOUT) * binned @ (kernel / kernel.sum(axis=0))
    table[0] += DROPOUT
    return np.log(table + MIN_BIN_PROBABILITY).astype(np.float32)


def bin_counts(counts: Sparse, depths: Floats) -> tuple[Sparse, Ints]:
    """Indicators of (depth bin, count bin, gene) for each nonzero count, and each cell's depth bin."""
    depth_bins = np.abs(np.log(depths[:, None] / DEPTHS)).argmin(axis=1)
    count_bins, gene_count = np.searchsorted(COUNT_EDGES[1:] - 0.5, counts.data), counts.shape[1]
    bins = np.repeat(depth_bins, np.diff(counts.indptr)) * len(COUNT_EDGES) + count_bins
    weights = np.minimum(counts.data, 1).astype(np.float32)  # a scaled count under 1 is detected with that probability
    shape = (len(depths), len(DEPTHS) * len(COUNT_EDGES) * gene_count)
    return sparse.csr_array((weights, bins * gene_count + counts.indices, counts.indptr), shape), depth_bins


class CountModel:
    def __init__(self, fractions: Floats) -> None:
        """`fractions`: genes x profiles, each gene's expected fraction of a cell's molecules."""
        table = _tabulate_log_probabilities()
        log_means = np.log(fractions, dtype=np.float32) + np.log(DEPTHS, dtype=np.float32)[:, None, None]
        indices = np.rint((log_means - LOG_MEANS[0]) / (LOG_MEANS[1] - LOG_MEANS[0])).astype(np.intp)
        indices = indices.clip(0, len(LOG_MEANS) - 1)
        self.all_zero = table[0][indices].sum(axis=1)
        ratios = table[1:] - table[0]
        self.log_ratios = np.stack([ratios.take(index, axis=1) for index in indices]).reshape(-1, fractions.shape[1])

    def compute_log_likelihoods(self, indicators: Sparse, depth_bins: Ints) -> Floats:
        """Cells x profiles, from the output of `bin_counts`."""
        return indicators @ self.log_ratios + self.all_zero[depth_bins]
