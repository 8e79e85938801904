"""A ready CNA matrix as other tools write it."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.io.key_column import choose_key_column
from sctumor.schema.barcodes import count_barcodes, match_barcodes
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name

# CopyKAT's bins have chrom and chrompos. Its genes, which are all that it writes for a mouse, have chromosome_name,
# start_position and end_position.
CHROMOSOME_COLUMNS = ("chrom", "chromosome_name", "chromosome", "chr", "seqnames")
START_COLUMNS = ("chrompos", "start_position", "start")
END_COLUMNS = ("end_position", "end", "stop")


def _format_positions(values: pd.Series) -> pd.Series:
    """Base pairs as plain digits. They are whole numbers, so a mark before three digits is a thousands separator."""
    text = (
        values if values.dtype.kind in "iuf" else values.astype(str).str.replace(r"[.,\s](\d{3})\b", r"\1", regex=True)
    )
    return pd.to_numeric(text, errors="coerce").map("{:.0f}".format)


def _name_regions(bins: pd.DataFrame) -> pd.Index | None:
    """'chromosome:start-end' for each row of `bins`, or None if it has no such columns."""
    columns = {normalize_column_name(str(name)): values for name, values in bins.items()}
    chromosome, start, end = (
        next((columns[name] for name in names if name in columns), None)
        for names in (CHROMOSOME_COLUMNS, START_COLUMNS, END_COLUMNS)
    )
    if chromosome is None or start is None:
        return None
    start, end = _format_positions(start), _format_positions(start if end is None else end)
    return pd.Index(chromosome.astype(str).str.removesuffix(".0") + ":" + start + "-" + end)


def _read_h5ad(path: Path) -> pd.DataFrame:
    adata = anndata.read_h5ad(path)
    if "X_cnv" in adata.obsm:
        values, names, bins = adata.obsm["X_cnv"], None, adata.uns.get("cnv", {}).get("bins", pd.DataFrame())
    else:
        values, names, bins = adata.X, adata.var_names, adata.var
    table = pd.DataFrame(values.toarray() if sparse.issparse(values) else values, adata.obs_names, names)
    regions = _name_regions(bins)
    return table if regions is None else table.set_axis(regions, axis=1)


def _read_text(path: Path, barcodes: pd.Index) -> pd.DataFrame:
    from sctumor.io.numeric_table import read_numeric_table  # only text tables need pyarrow

    table = read_numeric_table(path)
    labels, values = table.labels, table.values.toarray()
    match_counts = count_barcodes(barcodes, [table.columns, *(pd.Index(names) for _, names in labels.items())])
    if match_counts.argmax() > 0:  # cells x bins
        key_index = choose_key_column(labels, match_counts[1:], path.name, allow_row_numbers=True)
        return pd.DataFrame(values, pd.Index(labels.iloc[:, key_index]), table.columns)
    is_position = table.columns.map(normalize_column_name).isin(CHROMOSOME_COLUMNS + START_COLUMNS + END_COLUMNS)
    positions = pd.DataFrame(values[:, is_position], labels.index, table.columns[is_position])
    regions = _name_regions(pd.concat([labels, positions], axis=1))
    return pd.DataFrame(values.T, table.columns, pd.Index(labels.iloc[:, 0]) if regions is None else regions)


def _select_cells(table: pd.DataFrame, barcodes: pd.Index, all_barcodes: pd.Index, file_name: str) -> pd.DataFrame:
    rows = match_barcodes(barcodes.append(all_barcodes), table.index)[: len(barcodes)]
    repeated = table[table.index.duplicated(keep=False) & table.index.isin(table.index[rows[rows >= 0]])]
    if (is_conflict := repeated.groupby(level=0).nunique().gt(1).any(axis=1)).any():
        raise InputError(f"The CNA matrix {file_name} gives barcode {is_conflict.idxmax()} more than one profile.")
    return table.reset_index(drop=True).reindex(rows).set_axis(barcodes)


def read_cna_matrix(path: Path, barcodes: pd.Index, all_barcodes: pd.Index | None = None) -> pd.DataFrame:
    """One row for each of `barcodes`, NaN where the file lacks it. From an h5ad, or from text in either orientation.

    `all_barcodes` includes the filtered cells, so that the row of one is never taken for a similar barcode.
    """
    try:
        table = _read_h5ad(path) if h5py.is_hdf5(path) else _read_text(path, barcodes)
        table = _select_cells(table, barcodes, barcodes if all_barcodes is None else all_barcodes, path.name)
        table = table.dropna(axis=1, how="all").astype(np.float32).replace([np.inf, -np.inf], np.nan)
    except InputError:
        raise
    except (OSError, EOFError, ValueError) as error:
        raise InputError(f"The CNA matrix {path.name} cannot be read as a table of numbers: {error}") from error
    if (cell_count := int(np.isfinite(table.to_numpy()).any(axis=1).sum())) < len(table) / 2:
        raise InputError(
            f"The CNA matrix {path.name} has {cell_count} of the {len(table)} cells that pass QC. Its barcodes must "
            f"be those of the counts, such as {barcodes[0]}."
        )
    return table
