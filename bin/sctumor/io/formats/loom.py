"""Loom: genes x cells in HDF5, with attributes for rows and columns."""

import h5py
import pandas as pd
from scipy import sparse

from sctumor.io.formats.matrix_choice import choose_matrix
from sctumor.io.formats.raw_counts import RawCounts, build_raw_counts, check_size
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name
from sctumor.schema.types import Sparse

BAND_VALUES = 10_000_000
CELL_NAMES = ("cellid", "cell_id", "obs_names", "cell_names", "barcode", "barcodes")
GENE_NAMES = ("gene", "var_names", "gene_names", "gene_name", "accession")


def _read_cell_major(stored: h5py.Dataset) -> Sparse:
    """Read whole, a band of genes at a time: selecting cells from every row would be ten times slower."""
    band = max(BAND_VALUES // stored.shape[1] // 64, 1) * 64  # loompy's chunks are 64 rows high
    bands = [sparse.csr_array(stored[start : start + band].astype("f4")) for start in range(0, len(stored), band)]
    return sparse.vstack(bands, "csr").T.tocsr()


def _read_attributes(group: h5py.Group, names: tuple[str, ...]) -> pd.DataFrame:
    plain = {name: stored for name, stored in group.items() if stored.ndim == 1}
    table = pd.DataFrame({n: s.asstr("utf-8")[:] if s.dtype.kind in "SO" else s[:] for n, s in plain.items()})
    keys = {normalize_column_name(name): name for name in plain}
    if (index := next((keys[name] for name in names if name in keys), None)) is None:
        raise InputError(f"The loom file's {group.name[1:]} name nothing: they have none of {', '.join(names)}.")
    return table.set_index(index).rename_axis(None)


def read_loom(file: h5py.File, layer: str | None) -> RawCounts:
    check_size(file["matrix"].shape[::-1], file["matrix"].size)
    names = ["X", *(f"layers/{name}" for name in file.get("layers", []))]
    source, matrix = choose_matrix(
        dict.fromkeys(names, len(file["matrix"])),
        lambda name: _read_cell_major(file["matrix" if name == "X" else name]),
        layer,
    )
    obs, var = _read_attributes(file["col_attrs"], CELL_NAMES), _read_attributes(file["row_attrs"], GENE_NAMES)
    return build_raw_counts(matrix, obs, var, "loom " + source.replace("X", "matrix"))
