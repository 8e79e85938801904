"""Cells as a mixture of clones, whose copy number is equal wherever it does not differ significantly."""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.algorithms.calling.segments import equalize_levels
from sctumor.algorithms.clones.contrast import CellRatios
from sctumor.algorithms.cna.arms import Arms
from sctumor.schema.types import Floats, Ints

# The variance of a clone's natural log ratio in half an arm is OVERDISPERSION / its molecules + LEVEL_SD^2.
OVERDISPERSION, LEVEL_SD = 1.5, 0.03
GROUP_PSEUDO_CELLS = 5  # added to each expression group's prior, in the proportions of all cells
ASSIGNMENT_ITERATIONS, PRIOR_ITERATIONS = 6, 5


def fit_clone_ratios(cells: CellRatios, labels: Ints, arms: Arms) -> Floats:
    """Clones x bins: the mean of all cells, times each clone's level in each half of an arm."""
    means, precisions = cells.average_clones(labels)
    overall = np.average(means, axis=0, weights=precisions)
    halves = build_indicator_matrix(arms.half_of_bin, 2 * len(arms.names)).T
    observed, expected = (means * precisions) @ halves + 0.5, (overall * precisions) @ halves + 0.5
    levels = np.log(observed / expected)
    levels -= np.median(levels[:, arms.half_of_bin], axis=1, keepdims=True)
    return overall * np.exp(equalize_levels(levels, OVERDISPERSION / observed + LEVEL_SD**2))[:, arms.half_of_bin]


def find_nearest_clones(cells: CellRatios, labels: Ints, arms: Arms) -> Ints:
    levels = np.log(fit_clone_ratios(cells, labels, arms))
    distances = np.square(levels[:, None] - levels).sum(axis=2)
    np.fill_diagonal(distances, np.inf)
    return distances.argmin(axis=1)


def _compute_likelihoods(cells: CellRatios, ratios: Floats) -> Floats:
    """Cells x clones, multinomial in the counts that would have each ratio's precision."""
    counts = cells.ratio * cells.precision
    logs = counts @ np.log(ratios).T - counts.sum(axis=1, keepdims=True) * np.log(cells.precision @ ratios.T)
    return np.exp((logs - logs.max(axis=1, keepdims=True)).astype(float))


@dataclass(frozen=True)
class Mixture:
    ratios: Floats  # clones x bins
    priors: Floats  # expression groups x clones

    def assign_cells(self, cells: CellRatios, groups: Ints) -> Ints:
        return (_compute_likelihoods(cells, self.ratios) * self.priors[groups]).argmax(axis=1)


def fit_mixture(
    cells: CellRatios, labels: Ints, groups: Ints, group_count: int, arms: Arms, min_cells: int
) -> tuple[Mixture, Ints]:
    """Alternately fit the clones and reassign the cells, from `labels`. A clone under `min_cells` is dissolved."""
    indicator, posterior = build_indicator_matrix(groups, group_count), np.eye(labels.max() + 1)[labels]
    for _ in range(ASSIGNMENT_ITERATIONS):
        ratios = fit_clone_ratios(cells, labels, arms)
        likelihoods = _compute_likelihoods(cells, ratios)
        for _ in range(PRIOR_ITERATIONS):
            priors = indicator @ posterior + GROUP_PSEUDO_CELLS * posterior.mean(axis=0) + 1e-9
            posterior = likelihoods * priors[groups]
            posterior /= posterior.sum(axis=1, keepdims=True)
        sizes = np.bincount(posterior.argmax(axis=1), minlength=len(ratios))
        is_kept = sizes >= min(min_cells, int(sizes.max()))
        previous_labels, posterior = labels, posterior[:, is_kept]
        labels = posterior.argmax(axis=1)
        if np.array_equal(labels, previous_labels):
            break
    return Mixture(ratios[is_kept], priors[:, is_kept]), labels
