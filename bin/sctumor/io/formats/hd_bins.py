"""Visium HD: summing a run's bins into larger squares, and going back from the squares to the bins."""

import re
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.blocks import map_blocks
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.schema.errors import InputError
from sctumor.schema.types import Ints, Sparse

BIN_DIRECTORY = re.compile(r"square_(\d+)um")
BIN_BARCODE = re.compile(r"s_(\d+)um_")
LOUPE_MICRONS = 8  # the bins of the run's main .cloupe file
BLOCKS_PER_SUM = 200  # so that the unsummed values are never all in memory


def choose_bin_directory(directory: Path, bin_microns: int) -> Path | None:
    """Of the bin sizes from which squares of `bin_microns` can be made, Loupe's or else the largest."""
    sizes = {int(matches[1]): path for path in directory.iterdir() if (matches := BIN_DIRECTORY.fullmatch(path.name))}
    if not sizes:
        return None
    divisors = [size for size in sizes if bin_microns % size == 0]
    return sizes[LOUPE_MICRONS if LOUPE_MICRONS in divisors else max(divisors, default=min(sizes))]


def parse_bin_microns(barcodes: pd.Index) -> int | None:
    match = BIN_BARCODE.match(str(barcodes[0]))
    return None if match is None else int(match[1])


def _format_barcodes(microns: int, rows: Ints, columns: Ints) -> pd.Index:
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return pd.Index([f"s_{microns:03d}um_{row:05d}_{column:05d}-1" for row, column in pairs])


def merge_bins(
    raw: RawCounts, positions: pd.DataFrame, source_microns: int, bin_microns: int
) -> tuple[RawCounts, pd.DataFrame, Ints]:
    """The squares' counts and positions, and `Slide.source_bins`. Bins outside the tissue are left out.

    The squares are named as Space Ranger names its own.
    """
    if bin_microns % source_microns:
        raise InputError(f"The slide has bins of {source_microns} micrometers; bin_microns must be a multiple of that.")
    in_tissue = (positions["in_tissue"] == 1).to_numpy()
    bins = positions.loc[in_tissue, ["array_row", "array_col"]].to_numpy(np.int32)
    codes, inverse = np.unique(bins // (bin_microns // source_microns) @ [100_000, 1], return_inverse=True)
    square = np.full(len(positions), -1, np.int32)
    square[in_tissue] = inverse

    def relabel_block(block: Sparse, rows: slice) -> tuple[Ints, ...]:
        kept = block[np.flatnonzero(in_tissue[rows])].tocoo()
        return kept.data, square[rows][in_tissue[rows]][kept.row], kept.col

    matrix = sparse.csr_array((len(codes), raw.matrix.shape[1]), dtype=np.float32)
    for parts in batched(map_blocks(relabel_block, raw.matrix, "Binning"), BLOCKS_PER_SUM, strict=False):
        values, row, column = map(np.concatenate, zip(*parts, strict=True))
        matrix += sparse.csr_array((values, (row, column)), matrix.shape)
    annotations = pd.DataFrame(index=_format_barcodes(bin_microns, *np.divmod(codes, 100_000)))
    return (
        replace(raw, matrix=matrix, annotations=annotations),
        positions[in_tissue].groupby(inverse).mean(),
        np.insert(bins, 0, source_microns, axis=1),
    )


def expand_to_source_bins(table: pd.DataFrame, source_bins: Ints) -> pd.DataFrame:
    """A table by square as one by the run's own barcodes. It is unchanged if the squares were renamed."""
    if table.empty or not table.index.is_unique or (bin_microns := parse_bin_microns(table.index)) is None:
        return table
    source_microns, rows, columns = int(source_bins[0, 0]), source_bins[:, 1], source_bins[:, 2]
    factor = bin_microns // source_microns
    indices = table.index.get_indexer(_format_barcodes(bin_microns, rows // factor, columns // factor))
    is_kept = indices >= 0
    if not is_kept.any():
        return table
    return table.iloc[indices[is_kept]].set_axis(_format_barcodes(source_microns, rows[is_kept], columns[is_kept]))
