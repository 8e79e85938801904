"""Each clone's expression, from one pass over the counts."""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.blocks import build_indicator_matrix, log_normalize, map_blocks, replace_values
from sctumor.schema.sample import Sample
from sctumor.schema.types import Floats, Ints, Sparse


@dataclass(frozen=True)
class CloneExpression:
    """Sums over each clone's cells. The matrices are clones x genes."""

    cell_counts: Ints
    totals: Floats  # molecules of all genes
    molecules: Floats
    logs: Floats  # of log(1 + CP10k)
    squared_logs: Floats


def sum_clone_expression(sample: Sample, labels: Ints) -> CloneExpression:
    """A cell with a negative label has no clone."""
    clone_count, in_clone = int(labels.max()) + 1, labels >= 0

    def sum_block(block: Sparse, block_rows: slice) -> Floats:
        rows = block_rows.start + np.flatnonzero(in_clone[block_rows])
        cells = block[rows - block_rows.start]
        logs = log_normalize(cells, sample.totals[rows])
        indicator = build_indicator_matrix(labels[rows], clone_count)
        molecules = build_indicator_matrix(labels[rows], clone_count, sample.to_molecules[rows]) @ cells
        sums = (molecules, indicator @ logs, indicator @ replace_values(logs, logs.data**2))
        return np.array([matrix.toarray() for matrix in sums])

    sums = sum(map_blocks(sum_block, sample.counts, "Summing clones"), np.zeros((3, clone_count, len(sample.genes))))
    totals = np.bincount(labels[in_clone], (sample.totals * sample.to_molecules)[in_clone])
    return CloneExpression(np.bincount(labels[in_clone]), totals, *sums)
