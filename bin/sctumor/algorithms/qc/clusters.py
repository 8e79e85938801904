"""Expression clusters and doublet flags, from one PCA.

Everything is fitted on a bounded set of landmark cells: random ones, and those that the common cell types explain
least. The other cells are projected and get the labels of their nearest landmark, so time is linear in cells.
"""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.blocks import (
    build_indicator_matrix,
    log_normalize,
    map_blocks,
    sample_rows,
    stack_blocks,
    sum_columns,
    take_rows,
)
from sctumor.algorithms.graph import (
    compute_principal_axes,
    find_leiden_clusters,
    find_nearest_neighbors,
    normalize_rows,
    renumber_by_size,
)
from sctumor.algorithms.qc.outliers import ClusterProfiles, rank_by_novelty
from sctumor.schema.errors import InputError
from sctumor.schema.types import Bools, Floats, Ints, Matrix, Sparse

LANDMARKS = 3500  # the random ones
COARSE_LANDMARKS, COARSE_RESOLUTION = 1200, 0.7  # for the common cell types, against which outliers are found
OUTLIER_FRACTION, MIN_OUTLIERS, MAX_OUTLIERS = 0.01, 600, 3000
# This fraction of the cells, the most novel, may join a cluster that is rich in outliers by their likelihood.
CANDIDATE_FRACTION, MIN_RARE_OUTLIER_FRACTION = 0.1, 0.2
VARIABLE_GENES = 2000
COMPONENTS = 30
OUTLIER_COMPONENTS = 8
OUTLIER_RANK_OFFSET = 30  # an outlier weighs 1 / (its rank + this)
NEIGHBORS = 12
RESOLUTION, RARE_RESOLUTION = 1.5, 1.0
MIN_CLUSTER_CELLS = 5
DOUBLET_NEIGHBORS, DOUBLET_VOTES = 10, 7
MAX_DOUBLET_SIMILARITY = 0.2  # cosine; a doublet of more similar cells lies among real ones, and would get them flagged


@dataclass(frozen=True)
class Clustering:
    clusters: Ints
    neighbors: Ints  # for each cell, the rows of the landmarks most like it
    doublet: Bools
    profiles: Floats  # clusters x genes
    components: Floats
    landmarks: Ints
    landmark_counts: Sparse


@dataclass(frozen=True)
class Projection:
    """From counts of the variable genes to principal components."""

    target: float
    loadings: Floats
    offset: Floats

    @classmethod
    def fit(cls, counts: Sparse, totals: Floats, target: float, outliers: Ints, rng: np.random.Generator) -> Projection:
        """`outliers`: rows, the most novel first. Common cell types fill the components, so these get extra ones."""
        dense = log_normalize(counts, totals, target).toarray()
        mean = dense.mean(axis=0)
        dense -= mean
        # The square root of the SD: full scaling would raise the noise of rare genes to the level of markers.
        spread = (np.einsum("ij,ij->j", dense, dense) / len(dense)) ** 0.25
        dense /= spread
        axes = compute_principal_axes(dense, COMPONENTS, rng)
        if len(outliers):
            residuals = dense[outliers] - dense[outliers] @ axes @ axes.T
            residuals /= np.sqrt(np.arange(len(outliers)) + OUTLIER_RANK_OFFSET)[:, None]
            axes = np.hstack([axes, compute_principal_axes(residuals, OUTLIER_COMPONENTS, rng)])
        loadings = axes / spread[:, None]
        return cls(target, loadings, mean @ loadings)

    def __call__(self, counts: Sparse, totals: Floats) -> Floats:
        return log_normalize(counts, totals, self.target) @ self.loadings - self.offset


def select_variable_genes(cells: Sparse, totals: Floats, target: float, usable: Bools, names: Ints) -> Ints:
    """Genes that vary most, against others of like mean."""

    def compute_moments(block: Sparse, rows: slice) -> Floats:
        logged = log_normalize(block, totals[rows], target)
        return np.array(
            [sum_columns(logged, values) for values in (logged.data > 0, logged.data, logged.data**2)], float
        )

    cell_counts, total, squares = sum(
        map_blocks(compute_moments, cells, "Choosing genes"), np.zeros((3, cells.shape[1]))
    )
    mean = total / cells.shape[0]
    variance = squares / cells.shape[0] - mean**2
    genes = np.flatnonzero(usable & (cell_counts >= 3) & (variance > 1e-4))
    if len(genes) < COMPONENTS:
        raise InputError(f"Only {len(genes)} genes vary between cells. Give the counts of single cells, for all genes.")
    genes = genes[np.argsort(names[genes])]  # the same result in any gene order
    x, y = np.log(mean[genes]), np.log(variance[genes])
    powers = np.vander(x - x.mean(), 4)
    excess = y - powers @ np.linalg.lstsq(powers, y)[0]
    # Weighted by expression: a rare gene's variance is mostly sampling noise.
    return genes[np.argsort(-excess * np.sqrt(np.minimum(mean[genes], 0.5)), kind="stable")[:VARIABLE_GENES]]


def find_doublet_neighborhoods(observed: Floats, simulated: Floats) -> Bools:
    """For each observed, then each simulated, point: are most of its neighbors simulated doublets?"""
    pool = np.vstack([observed, simulated])
    return (find_nearest_neighbors(pool, pool, DOUBLET_NEIGHBORS + 1)[:, 1:] >= len(observed)).sum(
        axis=1
    ) >= DOUBLET_VOTES


def _fit_projection(
    cells: Sparse, totals: Floats, target: float, usable: Bools, names: Ints, outliers: Ints, rng: np.random.Generator
) -> tuple[Ints, Sparse, Projection]:
    """The variable genes, the cells' counts of them, and their projection."""
    genes = select_variable_genes(cells, totals, target, usable, names)
    variable = cells[:, genes]
    return genes, variable, Projection.fit(variable, totals, target, outliers, rng)


def _find_rare_labels(labels: Ints, is_outlier: Bools) -> Ints:
    return np.flatnonzero(np.bincount(labels, is_outlier) > MIN_RARE_OUTLIER_FRACTION * np.bincount(labels))


def _split_rare_clusters(anchors: Floats, labels: Ints, is_outlier: Bools, seed: int) -> Ints:
    """Modularity merges communities that are small beside the whole graph, so those of outliers are clustered alone.

    A split is dropped if it would leave most of the cluster in parts that are too small to test.
    """
    labels = labels.copy()
    for label in _find_rare_labels(labels, is_outlier):
        members = np.flatnonzero(labels == label)
        neighbors = find_nearest_neighbors(anchors[members], anchors[members], NEIGHBORS + 1)
        parts = find_leiden_clusters(neighbors, RARE_RESOLUTION, seed)
        if np.median(np.bincount(parts)[parts]) >= MIN_CLUSTER_CELLS:
            labels[members] = np.where(parts == 0, label, labels.max() + parts)
    return labels


def cluster_cells(
    counts: Matrix, totals: Floats, to_molecules: Floats, usable: Bools, names: Ints, seed: int
) -> Clustering:
    """Doublets are found among simulated ones, as in Wolock et al. 2019."""
    rng = np.random.default_rng(seed)
    cell_count, target = counts.shape[0], min(float(np.median(totals * to_molecules)), 1e4)

    def rank_cells() -> Ints:
        rows = sample_rows(cell_count, COARSE_LANDMARKS, rng)
        cells = take_rows(counts, rows)
        _, variable, projection = _fit_projection(cells, totals[rows], target, usable, names, rows[:0], rng)
        scores = normalize_rows(projection(variable, totals[rows]))
        labels = find_leiden_clusters(find_nearest_neighbors(scores, scores, NEIGHBORS + 1), COARSE_RESOLUTION, seed)
        return rank_by_novelty(counts, to_molecules, ClusterProfiles(cells, to_molecules[rows], labels))

    landmarks, outliers = sample_rows(cell_count, LANDMARKS + MIN_OUTLIERS, rng), np.zeros(0, int)
    is_candidate = np.zeros(cell_count, bool)
    if len(landmarks) < cell_count:
        ranked_rows = rank_cells()
        outliers = ranked_rows[: int(np.clip(OUTLIER_FRACTION * cell_count, MIN_OUTLIERS, MAX_OUTLIERS))]
        is_candidate[ranked_rows[: int(CANDIDATE_FRACTION * cell_count)]] = True
        landmarks = np.union1d(sample_rows(cell_count, LANDMARKS, rng), outliers)
    cells, landmark_totals = take_rows(counts, landmarks), totals[landmarks]
    genes, variable, projection = _fit_projection(
        cells, landmark_totals, target, usable, names, np.searchsorted(landmarks, outliers), rng
    )
    anchors = normalize_rows(projection(variable, landmark_totals))
    neighbors = find_nearest_neighbors(anchors, anchors, NEIGHBORS + 1)
    is_outlier = np.isin(landmarks, outliers)
    labels = _split_rare_clusters(anchors, find_leiden_clusters(neighbors, RESOLUTION, seed), is_outlier, seed)
    # Too few cells cannot be tested, so they join the nearest cluster that can.
    large = np.bincount(labels)[labels] >= MIN_CLUSTER_CELLS
    labels = (
        labels[large][find_nearest_neighbors(anchors, anchors[large], 1)[:, 0]]
        if large.any()
        else np.zeros_like(labels)
    )
    partner = rng.permutation(len(landmarks))
    first = np.flatnonzero((anchors * anchors[partner]).sum(axis=1) <= MAX_DOUBLET_SIMILARITY)
    second = partner[first]
    simulated = normalize_rows(
        projection(variable[first] + variable[second], landmark_totals[first] + landmark_totals[second])
    )
    doublet = find_doublet_neighborhoods(anchors, simulated)

    profiles = ClusterProfiles(cells, to_molecules[landmarks], labels) if len(outliers) else None
    best_label = np.full(cell_count, -1)

    def project_block(block: Sparse, rows: slice) -> Floats:
        if profiles is not None:
            candidates = np.flatnonzero(is_candidate[rows])
            best_label[rows][candidates] = profiles.match_cells(block[candidates], to_molecules[rows][candidates])[:, 0]
        return projection(block[:, genes], totals[rows])

    components = stack_blocks(project_block, counts, "Clustering")
    scores = normalize_rows(components)
    nearest_anchor = find_nearest_neighbors(scores, anchors, 1)[:, 0]
    # A shallow cell of a rare population is often nearest to a landmark of a common one, which has far more of them.
    for label in _find_rare_labels(labels, is_outlier):
        if len(rows := np.flatnonzero(best_label == label)):
            members = np.flatnonzero(labels == label)
            nearest_anchor[rows] = members[find_nearest_neighbors(scores[rows], anchors[members], 1)[:, 0]]
    # A cluster's profile comes from its landmarks, so if all of them have moved, its other cells follow them.
    cell_labels = labels[nearest_anchor]
    has_landmarks = np.isin(cell_labels, cell_labels[landmarks])
    clusters = renumber_by_size(np.where(has_landmarks, cell_labels, cell_labels[landmarks[nearest_anchor]]))
    return Clustering(
        clusters,
        landmarks.astype(np.int32)[neighbors[nearest_anchor]],
        doublet[find_nearest_neighbors(scores, np.vstack([anchors, simulated]), 1)[:, 0]],
        (build_indicator_matrix(clusters[landmarks], clusters.max() + 1, 1 / landmark_totals) @ cells).toarray(),
        components,
        landmarks,
        cells,
    )
