"""Short names for array types."""

from os import PathLike
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Bools = NDArray[np.bool_]
type Sparse = Any  # scipy.sparse.csr_array; SciPy ships no types
type FilePath = str | PathLike[str]


class Matrix(Protocol):
    """Anything whose rows can be sliced: a SciPy or NumPy array, or anndata's view of one on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> Any: ...
