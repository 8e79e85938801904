"""Building the AnnData of malignant cells: of one sample, of a cohort, and of a subsample of each group.

Each function streams the counts into `file`, or keeps them in memory if it is None.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy import sparse

from sctumor.algorithms.survival.cells import (
    find_malignant_rows,
    find_shared_genes,
    index_human_genes,
    iterate_remapped_blocks,
    sample_group_rows,
)
from sctumor.io.annotations import read_cell_groups
from sctumor.io.h5ad import concatenate_tables, create_anndata, write_counts
from sctumor.schema import keys
from sctumor.schema.constants import get_h5ad_name
from sctumor.schema.errors import InputError
from sctumor.schema.labels import UNLABELLED, normalize_column_name
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import add_columns, get_user_columns, update_state
from sctumor.schema.survival import GroupRecord
from sctumor.schema.survival_data import MalignantCells
from sctumor.schema.types import Sparse
from sctumor.tl.sample_sources import DUPLICATE_NAME_HINT, check_unique_names

MIN_CELLS, MIN_GENES = 20, 500
MARKER_FILE_PATTERN = r"(?i)\.gmt(\.txt|\.gz)?$"  # main.nf has it too

# A cohort may have more samples than a process may have open files, so each is opened only while it is read.
type CellsOpener = Callable[[], AbstractContextManager[MalignantCells]]


def is_subpopulation_grouping(groups: str) -> bool:
    return normalize_column_name(groups) == keys.SUBPOPULATION


def is_marker_grouping(groups: str) -> bool:
    return re.search(MARKER_FILE_PATTERN, groups) is not None


def label_groups(source: SampleResults | MalignantCells, groups: str, metadata: Path | None = None) -> pd.Series:
    """Each cell's group under the option survival_groups, or "" for none."""
    cells = source.cells
    if is_marker_grouping(groups):  # `add_marker_groups` needs the cells of all samples
        return pd.Series("", cells.index)
    if is_subpopulation_grouping(groups):
        labels = cells.get(keys.SUBPOPULATION, pd.Series("", cells.index))
        return labels.astype(str).where(labels.notna(), "")
    if normalize_column_name(groups) == keys.CLONE:
        sample = source.summary.sample if isinstance(source, SampleResults) else cells[keys.SAMPLE].astype(str)
        return (sample + " " + cells[keys.CLONE].astype(str)).where(cells[keys.CLONE].notna(), "")
    labels = read_cell_groups(SampleResults(source.adata).annotations, metadata, groups)
    return labels.mask(labels.str.casefold().isin(UNLABELLED), "")


def _create_cells(
    blocks: Iterable[Sparse],
    cells: pd.DataFrame,
    annotations: pd.DataFrame,
    genes: pd.Index,
    record: GroupRecord,
    file: h5py.File | None,
) -> MalignantCells:
    """`cells` has sctumor's obs columns, and `annotations` the user's and the index."""
    row_sums = []

    def record_row_sums(block: Sparse) -> Sparse:
        row_sums.append(block @ np.ones(len(genes)))
        return block

    blocks = map(record_row_sums, blocks)
    if file is None:
        counts = sparse.csr_matrix(sparse.vstack(list(blocks), "csr"))
        counts.sort_indices()
    else:
        counts = write_counts(file, blocks, len(genes), np.float32)
    adata = create_anndata(counts, annotations, pd.DataFrame(index=genes))
    add_columns(adata, cells.assign(**{keys.ROW_SUM: np.concatenate(row_sums)}))
    update_state(adata, {keys.MALIGNANT_CELLS: record.to_json()})
    return MalignantCells(adata)


def find_exclusion_reason(results: SampleResults) -> str | None:
    """Why a sample contributes no cell, or None."""
    if results.summary.assay == "spatial":
        return "It is a slide, whose spots are mixtures."
    return None if len(find_malignant_rows(results.cells)) else "It has no malignant cells."


def _extract_cells(
    results: SampleResults,
    name: str,
    cells: pd.DataFrame,
    annotations: pd.DataFrame,
    groups: str,
    file: h5py.File | None,
) -> MalignantCells:
    rows, (columns, genes) = find_malignant_rows(results.cells), index_human_genes(results.genes)
    cells = cells.iloc[rows].copy()
    cells.insert(0, keys.SAMPLE, pd.Categorical([name] * len(rows)))
    cells.insert(1, keys.BARCODE, cells.index)
    blocks = iterate_remapped_blocks(results.counts, columns, len(genes), rows)
    return _create_cells(blocks, cells, annotations.iloc[rows], genes, GroupRecord(groups), file)


def extract_annotated_cells(results: SampleResults, name: str) -> MalignantCells:
    """A sample's malignant cells in memory, with every obs column that could later define groups."""
    cells = results.cells.filter([*keys.CELL_COLUMNS, keys.SUBPOPULATION])
    return _extract_cells(results, name, cells, get_user_columns(results.adata), keys.SUBPOPULATION, None)


def extract_grouped_cells(
    results: SampleResults, groups: str, metadata: Path | None, file: h5py.File
) -> MalignantCells:
    """A sample's malignant cells, with their group under `groups` as the only annotation."""
    labels = pd.Categorical(label_groups(results, groups, metadata))
    cells = results.cells[[keys.TOTAL_COUNTS]].assign(**{keys.SURVIVAL_GROUP: labels})
    return _extract_cells(results, results.summary.sample, cells, cells[[]], groups, file)


def combine_samples(openers: Sequence[CellsOpener], file: h5py.File | None) -> MalignantCells:
    """The samples' cells on the genes that nearly all have. The order of `openers` has no effect."""
    parts = []
    for open_cells in openers:
        with open_cells() as part:
            parts.append((str(part.cells[keys.SAMPLE].iloc[0]), open_cells, part))
    check_unique_names((name for name, _, _ in parts), DUPLICATE_NAME_HINT)
    parts.sort(key=lambda entry: get_h5ad_name(entry[0]))
    samples = [part for _, _, part in parts]
    if (cell_count := sum(part.adata.n_obs for part in samples)) < MIN_CELLS:
        raise InputError(f"The cohort has {cell_count} malignant cells to embed, and {MIN_CELLS} are needed.")
    if len(groupings := {normalize_column_name(part.record.groups) for part in samples}) > 1:
        raise InputError(f"The samples were extracted with different survival_groups: {', '.join(sorted(groupings))}.")
    if len(genes := find_shared_genes([part.genes for part in samples])) < MIN_GENES:
        raise InputError(f"The samples have only {len(genes)} genes in common, and {MIN_GENES} are needed.")

    def iterate_blocks() -> Iterator[Sparse]:
        for _, open_cells, _ in parts:
            with open_cells() as part:
                yield from iterate_remapped_blocks(part.counts, genes.get_indexer(part.genes), len(genes))

    cells = concatenate_tables([part.cells.drop(columns=keys.SUBPOPULATION, errors="ignore") for part in samples])
    annotations = concatenate_tables([get_user_columns(part.adata) for part in samples])
    annotations.index = pd.Index(cells[keys.SAMPLE].astype(str) + "_" + cells[keys.BARCODE].astype(str), dtype=object)
    return _create_cells(iterate_blocks(), cells, annotations, genes, samples[0].record, file)


def subsample_groups(
    cells: MalignantCells, labels: pd.Series, record: GroupRecord, seed: int, file: h5py.File | None
) -> MalignantCells:
    """A bounded sample of each group, which is all that the algebra needs. The label "" is no group."""
    labels = labels.astype(str).fillna("")
    rows, genes = sample_group_rows(labels, seed), cells.genes
    sizes = {str(name): int(size) for name, size in labels.value_counts().items() if name}
    table = cells.cells[[keys.SAMPLE, keys.BARCODE, keys.TOTAL_COUNTS]].assign(**{keys.SURVIVAL_GROUP: labels.array})
    table = table.iloc[rows]
    blocks = iterate_remapped_blocks(cells.counts, np.arange(len(genes)), len(genes), rows)
    subsample = _create_cells(blocks, table, table[[]], genes, replace(record, sizes=sizes), file)
    if not np.allclose(subsample.cells[keys.ROW_SUM], cells.cells[keys.ROW_SUM].iloc[rows], rtol=1e-5):
        raise InputError(
            "adata.X no longer has the counts and genes that find_subpopulations returned. Normalize or filter a copy."
        )
    return subsample
