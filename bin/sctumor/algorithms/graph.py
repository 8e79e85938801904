"""Nearest neighbors and Leiden clusters."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import igraph
import numpy as np
from scipy import sparse

from sctumor.runtime.threads import map_in_threads
from sctumor.schema.types import Floats, Ints

QUERY_BLOCK = 256  # distances of one block to a few thousand anchors stay in the CPU's cache
_IGRAPH_GENERATOR = threading.Lock()  # igraph has one for the whole process


def find_nearest_neighbors(queries: Floats, anchors: Floats, k: int) -> Ints:
    """For each query, its k nearest anchors by Euclidean distance, nearest first.

    Exact, and linear in queries: callers keep the anchors to a bounded subset of the cells.
    """
    k = min(k, len(anchors))
    anchors = np.asarray(anchors, np.float32)
    # |a|^2 - 2 q.a ranks anchors as |q - a|^2 does, and is one matrix product.
    augmented = np.ascontiguousarray(np.column_stack([-2 * anchors, np.square(anchors).sum(axis=1)]).T)

    def search_block(start: int) -> Ints:
        block = np.asarray(queries[start : start + QUERY_BLOCK], np.float32)
        distance = np.column_stack([block, np.ones(len(block), np.float32)]) @ augmented
        if k == 1:
            return distance.argmin(axis=1)[:, None].astype(np.int32)
        best = np.argpartition(distance, k - 1, axis=1)[:, :k]
        order = np.argsort(np.take_along_axis(distance, best, axis=1), axis=1, kind="stable")
        return np.take_along_axis(best, order, axis=1).astype(np.int32)

    return np.concatenate(list(map_in_threads(search_block, range(0, len(queries), QUERY_BLOCK))))


@contextmanager
def seed_igraph(seed: int) -> Iterator[None]:
    with _IGRAPH_GENERATOR:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)


def find_leiden_clusters(neighbors: Ints, resolution: float, seed: int) -> Ints:
    """Modularity clusters of a neighbor graph, numbered by size.

    An edge weighs the Jaccard overlap of its ends' neighbors, which keeps a small population apart from a large one.
    """
    count, k = neighbors.shape
    adjacency = sparse.csr_array(
        (np.ones(count * k, np.float32), neighbors.ravel(), np.arange(count + 1) * k), (count, count)
    )
    shared = (
        sparse.triu((adjacency @ adjacency.T).multiply(adjacency.maximum(adjacency.T)), 1, format="csr")
        .sorted_indices()
        .tocoo()
    )
    graph = igraph.Graph(n=count, edges=list(zip(shared.row.tolist(), shared.col.tolist(), strict=True)))
    jaccard = shared.data / (2 * k - shared.data)
    with seed_igraph(seed):
        partition = graph.community_leiden("modularity", weights=jaccard.tolist(), resolution=resolution)
    return renumber_by_size(np.array(partition.membership))


def renumber_by_size(labels: Ints) -> Ints:
    """Renumber labels from 0, largest group first."""
    _, inverse, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[inverse]


def normalize_rows(values: Floats) -> Floats:
    """Rows scaled to length one, so that Euclidean neighbors are cosine neighbors."""
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12)


def compute_principal_axes(centered: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The first n right singular vectors, features x n, by randomized subspace iteration (Halko et al. 2011).

    scikit-learn's `randomized_svd` is as fast (0.15 s at 4,000 x 2,000), but importing it costs each task 0.8 s.
    """
    count = min(count, *centered.shape)
    basis = rng.standard_normal((centered.shape[1], min(count + 15, *centered.shape)), dtype=np.float32)
    for _ in range(4):
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
    projected = centered @ basis
    return basis @ np.linalg.eigh(projected.T @ projected)[1][:, : -count - 1 : -1]
