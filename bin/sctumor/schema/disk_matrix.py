"""A sparse matrix that stays on disk."""

from collections.abc import Iterable
from typing import Any

import anndata.abc
import anndata.io
import h5py
import numpy as np
from scipy import sparse

from sctumor.schema.errors import InputError
from sctumor.schema.types import Matrix, Sparse


class DiskMatrix:
    """A compressed-row matrix in an open HDF5 or Zarr group, read a slice of rows at a time."""

    def __init__(self, group: h5py.Group, shape: Iterable[int]) -> None:
        self.group = group
        self.data, self.indices, self.indptr = group["data"], group["indices"], group["indptr"][:]
        self.shape = tuple(int(size) for size in shape)

    def to_dataset(self) -> Any:
        return anndata.io.sparse_dataset(self.group)

    def __getitem__(self, rows: slice) -> Sparse:
        indptr = self.indptr[rows.start : rows.stop + 1]
        span = slice(indptr[0], indptr[-1])
        try:
            data, indices = self.data[span], self.indices[span].astype(np.int32, copy=False)
        except (OSError, RuntimeError, ValueError) as error:  # the last two are from Zarr's codecs
            raise InputError(f"The counts file is damaged: {error}") from error
        # SciPy trusts these, and would read outside its arrays.
        outside = len(indices) and not 0 <= indices.min() <= indices.max() < self.shape[1]
        if outside or (np.diff(indptr) < 0).any() or not len(data) == len(indices) == indptr[-1] - indptr[0]:
            raise InputError("The counts file is damaged: its matrix points outside itself.")
        return sparse.csr_array(
            (data, indices, (indptr - indptr[0]).astype(np.int32 if len(data) < 2**31 else np.int64)),
            (len(indptr) - 1, self.shape[1]),
        )


def wrap_matrix(matrix: Any) -> Matrix:
    """An AnnData's X or layer, as a matrix whose blocks of rows several threads can read."""
    if isinstance(matrix, anndata.abc.CSRDataset):
        return DiskMatrix(matrix.group, matrix.shape)
    if isinstance(matrix, anndata.abc.CSCDataset):
        matrix = matrix.to_memory()
    wrapped: Matrix = matrix.tocsr() if sparse.issparse(matrix) else matrix
    return wrapped
