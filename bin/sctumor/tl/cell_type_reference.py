"""Cell type profiles from a user's labeled cells."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.blocks import build_indicator_matrix, sample_stratified_rows, scale_rows
from sctumor.algorithms.cell_types.markers import select_markers
from sctumor.io.annotations import read_cell_groups
from sctumor.io.counts import open_counts
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.pp.cleaning import CountsCleaner
from sctumor.pp.in_place import convert_input
from sctumor.reference.cell_states import get_comparable_symbols
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.cell_types import MALIGNANT, UNASSIGNED, CellTypeProfiles
from sctumor.schema.errors import InputError
from sctumor.schema.labels import UNLABELLED, normalize_label
from sctumor.schema.options import Options

MAX_LABELS, MIN_GENES = 500, 100
MAX_CELLS = 20_000  # drawn evenly from the labels


def _average_by_label(raw: RawCounts, name: str, metadata: Path | None, options: Options) -> CellTypeProfiles:
    labels = read_cell_groups(raw.annotations, metadata, options.cell_type_labels)
    # Only the call makes a cell malignant.
    ignored = [label for label in labels.unique() if normalize_label(label) in (*UNLABELLED, MALIGNANT, UNASSIGNED)]
    cleaner = CountsCleaner(raw, None)
    totals = cleaner.measure_barcodes().nuclear_counts
    usable_rows = np.flatnonzero(~labels.isin(ignored) & (totals > 0))
    codes, types = pd.factorize(labels.iloc[usable_rows], sort=True)
    if not 2 <= len(types) <= MAX_LABELS:
        raise InputError(
            f"Its column '{options.cell_type_labels}' has {len(types):,} usable label(s); 2 to {MAX_LABELS} are "
            "needed. Set cell_type_labels to the column with the cell types."
        )
    selected = sample_stratified_rows(codes, MAX_CELLS, np.random.default_rng(options.seed))
    rows, codes = usable_rows[selected], codes[selected]
    counts = cleaner.select_cells(np.isin(np.arange(len(totals)), rows), np.float32, None)
    symbols = get_comparable_symbols(counts.genes)
    is_kept = ~symbols.duplicated() & ~cleaner.is_mitochondrial
    if is_kept.sum() < MIN_GENES:
        raise InputError(f"It has {is_kept.sum()} known genes; at least {MIN_GENES} are needed.")
    cells, symbols = scale_rows(counts.matrix, 1e4 / totals[rows])[:, is_kept], symbols[is_kept]
    average = build_indicator_matrix(codes, len(types), 1 / np.bincount(codes)[codes])
    markers = select_markers((average @ cells.log1p()).toarray())
    levels = pd.DataFrame((average @ cells).toarray().T, symbols, types)
    return CellTypeProfiles(levels, name, tuple(symbols[markers]))


@limit_blas_threads()
def build_cell_type_profiles(
    reference: AnnData | Path | None, metadata: Path | None, options: Options
) -> CellTypeProfiles | None:
    """The mean of each label of `options.cell_type_labels`, a column of `reference` or of `metadata`."""
    if reference is None:
        if metadata is not None or options.cell_type_labels != Options.cell_type_labels:
            raise InputError("cell_type_labels and cell_type_metadata need a cell_type_reference.")
        return None
    try:
        with open_counts(reference) if isinstance(reference, Path) else nullcontext(convert_input(reference)) as raw:
            name = reference.name if isinstance(reference, Path) else "an AnnData"
            return _average_by_label(raw, name, metadata, options)
    except InputError as error:
        raise InputError(f"The cell type reference cannot be used. {error}") from error
