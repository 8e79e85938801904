"""h5ad files whose counts are written and read one block of cells at a time."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import anndata.abc
import anndata.io
import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.schema import keys
from sctumor.schema.disk_matrix import DiskMatrix
from sctumor.schema.types import Sparse

COUNTS_KEY = "X"


class CountsWriter:
    """Appends blocks of rows to an h5ad's X."""

    def __init__(self, file: h5py.File, gene_count: int, dtype: type) -> None:
        self.group, self.gene_count = file.create_group(COUNTS_KEY), gene_count
        self.stored = {
            name: self.group.create_dataset(name, (0,), kind, maxshape=(None,), chunks=(1 << 16,))
            for name, kind in {"data": dtype, "indices": np.int32}.items()
        }
        self.row_sizes, self.filled = [np.zeros(1, np.int64)], 0

    def append(self, block: Sparse) -> None:
        for name, stored in self.stored.items():
            stored.resize((self.filled + block.nnz,))
            stored[self.filled :] = getattr(block, name).astype(stored.dtype, copy=False)
        self.filled += block.nnz
        self.row_sizes.append(np.diff(block.indptr))

    def close(self) -> DiskMatrix:
        indptr = np.concatenate(self.row_sizes).cumsum()
        self.group["indptr"] = indptr.astype(np.int32 if self.filled < 2**31 else np.int64)
        shape = (len(indptr) - 1, self.gene_count)
        self.group.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": shape})
        return DiskMatrix(self.group, shape)


def write_counts(file: h5py.File, blocks: Iterable[Sparse], gene_count: int, dtype: type) -> DiskMatrix:
    writer = CountsWriter(file, gene_count, dtype)
    for block in blocks:
        writer.append(block)
    return writer.close()


def finish_h5ad(file: h5py.File, slots: dict[str, Any]) -> None:
    """Make a file that holds X an h5ad, with obs, var and the rest."""
    for name, value in slots.items():
        anndata.io.write_elem(file, name, value)
    file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})


def make_storable(table: pd.DataFrame) -> pd.DataFrame:
    """A table with its text as plain strings, which every version of anndata reads, and names that HDF5 allows.

    A column whose name is taken or reserved gets the prefix input_.
    """

    def convert_column(values: pd.Series) -> pd.Series:
        if isinstance(values.dtype, pd.CategoricalDtype):
            if values.cat.categories.dtype.kind == "O":
                return values.cat.rename_categories(pd.Index(values.cat.categories.astype(str), dtype=object))
            return values
        if values.dtype.kind in "OMm":
            return values.astype(object).where(values.notna(), "").astype(str).astype(object)
        return values

    columns: dict[str, pd.Series] = {}
    for original_name, values in table.reset_index(drop=True).items():
        name = str(original_name).replace("/", "_")
        while name in columns or name in ("", ".", "_index"):
            name = f"input_{name}"
        columns[name] = convert_column(values)
    plain = pd.DataFrame(columns, range(len(table)))
    return plain.set_axis(pd.Index(table.index.astype(str), dtype=object).rename(None))


def concatenate_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A column that some tables lack becomes text, so that its integers do not become floats."""
    shared = set.intersection(*(set(table.columns) for table in tables))
    tables = [table.astype({name: object for name in table if name not in shared}) for table in tables]
    combined = make_storable(pd.concat(tables, ignore_index=True))
    for name in combined.columns.drop(keys.BARCODE, errors="ignore"):
        if combined[name].dtype.kind == "O":
            combined[name] = combined[name].mask(combined[name] == "").astype("category")
    return combined


def create_anndata(counts: Any, obs: pd.DataFrame, var: pd.DataFrame | None, **slots: Any) -> AnnData:
    """A `DiskMatrix` becomes a backed X. Barcodes may repeat."""
    with warnings.catch_warnings(action="ignore"):
        return AnnData(counts.to_dataset() if isinstance(counts, DiskMatrix) else counts, obs, var, **slots)


def load_counts(counts: Any) -> Any:
    return counts.to_memory() if isinstance(counts, anndata.abc.CSRDataset) else counts


def read_anndata(file: h5py.File, skipped: Collection[str] = ()) -> AnnData:
    """An h5ad that sctumor wrote. X stays on disk, and the obsm keys `skipped` are not read."""
    obs, var, uns = (anndata.io.read_elem(file[name]) for name in ("obs", "var", "uns"))
    obsm = {key: anndata.io.read_elem(stored) for key, stored in file.get("obsm", {}).items() if key not in skipped}
    counts = anndata.io.sparse_dataset(file[COUNTS_KEY]) if COUNTS_KEY in file else None
    return create_anndata(counts, obs, var, obsm=obsm, uns=uns)
