"""Replacing the model's calls with an analyst's, and recording the change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.rules import Decision
from sctumor.schema.barcodes import match_barcodes
from sctumor.schema.errors import InputError
from sctumor.schema.overrides import TARGETS, Override
from sctumor.schema.summary import OverrideSummary

CLUSTER_NAME_HINT = (
    "A cluster's name, such as 7_kxq, changes with its cells, as it can with other options or on another kind of CPU "
    "or a GPU. Take it from this run's cells.tsv without overrides, or name barcodes."
)


def apply_overrides(
    cells: pd.DataFrame,
    expression_clusters: pd.Categorical,
    overrides: Sequence[Override],
    decision: Decision,
    all_barcodes: pd.Index | None = None,
) -> tuple[pd.DataFrame, Decision, OverrideSummary]:
    """The cells, the decision with its new verdict, and the record. p_malignant stays the model's.

    `all_barcodes` includes the filtered cells, so that an override of one is never applied to a similar barcode.
    """
    barcodes = cells.index.append(cells.index[:0] if all_barcodes is None else all_barcodes)
    target_values = [pd.Index(cells["cluster"].astype(str)), pd.Index(expression_clusters.astype(str)), cells.index]
    call = cells["call"].to_numpy(object)
    for target, cell_values in zip(TARGETS, target_values, strict=True):
        calls = {override.value: override.call for override in overrides if override.target == target}
        values = pd.Index(list(calls), dtype=str)
        rows = (
            match_barcodes(barcodes, values)[: len(cells)] if target == "barcode" else values.get_indexer(cell_values)
        )
        if (is_unknown := ~np.isin(np.arange(len(values)), rows)).any():
            message = f"The overrides name {target} {values[is_unknown][0]}, which no called cell has."
            raise InputError(message if target == "barcode" else f"{message} {CLUSTER_NAME_HINT}")
        call[rows >= 0] = np.array(list(calls.values()), object)[rows[rows >= 0]]
    is_changed = call != cells["call"].to_numpy(object)
    result = cells.assign(
        call=pd.Categorical(call, dtype=cells["call"].dtype),
        clone=cells["clone"].where(call == "malignant").cat.remove_unused_categories(),
        reason=cells["reason"].astype(object).mask(is_changed, "overridden; was " + cells["call"].astype(str)),
        evidence=cells["evidence"].astype(object).mask(is_changed, "override"),
    ).astype({"reason": "category", "evidence": "category"})
    verdict, why = decision.verdict, decision.why
    if is_changed.any():
        why = f"An analyst changed {is_changed.sum():,} calls. Before that: {why}"
        if "malignant" in call:
            verdict = "tumor"
        elif verdict == "tumor" or "uncertain" not in call:
            verdict = "weak_signal" if "uncertain" in call else "none_detected"
    rules = [{override.target: override.value, "call": override.call} for override in overrides]
    summary = OverrideSummary(int(is_changed.sum()), decision.verdict, rules)
    return result, replace(decision, verdict=verdict, why=why), summary
