"""Preprocessing. Each function annotates an AnnData in place."""

from typing import TYPE_CHECKING

from sctumor.runtime.exports import export_lazily

if TYPE_CHECKING:
    from sctumor.pp.qc import run_qc

__all__ = ["run_qc"]
__getattr__, __dir__ = export_lazily(
    __name__,
    {
        "run_qc": "qc",
    },
)
