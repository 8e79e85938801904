"""The interface of an observation model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.combined_evidence import CombinedEvidence, Population
from sctumor.algorithms.calling.rules import Wording
from sctumor.schema.types import Bools, Floats, Ints


@dataclass(frozen=True)
class CloneAssignment:
    """The clones, and arrays with one value for each row of the sample."""

    clones: Sequence[Population]
    clone_index: Ints  # of the most likely clone
    dose: Floats  # of that clone
    clone_probability: Floats  # of belonging to any clone
    clone_malignancy: Floats  # the probability that the most likely clone is the tumor's
    has_low_tumor_load: Bools
    tumor_fraction: Floats | None = None

    @classmethod
    def create_empty(cls, row_count: int) -> Self:
        clone_index, dose = np.zeros(row_count, int), np.full(row_count, np.nan)
        return cls([], clone_index, dose, np.zeros(row_count), np.ones(row_count), np.zeros(row_count, bool))


class ObservationModel(ABC):
    units: ClassVar[str]  # the plural noun for rows
    is_mixture: ClassVar[bool]  # whether a row can have any fraction of a clone's signal

    @abstractmethod
    def create_wording(self, signals: str) -> Wording:
        """`signals` names the evidence for the clones, such as "copy-number changes"."""

    @abstractmethod
    def assign_clones(self, evidence: CombinedEvidence, clones: list[Population], clusters: Ints) -> CloneAssignment:
        """Refine `clones`, which is not empty, and score every row. `clusters` are the embedding's, of the subset."""

    def build_extra_columns(self, assignment: CloneAssignment, call: pd.Categorical) -> dict[str, Floats]:
        """The columns of cells.tsv that only this model has."""
        return {}
