"""Find malignant cells in single-cell RNA-seq: `sctumor.tl.call_malignant_cells(adata)`, or `sctumor.run(adata)`."""

from typing import TYPE_CHECKING

from sctumor.runtime.exports import export_lazily
from sctumor.schema.constants import VERSION as __version__
from sctumor.schema.errors import InputError

if TYPE_CHECKING:
    from sctumor import io, pl, pp, tl
    from sctumor.api import Result, run

__all__ = ["InputError", "Result", "__version__", "io", "pl", "pp", "run", "tl"]
__getattr__, __dir__ = export_lazily(
    __name__, {"run": "api", "Result": "api", "io": "io", "pp": "pp", "tl": "tl", "pl": "pl"}
)
