"""The genes on which cells are compared with a user's profiles."""

import numpy as np

from sctumor.algorithms.graph import find_nearest_neighbors
from sctumor.schema.types import Floats, Ints

SIMILAR_PROFILES = 4
MIN_MARKERS_PER_CONTRAST, TARGET_MARKERS = 3, 2000  # contrasts share many genes, so there are fewer


def select_markers(log_means: Floats) -> Ints:
    """The columns of `log_means` (profiles x genes) that best separate each profile from the most similar ones, as in
    Aran et al. 2019, and from all others."""
    neighbors = find_nearest_neighbors(log_means, log_means, SIMILAR_PROFILES + 1)[:, 1:]
    baselines = [np.sort(log_means, axis=0)[-2], *(log_means[rows] for rows in neighbors.T)]
    count = max(TARGET_MARKERS // (len(baselines) * len(log_means)), MIN_MARKERS_PER_CONTRAST)
    count = min(count, log_means.shape[1] // 10)
    return np.unique([np.argpartition(baseline - log_means, count, axis=1)[:, :count] for baseline in baselines])
