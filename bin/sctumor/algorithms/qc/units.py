"""What a matrix's values are: counts, a linear scale such as TPM, or logarithms."""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.blocks import read_block, replace_values
from sctumor.schema.errors import InputError
from sctumor.schema.types import Floats, Matrix, Sparse

PROBE_VALUES = 200_000
PROBE_CELLS = 250
MAX_LOG_VALUE = 21  # log2 of a million is 20; on any linear scale some gene is far above it
MAX_LOG_PER_10K = 9.3  # ln(10,001)
# In UMI counts this share of a cell's detected genes, or more, is seen once.
SINGLE_MOLECULE_QUANTILE = 0.4


@dataclass(frozen=True)
class Units:
    name: str  # counts, linear, log or scaled
    log_base: float | None = None


def read_leading_rows(matrix: Matrix) -> Sparse:
    """Enough leading rows to judge by; an unfiltered matrix can begin with many empty ones."""
    row_count = PROBE_CELLS
    while (block := read_block(matrix, slice(0, min(row_count, matrix.shape[0])))).nnz < PROBE_VALUES:
        if row_count >= matrix.shape[0]:
            break
        row_count *= 4
    return block


def detect_units(matrix: Matrix) -> Units:
    block = read_leading_rows(matrix)
    values = block.data[np.isfinite(block.data)]
    if (values < 0).any():
        return Units("scaled")
    if (values == np.rint(values)).all():
        return Units("counts")
    if values.max() > MAX_LOG_VALUE:
        return Units("linear")
    # The right base gives back the constant total that each cell was normalized to.
    for base in (np.e, 2.0, 10.0):
        totals = invert_log(block, base).sum(axis=1)
        if totals[totals > 0].std() < 0.01 * totals.max():
            return Units("log", base)
    return Units("log", np.e if values.max() < MAX_LOG_PER_10K else 2.0)


def invert_log(block: Sparse, base: float) -> Sparse:
    return replace_values(block, np.expm1(block.data * np.log(base)))


def check_values(block: Sparse) -> None:
    if block.nnz and not np.isfinite(block.data.max()):
        raise InputError("The matrix has missing or infinite values. Give raw counts, with 0 for undetected genes.")
    if block.nnz and block.data.min() < 0:
        raise InputError(
            "The matrix has negative values, so it was scaled or integrated. Give raw counts, in X, raw or a layer."
        )


def estimate_molecule_units(block: Sparse) -> Floats:
    """For each cell, the value that corresponds to about one molecule.

    It is 1 in UMI counts, undoes any per-cell normalization of them, and brings reads and TPM to a scale on which
    sampling noise is roughly Poisson.
    """
    sizes = np.diff(block.indptr)
    rank = (SINGLE_MOLECULE_QUANTILE * sizes).astype(int)
    unit = np.ones(len(sizes), np.float32)
    ones = replace_values(block, block.data == 1) @ np.ones(block.shape[1], np.float32)
    is_umi = (ones > rank) & (block.data.min(initial=1) >= 1)
    for row in np.flatnonzero((sizes > 0) & ~is_umi):
        unit[row] = np.partition(block.data[block.indptr[row] : block.indptr[row + 1]], rank[row])[rank[row]]
    return unit
