"""Signaling across a cohort, with patients and not cells or samples as the replicates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from sctumor.algorithms.cell_types.signaling import (
    GroupLevels,
    compute_log2_ratio,
    find_top_senders,
    get_expressed_ligands,
)
from sctumor.algorithms.statistics import compute_fdr
from sctumor.schema.cell_types import EPITHELIAL, MALIGNANT
from sctumor.schema.types import Floats

MIN_PATIENTS = 3  # for a p-value


@dataclass(frozen=True)
class SampleSignaling:
    patient: str
    types: GroupLevels
    enrichment: tuple[Floats, Floats]  # of the ligands and receptors of `types`
    receivers: GroupLevels  # MALIGNANT and EPITHELIAL
    communication: pd.DataFrame  # indexed by pair


def _group_by_patient(samples: Sequence[SampleSignaling]) -> Iterator[list[SampleSignaling]]:
    for patient in dict.fromkeys(sample.patient for sample in samples):
        yield [sample for sample in samples if sample.patient == patient]


def _select_rows(values: Floats, rows: pd.Index, names: Sequence[str] | pd.Index) -> Floats:
    """The rows of `values` with these names, and NaN for a missing one."""
    return np.vstack([values, np.full(values.shape[1], np.nan)])[rows.get_indexer(names)]


def _average_finite(arrays: Sequence[Floats]) -> Floats:
    counts = np.isfinite(np.array(arrays)).sum(axis=0)
    return np.nansum(arrays, axis=0) / np.where(counts > 0, counts, np.nan)


def _compute_t_tail(counts: Floats, sums: Floats, squares: Floats) -> Floats:
    """Student's probability of a mean at least this high if it is 0. NaN for too few or identical values."""
    counts = np.where(counts >= MIN_PATIENTS, counts, np.nan)
    variances = (squares - sums**2 / counts) / (counts - 1)
    return special.stdtr(counts - 1, -sums / np.sqrt(counts * np.where(variances > 1e-12, variances, np.nan)))


def summarize_communication(samples: Sequence[SampleSignaling], pairs: pd.DataFrame) -> pd.DataFrame:
    """One row for each signal that a sample expresses. Every patient with both types counts, expressing it or not."""
    signals = pd.concat(sample.communication[["sender", "receiver"]] for sample in samples)
    signals = signals.rename_axis("pair").reset_index().drop_duplicates(ignore_index=True)
    (senders, sender_names), (receivers, receiver_names) = (
        pd.factorize(signals[side]) for side in ("sender", "receiver")
    )
    pair_indices = signals["pair"].to_numpy(int)

    def measure_signals(sample: SampleSignaling) -> Floats:
        """The score, the enrichment and whether it is expressed, x signals."""
        types = sample.types
        sent, received = (
            np.array([_select_rows(values, types.names, names)[codes, pair_indices] for values in arrays])
            for arrays, names, codes in (
                ((types.ligands, sample.enrichment[0], types.has_ligand), sender_names, senders),
                ((types.receptors, sample.enrichment[1], types.has_receptor), receiver_names, receivers),
            )
        )
        return np.array([np.sqrt(sent[0] * received[0]), (sent[1] + received[1]) / 2, sent[2] * received[2]])

    totals = np.zeros((5, len(signals)))
    for patient_samples in _group_by_patient(samples):
        score, enrichment, expressed = _average_finite([measure_signals(sample) for sample in patient_samples])
        totals += np.nan_to_num([np.isfinite(score), expressed > 0, score, enrichment, enrichment**2])
    counts, expressing_counts, score_sums, sums, squares = totals
    # A specific ligand alone could make a signal significant whose receptor few patients express.
    p = np.where(2 * expressing_counts >= counts, _compute_t_tail(counts, sums, squares), np.nan)
    table = signals.join(pairs, on="pair").drop(columns="pair")
    table = table.assign(
        score=score_sums / counts,
        log2_enrichment=sums / counts,
        p=p,
        fdr=compute_fdr(p),
        patients=counts.astype(int),
        patients_expressing=expressing_counts.astype(int),
    )
    order = ["p", "patients_expressing", "log2_enrichment"]
    return table.sort_values(order, ascending=[True, False, False], ignore_index=True)


def summarize_preference(samples: Sequence[SampleSignaling], pairs: pd.DataFrame) -> pd.DataFrame:
    """Malignant over normal epithelial cells as receivers, paired by patient. They may be in different samples."""
    ratios, is_received = [], np.zeros(len(pairs), bool)
    for patient_samples in _group_by_patient(samples):
        groups = [sample.receivers for sample in patient_samples]
        levels = [_select_rows(group.receptors, group.names, [MALIGNANT, EPITHELIAL]) for group in groups]
        ratios.append(compute_log2_ratio(*_average_finite(levels)))
        is_received |= np.vstack([group.has_receptor for group in groups]).any(axis=0) & np.isfinite(ratios[-1])
    ligands = pd.concat(get_expressed_ligands(sample.types) for sample in samples).groupby(level=0).sum(min_count=1)
    counts, sums = np.isfinite(np.array(ratios)).sum(axis=0), np.nansum(ratios, axis=0)
    table = pairs.assign(
        top_sender=find_top_senders(ligands),
        log2_fold_change=_average_finite(ratios),
        p=2 * _compute_t_tail(counts, np.abs(sums), np.nansum(np.square(ratios), axis=0)),
    )
    is_listed = is_received & table["top_sender"].notna().to_numpy()
    table = table[is_listed].assign(fdr=compute_fdr(table["p"].to_numpy()[is_listed]), patients=counts[is_listed])
    return table.sort_values(["p", "log2_fold_change"], ascending=[True, False], ignore_index=True)
