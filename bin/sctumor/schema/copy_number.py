"""The result of copy-number inference, and where a sample's AnnData keeps it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.cna.smoothing import build_pyramid_kernel, smooth_log_ratios
from sctumor.schema import keys
from sctumor.schema.slots import add_columns, add_obsm, get_owned_entries, get_state, update_state
from sctumor.schema.summary import CopyNumberRecord
from sctumor.schema.types import Floats, Ints

BASELINE_ROLES = ("no", "yes", "held_out")
GROUP_ARRAYS = ("weights", "references", "reference_group", "bias", "ambient")


@dataclass(frozen=True)
class ReferenceProfiles:
    """One sample's normal groups, as part of another's baseline."""

    molecules: Floats  # groups x genes
    symbols: pd.Index  # human
    source: str  # as summary.json lists it

    def to_anndata(self) -> AnnData:
        return AnnData(self.molecules, var=pd.DataFrame(index=self.symbols.astype(object)), uns={"source": self.source})

    @classmethod
    def from_anndata(cls, adata: AnnData) -> Self:
        return cls(adata.X, adata.var_names, adata.uns["source"])


@dataclass(frozen=True)
class CopyNumber:
    # Cells x bins. The built-in engine gives unsmoothed ratios, whose errors are independent from bin to bin; any
    # other source gives its own smoothed values, less their baseline.
    values: Floats
    weights: Floats  # groups x bins: each bin's share of a cell's information
    bins: pd.DataFrame  # chromosome, arm, start, end, n_genes
    cells: pd.DataFrame  # group, reference (in a normal group), held_out (of the baseline), measured
    references: Floats  # normal groups x axis genes: residuals against the panel
    reference_group: Ints  # which group each of those came from; -1 for another sample's
    bias: Floats  # see Baseline
    ambient: Floats  # for each axis gene, the ambient tumor molecules for each molecule of a cell
    record: CopyNumberRecord

    @property
    def built_in(self) -> bool:
        return self.record.cna.engine == "sctumor"

    @cached_property
    def group(self) -> Ints:
        return self.cells["group"].to_numpy()

    @cached_property
    def _kernel(self) -> Floats:
        return build_pyramid_kernel(pd.factorize(self.bins["chromosome"].to_numpy())[0])

    def get_smoothed(self, rows: slice | Ints) -> Floats:
        """The CNA matrix as users see it: log2 copy ratios along the genome."""
        if not self.built_in:
            return self.values[rows]
        return smooth_log_ratios(self.values[rows], self.weights[self.group[rows]], self._kernel)

    def get_deviations(self, rows: slice | Ints) -> Floats:
        """Values on a scale where diploid is zero and a group's mean is unbiased."""
        return self.values[rows] - 1 if self.built_in else self.values[rows]

    def add_to(self, sample: AnnData) -> None:
        role = self.cells["reference"].to_numpy().astype(int) + self.cells["held_out"].to_numpy()
        columns = {
            keys.BASELINE: pd.Categorical.from_codes(role, pd.Index(BASELINE_ROLES)),
            keys.CNA_GROUP: self.group,
            keys.CNA_MEASURED: self.cells["measured"].to_numpy(),
        }
        add_columns(sample, pd.DataFrame(columns))
        add_obsm(sample, keys.COPY_RATIOS, self.values)
        bins = self.bins.astype({"chromosome": object, "arm": object})
        entries = {"record": self.record.to_json(), "bins": bins.set_axis(bins.index.astype(str).astype(object))}
        update_state(sample, {keys.COPY_NUMBER: entries | {name: getattr(self, name) for name in GROUP_ARRAYS}})

    @classmethod
    def from_anndata(cls, sample: AnnData) -> Self:
        obs, entries = sample.obs, get_state(sample)[keys.COPY_NUMBER]
        cells = {
            "group": obs[keys.CNA_GROUP].to_numpy(np.int64),
            "reference": (obs[keys.BASELINE] != "no").to_numpy(),
            "held_out": (obs[keys.BASELINE] == "held_out").to_numpy(),
            "measured": obs[keys.CNA_MEASURED].to_numpy(bool),
        }
        return cls(
            values=get_owned_entries(sample, keys.OWNED_OBSM)[keys.COPY_RATIOS],
            bins=entries["bins"].reset_index(drop=True),
            cells=pd.DataFrame(cells, obs.index),
            record=CopyNumberRecord.parse_json(entries["record"]),
            **{name: entries[name] for name in GROUP_ARRAYS},
        )
