"""The geometry of a slide's spots."""

import numpy as np

from sctumor.schema.types import Floats, Ints

MAX_ADJACENT_SPACINGS = 1.6  # includes the six neighbors of a hexagonal grid, and the eight of a square one
MAX_ADJACENT_SPOTS = 8


def find_nearest_spots(positions: Floats, neighbor_count: int) -> tuple[Floats, Ints]:
    """The distances to each spot's `neighbor_count` nearest neighbors, and their row indices."""
    from scipy.spatial import KDTree  # the import takes 0.1 s, and single cells do not need it

    distance, rows = KDTree(positions).query(positions, list(range(2, min(neighbor_count, len(positions) - 1) + 2)))
    return distance, rows


def compute_spot_spacing(positions: Floats) -> float:
    """The median distance between the centers of adjacent spots."""
    finite = positions[np.isfinite(positions).all(axis=1)]
    return float(np.median(find_nearest_spots(finite, 1)[0])) if len(finite) > 1 else 0.0


def find_adjacent_spots(positions: Floats) -> Ints:
    """Spots x 8: the row indices of each spot's neighbors, and -1 where it has fewer."""
    distance, rows = find_nearest_spots(positions, MAX_ADJACENT_SPOTS)
    return np.where(distance <= MAX_ADJACENT_SPACINGS * np.median(distance[:, 0]), rows, -1)
