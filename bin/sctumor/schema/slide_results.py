"""A typed view of a slide's composition and signaling, and their layout in uns["sctumor"]."""

from typing import Literal

import pandas as pd

from sctumor.schema import keys
from sctumor.schema.errors import InputError
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import get_state
from sctumor.schema.spatial import CompositionSummary, SignalingSummary

type SignalingTable = Literal["pairs", "communication", "pathways", "preference", "top_signals", "arrows"]


class SlideResults(SampleResults):
    """`keys.COMPOSITION` has `summary` and `cell_types`. `keys.SIGNALING` has `summary`, `options` and the tables."""

    @classmethod
    def from_results(cls, results: SampleResults) -> SlideResults:
        if results.summary.slide is None:
            raise InputError(
                f"{results.summary.sample} is not a slide. If it is one, run it with assay set to spatial."
            )
        return cls(results.adata)

    @property
    def composition(self) -> CompositionSummary | None:
        entries = get_state(self.adata).get(keys.COMPOSITION)
        return None if entries is None else CompositionSummary.parse_json(entries[keys.SUMMARY])

    @property
    def signaling(self) -> SignalingSummary | None:
        entries = get_state(self.adata).get(keys.SIGNALING)
        return None if entries is None else SignalingSummary.parse_json(entries[keys.SUMMARY])

    @property
    def spot_types(self) -> pd.Series:
        return self.adata.obs[keys.SPOT_TYPE].astype(str)

    @property
    def weights(self) -> pd.DataFrame:
        """Spots x cell types, under the reference's labels. The names in obsm are restricted to what HDF5 allows."""
        cell_types = get_state(self.adata)[keys.COMPOSITION]["cell_types"]
        return self.get_obsm(keys.CELL_TYPE_WEIGHTS).set_axis(list(cell_types), axis=1)

    def get_signaling_table(self, name: SignalingTable) -> pd.DataFrame:
        return get_state(self.adata)[keys.SIGNALING][name].reset_index(drop=True)
