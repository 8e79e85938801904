"""A cell type for each cell, from a mixture of reference profiles that is adapted to the sample.

The mixture is fitted by EM on a bounded subset. Each expression cluster has its own mixing proportions, so a shallow
cell borrows strength from its cluster, while a cell with clear markers can differ from it.
"""

import logging

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import (
    build_indicator_matrix,
    sample_stratified_rows,
    scale_rows,
    stack_blocks,
    take_rows,
)
from sctumor.algorithms.cell_types.likelihood import MAX_DEPTH, CountModel, bin_counts
from sctumor.algorithms.qc.units import estimate_molecule_units
from sctumor.schema.cell_types import UNASSIGNED, CellTypeProfiles, list_ancestors
from sctumor.schema.types import Bools, Floats, Ints, Matrix, Sparse

MIN_MARKERS = 20
FITTED_CELLS = 1500
BACKGROUND_FRACTION = 2e-6  # of a cell's molecules, for a gene that is off
AMBIENT_FRACTION = 0.01  # of a cell's molecules are from the sample's mean profile
TEMPERATURE = 2.0  # genes are not independent, so log likelihoods are divided by this
ADAPTATION_ROUNDS, PROPORTION_ROUNDS = 2, 5
PRIOR_MOLECULES = 10.0  # a level moves only where its cells have more evidence than this
ADAPTATION = 0.5  # of the way to the sample's log level: a profile that moved freely could become another type
PRIOR_CELLS = 1.0  # in each cluster, spread over all profiles
MIN_PROBABILITY = 0.6  # of a label; below it, the cell gets a coarser one

logger = logging.getLogger(__name__)


def _compute_likelihoods(model: CountModel, indicators: Sparse, depth_bins: Ints) -> Floats:
    """Cells x profiles, tempered, and relative to each cell's highest."""
    logs = model.compute_log_likelihoods(indicators, depth_bins) / TEMPERATURE
    return np.exp((logs - logs.max(axis=1, keepdims=True)).clip(min=-30))  # subnormal floats are slow


def _compute_posteriors(likelihoods: Floats, priors: Floats) -> Floats:
    joint = likelihoods * priors
    return joint / joint.sum(axis=1, keepdims=True)


def _fit_mixture(
    cells: Sparse, depths: Floats, clusters: Ints, cluster_count: int, reference: Floats
) -> tuple[CountModel, Floats]:
    """The adapted profiles, and the proportions: clusters x profiles. A cell of cluster -1 adds only ambient RNA."""
    ambient = cells.sum(axis=0)[:, None] / depths.sum()
    fractions = reference = reference + AMBIENT_FRACTION * ambient + BACKGROUND_FRACTION
    cells, depths, clusters = (values[clusters >= 0] for values in (cells, depths, clusters))
    binned, indicator = bin_counts(cells, depths), build_indicator_matrix(clusters, cluster_count)
    for _ in range(ADAPTATION_ROUNDS + 1):
        model, proportions = CountModel(fractions), np.ones((cluster_count, reference.shape[1]), np.float32)
        likelihoods = _compute_likelihoods(model, *binned)
        for _ in range(PROPORTION_ROUNDS):
            posteriors = _compute_posteriors(likelihoods, proportions[clusters])
            proportions = indicator @ posteriors + PRIOR_CELLS / reference.shape[1]
        observed, expected = cells.T @ posteriors, reference * (depths @ posteriors)
        fractions = reference * ((observed + PRIOR_MOLECULES) / (expected + PRIOR_MOLECULES)) ** ADAPTATION
    return model, proportions


def _build_label_matrix(profiles: CellTypeProfiles) -> pd.DataFrame:
    """Profiles x labels: 1 where the label includes the profile. A label comes before any that includes it."""
    paths = [list_ancestors(name) if profiles.name is None else [name] for name in profiles.levels.columns]
    depths = {label: len(path) - index for path in paths for index, label in enumerate(path)}
    labels = sorted(depths, key=lambda label: -depths[label])
    return pd.DataFrame([[label in path for label in labels] for path in paths], columns=labels, dtype=np.float32)


def classify_cells(
    counts: Matrix, symbols: pd.Index, clusters: Ints, is_malignant: Bools, profiles: CellTypeProfiles, seed: int
) -> pd.Categorical:
    """The most specific label that each cell's counts support, or UNASSIGNED. Malignant cells adapt no profile."""
    rows = np.where(symbols.duplicated(), -1, profiles.levels.index.get_indexer(symbols))
    is_shared = (rows >= 0).astype(np.float32)
    markers = np.flatnonzero((rows >= 0) & symbols.isin(profiles.markers))
    if len(markers) < MIN_MARKERS:
        logger.warning("The sample has %d of the reference's marker genes; %d are needed.", len(markers), MIN_MARKERS)
        return pd.Categorical([UNASSIGNED] * len(clusters))
    markers, levels = markers[np.argsort(rows[markers])], profiles.levels.to_numpy()  # the same in any gene order
    fractions = levels[rows[markers]] / levels[np.sort(rows[rows >= 0])].sum(axis=0).clip(min=1e-9)
    # A last profile without any marker takes the cells that express none.
    fractions = np.column_stack([fractions, fractions.min(axis=1)])

    def select_markers(block: Sparse) -> tuple[Sparse, Floats]:
        """The markers' molecules, and each cell's total over the shared genes; scaled down to MAX_DEPTH."""
        totals = block @ is_shared
        factors = 1 / np.maximum(estimate_molecule_units(block), totals / MAX_DEPTH)
        return scale_rows(block[:, markers], factors), (totals * factors).clip(min=1)

    fitted_rows = sample_stratified_rows(clusters, FITTED_CELLS, np.random.default_rng(seed))
    fitted_clusters = np.where(is_malignant, -1, clusters)[fitted_rows]
    cells, depths = select_markers(take_rows(counts, fitted_rows))
    model, proportions = _fit_mixture(cells, depths, fitted_clusters, clusters.max() + 1, fractions)
    label_matrix = _build_label_matrix(profiles)
    membership = label_matrix.to_numpy()

    def classify_block(block: Sparse, block_rows: slice) -> Ints:
        likelihoods = _compute_likelihoods(model, *bin_counts(*select_markers(block)))
        posteriors = _compute_posteriors(likelihoods, proportions[clusters[block_rows]])
        is_supported = posteriors[:, :-1] @ membership >= MIN_PROBABILITY
        return np.where(is_supported.any(axis=1), is_supported.argmax(axis=1), membership.shape[1])

    codes = stack_blocks(classify_block, counts, "Typing cells")
    return pd.Categorical.from_codes(codes, pd.Index([*label_matrix.columns, UNASSIGNED]))
