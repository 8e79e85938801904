"""A typed view of uns["sctumor"]["programs"]."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from anndata import AnnData

from sctumor.schema import keys
from sctumor.schema.slots import get_result_entries


@dataclass(frozen=True)
class Programs:
    table: pd.DataFrame  # programs.tsv
    by_sample: pd.DataFrame  # programs_by_sample.tsv
    why: str

    def to_entries(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_anndata(cls, adata: AnnData) -> Self:
        return cls(**get_result_entries(adata, keys.PROGRAMS, "programs", "find_programs"))
