"""Passes over a cells x genes matrix, a block of cells at a time.

The matrix may be in memory or in an open HDF5 file, so no step needs all the counts in memory.
"""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.runtime.threads import map_in_threads, track_progress
from sctumor.schema.types import Floats, Ints, Matrix, Sparse

BLOCK_CELLS = 500


def split_row_blocks(row_count: int) -> list[slice]:
    return [slice(start, min(start + BLOCK_CELLS, row_count)) for start in range(0, row_count, BLOCK_CELLS)]


def read_block(matrix: Matrix, rows: slice) -> Sparse:
    values = matrix[rows]
    block = sparse.csr_array(values if sparse.issparse(values) else np.asarray(values, np.float32))
    return replace_values(block, block.data)


def map_blocks[T](function: Callable[[Sparse, slice], T], matrix: Matrix, label: str) -> Iterable[T]:
    """Yield `work(block, its rows)` in row order, with only a few blocks in memory at once."""

    def process_block(rows: slice) -> T:
        return function(read_block(matrix, rows), rows)

    blocks = split_row_blocks(matrix.shape[0])
    return track_progress(map_in_threads(process_block, blocks), label, len(blocks))


def _stack_parts(parts: Iterable[Floats], row_count: int) -> Floats:
    result = np.empty(0, np.float32)
    for index, part in enumerate(parts):
        if index == 0:
            result = np.empty((row_count, *part.shape[1:]), part.dtype)
        result[index * BLOCK_CELLS : index * BLOCK_CELLS + len(part)] = part
    return result


def stack_blocks(function: Callable[[Sparse, slice], Floats], matrix: Matrix, label: str) -> Floats:
    """One row of results for each cell."""
    return _stack_parts(map_blocks(function, matrix, label), matrix.shape[0])


def stack_slices(function: Callable[[slice], Floats], row_count: int) -> Floats:
    """The same for dense arrays: `work(rows)` for each block of n rows, so that temporaries stay small."""
    return _stack_parts(map_in_threads(function, split_row_blocks(row_count)), row_count)


def take_rows(matrix: Matrix, rows: Ints) -> Sparse:
    """The given rows, which must be in ascending order. Only their blocks are read."""

    def select_rows(span: slice) -> Sparse:
        return read_block(matrix, span)[rows[(rows >= span.start) & (rows < span.stop)] - span.start]

    spans = split_row_blocks(matrix.shape[0])
    spans = [spans[index] for index in np.unique(rows // BLOCK_CELLS)] or spans[:1]
    parts = track_progress(map_in_threads(select_rows, spans), "Sampling cells", len(spans))
    return sparse.vstack(list(parts), format="csr")


def sample_rows(row_count: int, max_count: int, seed: int | np.random.Generator) -> Ints:
    """Up to `max_count` of n rows, in ascending order."""
    return np.sort(np.random.default_rng(seed).permutation(row_count)[:max_count])


def sample_stratified_rows(group: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Up to `size` rows, drawn from the groups round-robin, so that a rare population keeps all its cells."""
    order = rng.permutation(len(group))
    rank_in_group = pd.Series(order).groupby(group[order]).cumcount().to_numpy()
    selected = order[rank_in_group.argsort(kind="stable")[:size]]
    return np.sort(selected)


def build_indicator_matrix(groups: Ints, group_count: int, weights: Floats | None = None) -> Sparse:
    """A groups x items matrix that sums items by group. Items of a negative group are left out."""
    items = np.flatnonzero(groups >= 0).astype(np.int32)
    values = np.ones(len(items), np.float32) if weights is None else weights[items].astype(np.float32)
    return sparse.csr_array((values, (groups[items].astype(np.int32), items)), shape=(group_count, len(groups)))


def sum_by_group(matrix: Matrix, groups: Ints, group_count: int, weights: Floats | None = None) -> Floats:
    """Pseudo-bulk: groups x genes. Cells of a negative group are left out."""

    def sum_block(block: Sparse, rows: slice) -> tuple[Ints, Floats]:
        present = np.unique(groups[rows][groups[rows] >= 0])  # a cohort has thousands of groups, and a block few
        indicator = build_indicator_matrix(groups[rows], group_count, None if weights is None else weights[rows])
        return present, (indicator[present] @ block).toarray()

    sums = np.zeros((group_count, matrix.shape[1]))
    for present, block_sums in map_blocks(sum_block, matrix, "Summing cells"):
        sums[present] += block_sums
    return sums


def replace_values(block: Sparse, values: Floats) -> Sparse:
    """The block's pattern with other values. Unlike SciPy's own operations, it never sorts the indices."""
    return sparse.csr_array((values.astype(np.float32, copy=False), block.indices, block.indptr), shape=block.shape)


def sum_columns(block: Sparse, values: Floats) -> Floats:
    return np.ones(block.shape[0], np.float32) @ replace_values(block, values)


def scale_rows(block: Sparse, factors: Floats) -> Sparse:
    """A copy with each row multiplied by its factor."""
    return replace_values(block, block.data * np.repeat(factors.astype(np.float32), np.diff(block.indptr)))


def log_normalize(block: Sparse, totals: Floats, target: float = 1e4) -> Sparse:
    """log(1 + counts per `target`), given each cell's total over all genes."""
    scaled = scale_rows(block, target / np.maximum(totals, 1e-9))
    np.log1p(scaled.data, out=scaled.data)
    return scaled
