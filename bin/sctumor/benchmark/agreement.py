"""Comparisons between methods, which need no labels."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from sctumor.benchmark.runs import SampleRuns
from sctumor.schema.types import Bools


class MethodPair(NamedTuple):
    """A row of agreement.tsv, without its sample."""

    first: str
    second: str
    cells: int
    agreement: float
    kappa: float


class DisputedCluster(NamedTuple):
    """A row of disputed_clusters.tsv, without its sample."""

    expression_cluster: str
    lineage: str
    cells: int
    called_malignant_by: str
    called_normal_by: str


def build_call_table(runs: SampleRuns) -> pd.DataFrame:
    """Cells x the methods that finished."""
    calls = {method: outcome.calls for method, outcome in runs.outcomes.items() if outcome.calls is not None}
    return pd.DataFrame(calls, index=runs.cells.index)


def _compute_kappa(first: Bools, second: Bools) -> float:
    """Undefined without cells, and where both methods give every cell the same label."""
    counts = np.bincount(2 * first + second, minlength=4)
    if len(first) in (counts[0], counts[3]):
        return np.nan
    # The four cells of the contingency table, as weighted observations: the cost is independent of the cell count.
    return float(cohen_kappa_score([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=counts))


def compare_method_pairs(calls: pd.DataFrame) -> list[MethodPair]:
    """Agreement and Cohen's kappa, on the cells that both methods call."""
    is_called, is_malignant = (calls != "uncalled").astype(bool), (calls == "malignant").astype(bool)
    pairs = []
    for first, second in combinations(calls.columns, 2):
        is_shared = is_called[first] & is_called[second]
        first_labels, second_labels = is_malignant[first][is_shared], is_malignant[second][is_shared]
        kappa = _compute_kappa(first_labels.to_numpy(), second_labels.to_numpy())
        pairs.append(MethodPair(first, second, len(first_labels), (first_labels == second_labels).mean(), kappa))
    return pairs


def compute_consensus(calls: pd.DataFrame) -> pd.DataFrame:
    """The majority of the methods that call a cell. A tie is uncertain."""
    malignant, normal = ((calls == label).sum(axis=1) for label in ("malignant", "normal"))
    consensus = np.select([malignant > normal, normal > malignant], ["malignant", "normal"], "uncertain")
    return pd.DataFrame({"consensus": consensus, "malignant_votes": malignant, "normal_votes": normal})


def find_disputed_clusters(cells: pd.DataFrame, calls: pd.DataFrame) -> list[DisputedCluster]:
    """Expression clusters that some methods call mostly malignant and others mostly normal."""
    disputes = []
    for cluster, members in cells.groupby("expression_cluster"):
        member_calls = calls.loc[members.index]
        malignant_by, normal_by = (
            ", ".join(calls.columns[(member_calls == label).mean() > 0.5]) for label in ("malignant", "normal")
        )
        if malignant_by and normal_by:
            disputes.append(
                DisputedCluster(str(cluster), members["lineage"].iloc[0], len(members), malignant_by, normal_by)
            )
    return disputes
