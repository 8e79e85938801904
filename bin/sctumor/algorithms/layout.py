"""Two coordinates for each cell, for plots."""

import igraph
import numpy as np

from sctumor.algorithms.graph import compute_principal_axes, find_nearest_neighbors, seed_igraph
from sctumor.schema.types import Floats, Ints

NEIGHBORS = 8
EPOCHS = 50


def compute_umap(latent: Floats, anchors: Ints, seed: int) -> Floats:
    """igraph's UMAP of the training cells. Any other cell is put between its nearest three."""
    points = latent[anchors]
    neighbors = find_nearest_neighbors(points, points, NEIGHBORS + 1)
    source, target = np.repeat(np.arange(len(points)), neighbors.shape[1]), neighbors.ravel()
    source, target = source[source != target], target[source != target]
    graph = igraph.Graph(len(points), list(zip(source.tolist(), target.tolist(), strict=True)), directed=True)
    centered = points - points.mean(axis=0)
    start = centered @ compute_principal_axes(centered, 2, np.random.default_rng(seed))
    start *= 5 / max(np.abs(start).max(), 1e-9)
    distances = np.linalg.norm(points[source] - points[target], axis=1)
    with seed_igraph(seed):
        anchor_coordinates = np.array(
            graph.layout_umap(dist=distances.tolist(), seed=start.tolist(), epochs=EPOCHS).coords, "f4"
        )
    coordinates = anchor_coordinates[find_nearest_neighbors(latent, points, 3)].mean(axis=1)
    coordinates[anchors] = anchor_coordinates
    return coordinates
