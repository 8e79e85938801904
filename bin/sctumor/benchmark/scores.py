"""Each method's scores against the true labels, and its paired difference from sctumor."""

import numpy as np
import pandas as pd
from scipy import stats

from sctumor.benchmark.catalog import Method
from sctumor.benchmark.runs import SampleRuns
from sctumor.schema.types import Bools

DETECTION_METRICS = ["precision", "recall", "f1"]
METRICS = [*DETECTION_METRICS, "specificity", "epithelial_specificity", "uncalled"]
SCORE_COLUMNS = [
    "sample", "method", "status", *METRICS, "seconds", "peak_memory_gb", "malignant_cells", "normal_cells", "note",
]  # fmt: skip
NOT_RUN_STATUSES = ("not_installed", "not_given", "no_input")


def _compute_fraction(is_counted: Bools, is_included: Bools) -> float:
    return float(is_counted[is_included].mean()) if is_included.any() else np.nan


def score_calls(truth: np.ndarray, calls: np.ndarray, is_epithelial: Bools) -> dict[str, float]:
    """`METRICS` on the labeled cells. An uncalled malignant cell is a false negative; a normal one is no error."""
    is_tumor, is_normal, is_positive = truth == "malignant", truth == "normal", calls == "malignant"
    true_positives, false_positives = (is_positive & is_tumor).sum(), (is_positive & is_normal).sum()
    is_labeled, has_tumor = is_tumor | is_normal, is_tumor.any()
    return {
        "precision": true_positives / max(true_positives + false_positives, 1) if has_tumor else np.nan,
        "recall": _compute_fraction(is_positive, is_tumor),
        "f1": 2 * true_positives / (is_tumor.sum() + true_positives + false_positives) if has_tumor else np.nan,
        "specificity": _compute_fraction(~is_positive, is_normal),
        "epithelial_specificity": _compute_fraction(~is_positive, is_normal & is_epithelial),
        "uncalled": _compute_fraction(calls == "uncalled", is_labeled if is_labeled.any() else ~is_labeled),
    }


def score_sample(runs: SampleRuns) -> list[dict[str, object]]:
    """The sample's rows of scores.tsv. An undefined metric may be absent."""
    truth, is_epithelial = runs.cells["truth"].to_numpy(), (runs.cells["lineage"] == "epithelial").to_numpy()
    label_counts = {f"{label}_cells": int((truth == label).sum()) for label in ("malignant", "normal")}
    rows: list[dict[str, object]] = []
    for method, outcome in runs.outcomes.items():
        metrics = {}
        if outcome.calls is not None:
            metrics = score_calls(truth, outcome.calls, is_epithelial)
        elif outcome.status not in NOT_RUN_STATUSES:  # a failure detects no tumor, and its specificity is undefined
            metrics = {"uncalled": 1.0} | dict.fromkeys(
                DETECTION_METRICS if label_counts["malignant_cells"] else [], 0.0
            )
        rows.append(
            {
                "sample": runs.row.sample,
                "method": method,
                "status": outcome.status,
                **metrics,
                "seconds": outcome.seconds,
                "peak_memory_gb": outcome.peak_memory_gb,
                **label_counts,
                "note": outcome.note or runs.note,
            }
        )
    return rows


def _test_paired_difference(baseline_f1: pd.Series, f1: pd.Series) -> dict[str, float]:
    difference = (f1 - baseline_f1).dropna()
    if difference.empty:
        return {}
    has_variance = len(difference) > 1 and np.ptp(difference) > 1e-12
    return {
        "f1_minus_sctumor": difference.mean(),
        "p_wilcoxon": stats.wilcoxon(difference).pvalue if difference.any() else np.nan,
        "p_paired_t": stats.ttest_1samp(difference, 0).pvalue if has_variance else np.nan,
    }


def summarize_methods(scores: pd.DataFrame, catalog: dict[str, Method]) -> pd.DataFrame:
    """methods.tsv. The tests are two-sided, on F1 by sample, and not corrected for multiple testing."""
    baseline_f1 = scores[scores["method"] == "sctumor"].set_index("sample")["f1"]
    rows = []
    for name, table in scores.groupby("method", sort=False):
        runs = table[~table["status"].isin(NOT_RUN_STATUSES)].set_index("sample")
        f1, method = runs["f1"].dropna(), catalog.get(str(name), Method(str(name), licence=""))
        row = {
            "method": name,
            "title": method.title,
            "licence": method.licence,
            "samples": len(runs),
            "failures": int((runs["status"] != "ok").sum()),
            "mean_f1": f1.mean(),
            "median_f1": f1.median() if len(f1) else np.nan,
            "worst_f1": f1.min(),
            "worst_sample": f1.idxmin() if len(f1) else "",
            **{f"mean_{metric}": runs[metric].mean() for metric in METRICS if metric != "f1"},
            "worst_specificity": runs["specificity"].min(),
            "total_seconds": runs["seconds"].sum(min_count=1),
            "peak_memory_gb": runs["peak_memory_gb"].max(),
            **dict.fromkeys(["f1_minus_sctumor", "p_wilcoxon", "p_paired_t"], np.nan),
        }
        rows.append(row | (_test_paired_difference(baseline_f1, f1) if name != "sctumor" else {}))
    return pd.DataFrame(rows)
