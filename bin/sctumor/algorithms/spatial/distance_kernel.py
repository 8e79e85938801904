"""Which spots can signal to which, and the kernel that all ligand-receptor pairs share."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from sctumor.schema.errors import InputError
from sctumor.schema.types import Floats, Ints

EPSILON = 0.1  # COMMOT's entropy regularization, for costs between 0 and 1
TILE_SPOTS = 48
MAX_EDGES = 30_000_000


def _split_into_tiles(points: Floats, rows: Ints) -> list[Ints]:
    """Compact tiles of spots, by recursive bisection of the longer axis."""
    if len(rows) <= TILE_SPOTS:
        return [rows]
    longest_axis = int(np.ptp(points[rows], axis=0).argmax())
    ordered = rows[points[rows, longest_axis].argsort(kind="stable")]
    return [tile for half in np.array_split(ordered, 2) for tile in _split_into_tiles(points, half)]


class DistanceKernel:
    """The edges between spots within `max_distance` of each other, self-loops included, sorted by sender."""

    def __init__(self, points: Floats, max_distance: float) -> None:
        tree, spot_count = KDTree(points), len(points)
        sampled_points = points[:: max(spot_count // 200, 1)]
        edge_count = spot_count * tree.query_ball_point(sampled_points, max_distance, return_length=True).mean()
        if edge_count > MAX_EDGES:
            raise InputError(
                f"About {edge_count:,.0f} pairs of spots are within {max_distance:g} micrometers of each other, and "
                f"the limit is {MAX_EDGES:,}. Lower signaling_microns, or use larger bins."
            )
        neighbor_pairs = tree.query_pairs(max_distance, output_type="ndarray")
        if len(neighbor_pairs) == 0:
            raise InputError(
                f"No two spots are within {max_distance:g} micrometers of each other. Raise signaling_microns."
            )
        self_loops = np.repeat(np.arange(spot_count), 2).reshape(spot_count, 2)
        edges = np.vstack([neighbor_pairs, neighbor_pairs[:, ::-1], self_loops]).astype(np.int32)
        self.sender, self.receiver = np.ascontiguousarray(edges[np.lexsort(edges.T[::-1])].T)
        distance = np.linalg.norm(points[self.sender] - points[self.receiver], axis=1)
        self.spot_count, self.weight = spot_count, np.exp(-distance / max(distance.max(), 1e-9) / EPSILON)
        self.matrix = sparse.csr_array((self.weight, (self.sender, self.receiver)), (spot_count, spot_count))
        # A tile has few neighbors, so its block is small and nearly dense: BLAS is severalfold faster than CSR.
        self._blocks = []
        for rows in _split_into_tiles(points, np.arange(spot_count)):
            tile_rows = self.matrix[rows]
            columns = np.unique(tile_rows.indices)
            self._blocks.append((rows, columns, tile_rows[:, columns].toarray()))

    def multiply(self, values: Floats) -> Floats:
        """matrix @ values, where `values` has one row for each spot."""
        result = np.empty(values.shape)
        for rows, columns, block in self._blocks:
            result[rows] = block @ values[columns]
        return result
