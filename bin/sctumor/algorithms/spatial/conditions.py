"""Signaling between conditions, with patients and not spots or slides as the replicates."""

import warnings
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from sctumor.algorithms.statistics import compute_fdr

KEYS = ["sender", "receiver", "ligand", "receptor"]
COLUMNS = ["first", "second", *KEYS, "log2_fold_change", "p", "fdr", "test", "patients_first", "patients_second"]
PSEUDOCOUNT_FRACTION = 0.1  # of a signal's mean over slides, added before the logarithm
MIN_PATIENTS = 2
MAX_CONDITIONS = 20  # every two are compared


class SlideSignaling(NamedTuple):
    condition: str
    patient: str
    communication: pd.DataFrame


def _average_by_patient(slides: list[SlideSignaling]) -> pd.DataFrame:
    """Signals x (condition, patient): log2 of the signal that a sender spot sends, averaged over a patient's slides.

    A pair too rare for a slide's table is 0 there. A cell type that the slide lacks makes the value NaN.
    """
    values = pd.concat([table.set_index(KEYS)["per_sender_spot"] for _, _, table in slides], axis=1, ignore_index=True)
    senders, receivers = (values.index.get_level_values(side) for side in KEYS[:2])
    for index, (_, _, table) in enumerate(slides):
        present = senders.isin(table["sender"].unique()) & receivers.isin(table["receiver"].unique())
        values[index] = values[index].fillna(0).where(present)
    values = values[values.max(axis=1) > 0]
    log_values = np.log2(values.add(PSEUDOCOUNT_FRACTION * values.mean(axis=1), axis=0))
    conditions, patients = np.array([(slide.condition, slide.patient) for slide in slides]).T
    return log_values.T.groupby([conditions, patients]).mean().T


def _compare_patients(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """A patient counts once: in a paired test if most have both conditions, and else only if they have one."""
    shared = first.columns.intersection(second.columns)
    paired = 2 * len(shared) >= min(first.shape[1], second.shape[1])
    if paired:
        is_complete = first[shared].notna() & second[shared].notna()
        first, second = first[shared].where(is_complete), second[shared].where(is_complete)
    else:
        first, second = first.drop(columns=shared), second.drop(columns=shared)
    (first_count, first_mean), (second_count, second_mean) = (
        (side.count(axis=1), side.mean(axis=1)) for side in (first, second)
    )
    with warnings.catch_warnings(action="ignore"):  # a signal with zero variance has no p
        if paired:
            t = (second_mean - first_mean) / (second - first).sem(axis=1)
            p = 2 * stats.t.sf(np.abs(t), first_count - 1)
        else:
            moments = first_mean, first.std(axis=1), first_count, second_mean, second.std(axis=1), second_count
            p = stats.ttest_ind_from_stats(*map(np.asarray, moments), equal_var=False).pvalue
    p = np.where((np.minimum(first_count, second_count) >= MIN_PATIENTS) & (p > 0), p, np.nan)
    table = pd.DataFrame(
        {
            "log2_fold_change": second_mean - first_mean,
            "p": p,
            "patients_first": first_count,
            "patients_second": second_count,
        }
    )
    table = table.dropna(subset="log2_fold_change").reset_index()
    return table.assign(fdr=compute_fdr(table["p"].to_numpy()), test="paired t" if paired else "Welch's t")


def compare_conditions(slides: list[SlideSignaling]) -> pd.DataFrame:
    """One row for each two conditions and each signal. The fold change is `second` over `first`."""
    conditions = list(dict.fromkeys(condition for condition, _, _ in slides))
    if len(conditions) < 2:
        return pd.DataFrame(columns=COLUMNS)
    values = _average_by_patient(slides)
    parts = [
        _compare_patients(values[first], values[second]).assign(first=first, second=second)
        for first, second in combinations(conditions, 2)
    ]
    return pd.concat(parts).sort_values("p", kind="stable", ignore_index=True)[COLUMNS]
