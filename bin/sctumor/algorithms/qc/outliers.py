"""Cells that no common cell type explains. A population too rare for a random subset is among them."""

import numpy as np

from sctumor.algorithms.blocks import build_indicator_matrix, replace_values, stack_blocks
from sctumor.schema.types import Floats, Ints, Matrix, Sparse

MAX_MOLECULES = 4  # of one gene, so that a few abundant genes do not decide
PRIOR_MOLECULES = 2000  # of the sample's mean profile, added to each cluster's
SHARED_FRACTION = 0.3  # of a cell's molecules may come from any cell type, as ambient RNA or a doublet


def _cap_molecules(block: Sparse, to_molecules: Floats) -> Sparse:
    molecules = block.data * np.repeat(to_molecules.astype(np.float32), np.diff(block.indptr))
    return replace_values(block, molecules.clip(max=MAX_MOLECULES))


class ClusterProfiles:
    """Each cluster's distribution of molecules over all genes."""

    def __init__(self, cells: Sparse, to_molecules: Floats, clusters: Ints) -> None:
        sums = (build_indicator_matrix(clusters, clusters.max() + 1) @ _cap_molecules(cells, to_molecules)).toarray()
        mean_profile = sums.sum(axis=0) + 0.5
        mean_profile /= mean_profile.sum()
        profiles = sums + PRIOR_MOLECULES * mean_profile
        profiles /= profiles.sum(axis=1, keepdims=True)
        surprisal = -np.log((1 - SHARED_FRACTION) * profiles + SHARED_FRACTION * mean_profile)
        self._weights = np.column_stack([*surprisal, np.ones(len(mean_profile))]).astype(np.float32)

    def match_cells(self, cells: Sparse, to_molecules: Floats) -> Floats:
        """For each cell: the best cluster, its cross entropy against that cluster, and its molecules."""
        sums: Floats = _cap_molecules(cells, to_molecules) @ self._weights
        depth = sums[:, -1].clip(min=1)
        return np.column_stack([sums[:, :-1].argmin(axis=1), sums[:, :-1].min(axis=1) / depth, depth])


def rank_by_novelty(counts: Matrix, to_molecules: Floats, profiles: ClusterProfiles) -> Ints:
    """The rows, in descending order of their cross entropy above that of their cluster's other cells of like depth."""
    cluster, entropy, depth = stack_blocks(
        lambda block, rows: profiles.match_cells(block, to_molecules[rows]), counts, "Finding rare cells"
    ).T
    for label in np.unique(cluster):
        members = cluster == label
        design = np.vander(np.log(depth[members]), 2)
        entropy[members] -= design @ np.linalg.lstsq(design, entropy[members])[0]
    # The SD has a part that falls with the square root of depth, and a part that is constant.
    return np.argsort(-entropy * depth**0.25, kind="stable")
