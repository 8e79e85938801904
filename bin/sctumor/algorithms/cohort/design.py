"""Which conditions are compared, and which patients are the replicates of each comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from sctumor.algorithms.cohort.linear_model import Layout

MIN_PATIENTS = 2  # in each condition, or with both
MAX_PAIRWISE_CONDITIONS = 5  # more are each compared with the reference only


@dataclass(frozen=True)
class Contrast:
    first: str  # the reference
    second: str

    @property
    def name(self) -> str:
        return f"{self.second}_vs_{self.first}"


@dataclass(frozen=True)
class Design:
    rows: list[int]  # labels of the observations, in the order of `layout`
    layout: Layout
    reason: str  # why there are no p-values, or ""

    @property
    def patient_counts(self) -> tuple[int, int]:
        return self.layout.first_count, len(self.rows) - self.layout.first_count


def list_contrasts(conditions: Sequence[str], is_reference_only: bool) -> list[Contrast]:
    """The first of `conditions` is the reference."""
    if is_reference_only or len(conditions) > MAX_PAIRWISE_CONDITIONS:
        return [Contrast(conditions[0], second) for second in conditions[1:]]
    return [Contrast(*pair) for pair in combinations(conditions, 2)]


def choose_design(observations: pd.DataFrame, contrast: Contrast) -> Design:
    """`observations` has at most one row for each patient and condition. Every patient counts once.

    The design is paired if at least half of the smaller group has both conditions. Otherwise a patient with both
    counts for the smaller group, since the observations of an unpaired test must be independent.
    """
    first, second = (
        {patient: row for row, patient in observations["patient"][observations["condition"] == name].items()}
        for name in (contrast.first, contrast.second)
    )
    shared = [patient for patient in first if patient in second]
    is_paired = len(shared) >= max(MIN_PATIENTS, min(len(first), len(second)) / 2) or len(first | second) == len(shared)
    if is_paired:
        first, second = ({patient: side[patient] for patient in shared} for side in (first, second))
    else:
        for patient in shared:
            del (first if len(first) > len(second) else second)[patient]
    reason = ""
    if min(len(first), len(second)) < MIN_PATIENTS:
        counts = f"{len(first)} in {contrast.first} and {len(second)} in {contrast.second}"
        if shared:
            counts = f"{len(shared)} with both conditions" if is_paired else f"{counts}, each counted once"
        reason = f"Too few patients: {counts}. A test needs {MIN_PATIENTS} in each condition."
    return Design([*first.values(), *second.values()], Layout(len(first), is_paired and bool(shared)), reason)
