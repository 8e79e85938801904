"""Piecewise-constant copy number along each chromosome."""

import numpy as np

from sctumor.algorithms.cna.arms import Arms, Profile, compute_region_means
from sctumor.schema.types import Floats, Ints

# A breakpoint must lower chi-square by this much: about 2 ln(bins), the Bayesian information criterion.
BREAK_PENALTY = 12.0
LEVEL_PENALTY = 9.0  # two clones then differ in a region at |z| > 3


def find_optimal_partition(values: Floats, precision: Floats, penalty: float) -> Ints:
    """Segment numbers that minimize weighted squared error plus `penalty` per segment (Jackson et al. 2005)."""
    weight = np.concatenate([[0], np.cumsum(precision + 1e-9)])
    total = np.concatenate([[0], np.cumsum(precision * values)])
    cost, start = np.zeros(len(values) + 1), np.zeros(len(values) + 1, int)
    for end in range(1, len(values) + 1):
        candidate_costs = cost[:end] + penalty - (total[end] - total[:end]) ** 2 / (weight[end] - weight[:end])
        start[end] = candidate_costs.argmin()
        cost[end] = candidate_costs[start[end]]
    is_start, end = np.zeros(len(values), int), len(values)
    while (end := start[end]) > 0:
        is_start[end] = 1
    return is_start.cumsum()


def segment_profile(profile: Profile, arms: Arms) -> Ints:
    """Each bin's segment."""
    segments, first_segment = np.zeros(len(profile.ratio), int), 0
    for chromosome in np.unique(arms.chromosome_of_bin):
        bins = arms.chromosome_of_bin == chromosome
        segments[bins] = first_segment + find_optimal_partition(
            profile.ratio[bins], profile.precision[bins], BREAK_PENALTY
        )
        first_segment = segments[bins][-1] + 1
    return segments


def compute_median_level(profile: Profile, segments: Ints) -> float:
    """The median level along the genome, which is a robust center for any profile, a noisy difference too."""
    mean, _ = compute_region_means(profile, segments, segments.max() + 1)
    return float(np.median(mean[segments]))


def denoise_profile(profile: Profile, segments: Ints) -> Floats:
    """Each bin's segment mean about the median level, shrunk to zero where it is within noise."""
    mean, variance = compute_region_means(profile, segments, segments.max() + 1)
    mean = mean - compute_median_level(profile, segments)
    return (mean**3 / (mean**2 + 2 * variance))[segments]


def equalize_levels(means: Floats, variances: Floats) -> Floats:
    """Clones x regions. In each region, the clones that do not differ significantly get their common mean."""
    levels = np.empty(means.shape)
    for region, order in enumerate(np.argsort(means, axis=0).T):
        values, precision = means[order, region], 1 / variances[order, region]
        states = find_optimal_partition(values, precision, LEVEL_PENALTY)
        levels[order, region] = (np.bincount(states, values * precision) / np.bincount(states, precision))[states]
    return levels
