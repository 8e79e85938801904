"""From an input's matrix to linear values of one organism's genes, under their current symbols."""

from collections.abc import Iterator
from dataclasses import dataclass

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.blocks import build_indicator_matrix, map_blocks, stack_blocks, sum_columns
from sctumor.algorithms.qc.genes import map_genes
from sctumor.algorithms.qc.units import check_values, detect_units, estimate_molecule_units, invert_log
from sctumor.algorithms.qc.xenograft import find_mouse_genes
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.io.h5ad import write_counts
from sctumor.schema import keys
from sctumor.schema.types import Bools, Floats, Matrix, Sparse


@dataclass(frozen=True)
class BarcodeMetrics:
    table: pd.DataFrame  # `keys.QC_METRICS`, unrounded
    nuclear_counts: Floats
    is_integer: bool


@dataclass(frozen=True)
class CleanCounts:
    matrix: Matrix
    genes: pd.DataFrame
    molecule_units: Floats


class CountsCleaner:
    def __init__(self, raw: RawCounts, organism: str | None) -> None:
        self.raw, self.host = raw, "human" if organism == "mouse" else "mouse"
        # In a xenograft, the other genome's genes are dropped.
        is_mouse = find_mouse_genes(raw.gene_names, raw.gene_ids)
        self.is_host_gene = (~is_mouse if organism == "mouse" else is_mouse) & raw.is_gene & is_mouse.any()
        used = raw.is_gene & ~self.is_host_gene
        self.gene_map = map_genes(raw.gene_names[used], None if raw.gene_ids is None else raw.gene_ids[used], organism)
        self.units = detect_units(raw.matrix)
        self.is_mitochondrial = (self.gene_map.genes["chromosome"] == "chrM").to_numpy()
        column, gene_count = np.full(len(used), -1), len(self.gene_map.genes)
        column[used] = self.gene_map.column
        self._merge = None if gene_count == len(column) else build_indicator_matrix(column, gene_count).T.tocsr()

    def find_host_cells(self) -> dict[str, Bools]:
        """In a xenograft, a reason for filtering and the barcodes with most of their counts in the host's genes."""
        if not self.is_host_gene.any():
            return {}
        votes = (2 * self.is_host_gene - self.raw.is_gene.astype(int)).astype(np.float32)
        return {
            f"{self.host} cell": stack_blocks(lambda block, _: block @ votes, self.raw.matrix, "Sorting species") > 0
        }

    def _clean_block(self, block: Sparse) -> Sparse:
        check_values(block)
        if self.units.log_base is not None:
            block = invert_log(block, self.units.log_base)
        if self._merge is not None:
            block = block @ self._merge
        if not block.data.all():
            block = block.copy()
            block.eliminate_zeros()
        return block

    def measure_barcodes(self) -> BarcodeMetrics:
        masks = np.column_stack([~self.is_mitochondrial, self.is_mitochondrial]).astype(np.float32).T.copy()

        def measure_block(block: Sparse, _: slice) -> Floats:
            block = self._clean_block(block)
            is_integer = np.full(block.shape[0], (block.data == np.rint(block.data)).all())
            return np.column_stack([block @ masks[0], block @ masks[1], np.diff(block.indptr), is_integer])

        nuclear, mito, gene_count, is_integer = stack_blocks(measure_block, self.raw.matrix, "Measuring barcodes").T
        columns = {
            keys.TOTAL_COUNTS: nuclear + mito,
            keys.GENE_COUNT: gene_count.astype(np.int32),
            keys.MITO_PERCENT: 100 * mito / np.maximum(nuclear + mito, 1e-9),
        }
        table = pd.DataFrame(columns, index=self.raw.annotations.index.astype(str).rename(None))
        return BarcodeMetrics(table, nuclear, bool(is_integer.all()))

    def select_cells(self, passed: Bools, dtype: type, file: h5py.File | None) -> CleanCounts:
        """The counts of the `passed` barcodes: streamed into `file` as `dtype`, or else in memory."""
        genes = self.gene_map.genes
        molecule_units, cell_counts = [], np.zeros(len(genes), np.int64)

        def select_rows(block: Sparse, rows: slice) -> tuple[Sparse, Floats, Floats]:
            block = self._clean_block(block if passed[rows].all() else block[np.flatnonzero(passed[rows])])
            return block, estimate_molecule_units(block), sum_columns(block, block.data > 0).astype(np.int64)

        def iterate_blocks() -> Iterator[Sparse]:
            for block, units, detections in map_blocks(select_rows, self.raw.matrix, "Filtering"):
                molecule_units.append(units)
                cell_counts[:] += detections
                yield block

        blocks = iterate_blocks()
        matrix = sparse.vstack(list(blocks), "csr") if file is None else write_counts(file, blocks, len(genes), dtype)
        return CleanCounts(matrix, genes.assign(n_cells=cell_counts), np.concatenate(molecule_units))
