"""Cell-type weights of each spot, after RCTD (Cable et al. 2022).

A spot's count of gene g is Poisson about exp(e) * platform_g * sum over types of weight * profile_g, where e is
normal with SD sigma. The platform effect is the ratio of the slide's summed counts to their fitted mixture.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from sctumor.algorithms.blocks import stack_blocks, sum_by_group, take_rows
from sctumor.schema.errors import InputError
from sctumor.schema.types import Floats, Ints, Matrix, Sparse

MIN_SHARED_GENES = 200
MARKERS_PER_TYPE = 300
MIN_FRACTION, MIN_FOLD = 5e-5, 1.65  # of a marker in its type, and over the other types' mean
# A platform shifts genes severalfold, so only far more specific ones determine the slide's overall composition.
SPECIFIC_FOLD, MIN_SPECIFIC_PER_TYPE = 5.0, 10
BACKGROUND = 0.01  # of the mean profile, added to every type as a pseudocount
SIGMAS = (0.2, 0.35, 0.5, 0.7, 1.0)
BULK_SIGMA = 1.0
SIGMA_SPOTS = 200
SCORING_ITERATIONS, DESCENT_SWEEPS = 15, 15
MAX_COUNT = 200  # above it Poisson noise is negligible, and a count is scaled down together with its mean
LOG_MEANS = np.linspace(-14, 9, 1151)


@dataclass(frozen=True)
class Deconvolution:
    weights: Floats  # spots x types: each type's fraction of the spot's RNA
    gene_count: int  # of the markers that were fitted
    sigma: float


class Likelihood:
    """The Poisson-lognormal, tabulated by count and log mean."""

    def __init__(self, sigma: float) -> None:
        self.sigma = sigma
        counts, log_rate = np.arange(MAX_COUNT + 1)[:, None], np.arange(-18, 10, 0.025)
        poisson = np.exp(counts * log_rate - np.exp(log_rate) - special.gammaln(counts + 1))
        error = (log_rate[:, None] - LOG_MEANS) / sigma + sigma / 2  # so that the mean count is the mean
        density = np.exp(-(np.minimum(np.abs(error), 25) ** 2) / 2) / sigma
        marginal = poisson @ density + 1e-300
        self.log_density = np.log(marginal).astype(np.float32)
        self.score = (poisson @ (density * np.clip(error, -25, 25) / sigma) / marginal).astype(np.float32)

    def look_up_values(self, table: Floats, counts: Floats, means: Floats) -> Floats:
        shrink = MAX_COUNT / np.maximum(counts, MAX_COUNT)
        mean_index = (np.log(means * shrink) - LOG_MEANS[0]) / (LOG_MEANS[1] - LOG_MEANS[0]) + 0.5
        return table[np.rint(counts * shrink).astype(int), np.clip(mean_index, 0, len(LOG_MEANS) - 1).astype(int)]


@cache
def get_likelihood(sigma: float) -> Likelihood:
    return Likelihood(sigma)


def fit_weights(counts: Floats, profiles: Floats, likelihood: Likelihood) -> Floats:
    """Non-negative molecules from each type (spots x types), by Fisher scoring with coordinate descent inside."""
    type_count = len(profiles)
    products = (profiles[:, None] * profiles).reshape(type_count**2, -1).T
    totals = np.maximum(counts.sum(axis=1, keepdims=True), 1) / profiles.sum(axis=1).mean()
    weights = np.tile(totals / type_count, type_count).astype(np.float32)
    for _ in range(SCORING_ITERATIONS):
        means = weights @ profiles + np.float32(1e-6)
        gradient = (likelihood.look_up_values(likelihood.score, counts, means) / means) @ profiles.T
        variance = means * (1 + np.float32(likelihood.sigma**2) * means)
        information = ((1 / variance) @ products).reshape(-1, type_count, type_count)
        floor = weights / 10  # a weight that fell to zero at once could not increase again
        for _ in range(DESCENT_SWEEPS):
            for index in range(type_count):
                step = np.maximum(
                    gradient[:, index] / (information[:, index, index] + 1e-30), floor[:, index] - weights[:, index]
                )
                weights[:, index] += step
                gradient -= information[:, index] * step[:, None]
    return weights


def fit_bulk_weights(bulk: Floats, profiles: Floats) -> Floats:
    return fit_weights(bulk[None].astype(np.float32), profiles.astype(np.float32), get_likelihood(BULK_SIGMA))[0]


def select_marker_genes(profiles: Floats, min_fold: float = MIN_FOLD) -> Ints:
    other_means = (profiles.sum(axis=0) - profiles) / max(len(profiles) - 1, 1)
    fold = np.log(profiles / other_means)
    marker_score = np.where((profiles >= MIN_FRACTION) & (fold >= np.log(min_fold)), fold * np.sqrt(profiles), 0)
    top = np.argsort(-marker_score, axis=1, kind="stable")[:, :MARKERS_PER_TYPE]
    return np.unique(top[np.take_along_axis(marker_score, top, axis=1) > 0])


def sum_spot_counts(counts: Matrix) -> Floats:
    return sum_by_group(counts, np.zeros(counts.shape[0], int), 1)[0]


def deconvolve_counts(counts: Matrix, columns: Ints, profiles: Floats) -> Deconvolution:
    """`profiles`: types x the genes in `columns` of `counts`."""
    bulk = sum_spot_counts(counts)[columns]
    shared = (bulk >= 3) & (profiles.max(axis=0) > 0)
    if shared.sum() < MIN_SHARED_GENES:
        raise InputError(
            f"The slide and its reference have only {shared.sum()} detected genes in common, and {MIN_SHARED_GENES} "
            "are needed. Check that both have all genes, of the same organism."
        )
    profiles = profiles[:, shared]
    profile_totals = profiles.sum(axis=1, keepdims=True)
    profiles = profiles / profile_totals.clip(min=1e-12)
    profiles += BACKGROUND * profiles.mean(axis=0)
    genes = select_marker_genes(profiles)
    if len(genes) < 2 * len(profiles):
        raise InputError(f"Only {len(genes)} genes tell the reference's {len(profiles)} cell types apart.")
    columns, bulk, profiles = columns[shared][genes], bulk[shared][genes], profiles[:, genes]
    specific = select_marker_genes(profiles, SPECIFIC_FOLD)
    if len(specific) < MIN_SPECIFIC_PER_TYPE * len(profiles):
        specific = np.arange(len(genes))
    platform = bulk / (fit_bulk_weights(bulk[specific], profiles[:, specific]) @ profiles)
    profiles = (profiles * platform).astype(np.float32)

    sampled_rows = np.unique(np.linspace(0, counts.shape[0] - 1, SIGMA_SPOTS).astype(int))
    sampled_counts = take_rows(counts, sampled_rows)[:, columns].toarray()
    candidates = [get_likelihood(sigma) for sigma in SIGMAS]
    means = fit_weights(sampled_counts, profiles, candidates[len(SIGMAS) // 2]) @ profiles + 1e-6
    likelihood = max(
        candidates, key=lambda candidate: candidate.look_up_values(candidate.log_density, sampled_counts, means).sum()
    )

    def fit_block(block: Sparse, _: slice) -> Floats:
        return fit_weights(block[:, columns].toarray(), profiles, likelihood)

    weights = stack_blocks(fit_block, counts, "Deconvolving")
    return Deconvolution(weights / weights.sum(axis=1, keepdims=True), len(genes), likelihood.sigma)
