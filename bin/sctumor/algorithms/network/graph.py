"""The weighted graph of CNA neighbors (equations 4 and 5)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sctumor.algorithms.graph import find_leiden_clusters, find_nearest_neighbors, normalize_rows
from sctumor.algorithms.network.config import DEFAULT, TrainingConfig
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.types import Floats, Ints, Sparse

NEIGHBORS = 20
SHARPENING = 4
LEIDEN_RESOLUTION = 2.0
GRAPH_BINS = 140  # smoothed bins overlap, so every second or third one gives the same cosines


@dataclass(frozen=True)
class CnaGraph:
    adjacency: Sparse  # symmetric, with self-loops of weight 1 and sorted indices
    neighbors: Ints  # each cell's nearest other cells: InfoNCE's positives


def find_cosine_neighbors(queries: Floats, anchors: Floats, k: int) -> tuple[Ints, Floats]:
    """Each query's k most similar anchors, and the edge weights max(0, cosine)^4. Rows must be unit vectors."""
    neighbors = find_nearest_neighbors(queries, anchors, k)
    similarity = np.column_stack([np.einsum("ij,ij->i", queries, anchors[column]) for column in neighbors.T])
    return neighbors, np.clip(similarity, 0, 1) ** SHARPENING


def build_cna_graph(profiles: Floats, config: TrainingConfig = DEFAULT) -> CnaGraph:
    cell_count, unit = len(profiles), normalize_rows(profiles)
    candidates, weights = find_cosine_neighbors(unit, unit, NEIGHBORS + 1)
    others = np.argsort(candidates == np.arange(cell_count)[:, None], axis=1, kind="stable")[:, :-1]
    neighbors, weights = np.take_along_axis(candidates, others, 1), np.take_along_axis(weights, others, 1)
    if not config.graph:
        return CnaGraph(sparse.eye_array(cell_count, dtype=np.float32, format="csr"), neighbors)
    if not config.cna_weights:
        weights = np.ones_like(weights)
    starts = np.arange(cell_count + 1) * neighbors.shape[1]
    # An edge of weight zero is still an edge, and sparse arithmetic would drop it.
    directed = sparse.csr_array(
        (np.maximum(weights, 1e-12).ravel(), neighbors.ravel(), starts), shape=(cell_count, cell_count)
    )
    adjacency = sparse.csr_array(directed.maximum(directed.T) + sparse.eye_array(cell_count, dtype=np.float32))
    adjacency.sort_indices()
    return CnaGraph(adjacency, neighbors)


def compute_graph_profiles(copy_number: CopyNumber, rows: slice | Ints) -> Floats:
    """These cells' smoothed CNA as unit vectors.

    The paper's cut on each bin's variance (equation 4) depends on the CNA tool's scale, and can drop a rare
    clone's bins.
    """
    return normalize_rows(copy_number.get_smoothed(rows)[:, :: max(len(copy_number.bins) // GRAPH_BINS, 1)])


def cluster_embedding(points: Floats, seed: int, config: TrainingConfig = DEFAULT) -> Ints:
    # In a very small sample, that many neighbors would reach across populations.
    neighbors = find_nearest_neighbors(points, points, min(config.leiden_neighbors, max(len(points) // 15, 5)) + 1)
    return find_leiden_clusters(neighbors, LEIDEN_RESOLUTION, seed)
