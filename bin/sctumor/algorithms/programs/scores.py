"""A gene set's score in each cell: its mean log expression, less that of control genes (Tirosh et al. 2016).

scanpy's `score_genes` samples the controls and needs the matrix in memory. With fixed controls a score is one
product with a vector of weights, so all sets are scored in one streamed pass.
"""

from collections.abc import Sequence

import numpy as np

from sctumor.algorithms.blocks import log_normalize, stack_blocks
from sctumor.schema.types import Bools, Floats, Ints, Matrix, Sparse

CONTROLS_PER_GENE = 100
MIN_MEASURED_FRACTION = 0.5  # of a set's genes


def compute_control_weights(members: Bools, mean_expression: Floats) -> Floats:
    """For each gene, how many members have it among the non-members that are nearest in rank of expression."""
    others = np.flatnonzero(~members)
    others = others[np.argsort(mean_expression[others], kind="stable")]
    centers = np.searchsorted(mean_expression[others], mean_expression[members])
    weights = np.zeros(len(members), np.float32)
    for start in (centers - CONTROLS_PER_GENE // 2).clip(0, max(len(others) - CONTROLS_PER_GENE, 0)):
        weights[others[start : start + CONTROLS_PER_GENE]] += 1
    return weights


def score_gene_sets(
    counts: Matrix, totals: Floats, sets: Sequence[Bools], mean_expression: Floats, measured: Bools, samples: Ints
) -> Floats:
    """Cells x sets. `measured` is genes x samples, and `samples` has each cell's column in it.

    Only a sample's measured genes count. Where it lacks most of a set, the score is NaN.
    """
    weights = np.column_stack([*sets, *(compute_control_weights(members, mean_expression) for members in sets)])
    weight_sums = measured.T @ weights
    weight_sums[weight_sums < MIN_MEASURED_FRACTION * weights.sum(axis=0)] = np.nan

    def score_block(block: Sparse, rows: slice) -> Floats:
        means = log_normalize(block, totals[rows]) @ weights / weight_sums[samples[rows]]
        return means[:, : len(sets)] - means[:, len(sets) :]

    return stack_blocks(score_block, counts, "Scoring gene sets")
