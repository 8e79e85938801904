"""The cohort: one entry for every row of the sheet, failed samples included, and the tables of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sctumor.report.advice import recommend_next_step
from sctumor.report.plan import SampleRow
from sctumor.report.stopped import explain_missing_result
from sctumor.schema.constants import CALLS, FORMAT_VERSION
from sctumor.schema.summary import SampleOutcome, SampleSummary

SAMPLE_PROCESSES = ("SPLIT", "QC", "CNA", "PILEUP", "CALL")
INTEGER_COLUMNS = ("barcodes", *CALLS, "clones", "detection_limit_cells", "overridden")
SAMPLE_COLUMNS = (
    "sample", "patient", "condition", "verdict", "malignant_fraction", *INTEGER_COLUMNS, "false_positive_rate",
    "baseline", "assay", "organism", "median_counts", "median_genes", "folder", "why", "next_step",
    "ambient_fraction",
)  # fmt: skip


@dataclass(frozen=True)
class FailedSample:
    row: SampleRow
    summary: SampleOutcome


@dataclass(frozen=True)
class CalledSample:
    row: SampleRow
    summary: SampleSummary
    directory: Path


type CohortSample = CalledSample | FailedSample


def read_sample(row: SampleRow, inputs: Path) -> CohortSample:
    """`inputs` has results/<id>/ or, for a failed sample, its reason in failures/ or stopped/."""
    directory = inputs / "results" / row.id
    if not (path := directory / "summary.json").exists():
        reason = explain_missing_result(inputs / "failures", inputs / "stopped", row.id, *SAMPLE_PROCESSES)
        return FailedSample(row, SampleOutcome(FORMAT_VERSION, row.sample, "failed", reason))
    text = path.read_bytes()
    if (outcome := SampleOutcome.parse_json(text)).verdict == "failed":
        return FailedSample(row, outcome)
    return CalledSample(row, SampleSummary.parse_json(text), directory)


def select_called_samples(samples: Sequence[CohortSample]) -> list[CalledSample]:
    return [sample for sample in samples if isinstance(sample, CalledSample)]


def select_failed_samples(samples: Sequence[CohortSample]) -> list[FailedSample]:
    return [sample for sample in samples if isinstance(sample, FailedSample)]


def _build_table_row(sample: CohortSample) -> dict[str, object]:
    row, summary = sample.row, sample.summary
    values: dict[str, object] = {
        "sample": row.sample,
        "patient": row.patient,
        "condition": row.condition,
        "verdict": summary.verdict,
        "folder": row.id,
        "why": " ".join(summary.why.split()),
        "next_step": recommend_next_step(summary),
    }
    if not isinstance(summary, SampleSummary):
        return values
    return {
        **values,
        **summary.counts.to_dict(),
        "malignant_fraction": summary.malignant_fraction,
        "clones": len(summary.clones),
        "baseline": "; ".join(summary.reference.sources),
        "false_positive_rate": summary.false_positive_rate and round(summary.false_positive_rate.rate, 4),
        "detection_limit_cells": summary.detection_limit and summary.detection_limit.min_cells["three_arms"],
        "ambient_fraction": summary.reference.ambient_fraction or None,
        "overridden": summary.overrides.cells_changed if summary.overrides else 0,
        "assay": summary.assay,
        "organism": summary.organism,
        "median_counts": summary.qc.median_counts,
        "median_genes": summary.qc.median_genes,
    }


def build_sample_table(samples: Sequence[CohortSample]) -> pd.DataFrame:
    """cohort/samples.tsv."""
    table = pd.DataFrame(map(_build_table_row, samples), columns=list(SAMPLE_COLUMNS))
    return table.astype(dict.fromkeys(INTEGER_COLUMNS, "Int64"))


def build_pseudobulk_table(samples: Sequence[CalledSample]) -> pd.DataFrame:
    """Genes x samples with a tumor. A gene that a sample's file lacks is empty there, since it is not known to be 0."""
    columns = [
        pd.read_csv(sample.directory / "malignant_pseudobulk.tsv", sep="\t", keep_default_na=False, dtype={"gene": str})
        .set_index("gene")["counts"]
        .rename(sample.row.sample)
        for sample in samples
        if sample.summary.verdict == "tumor" and sample.summary.assay == "cells"
    ]
    table = pd.concat(columns, axis=1, sort=True) if columns else pd.DataFrame()
    return table.convert_dtypes().rename_axis("gene").reset_index(allow_duplicates=True)


def summarize_verdicts(samples: Sequence[CohortSample]) -> list[str]:
    """Lines of text: the count of each verdict, then each failed sample's reason."""
    counts = pd.Series([sample.summary.verdict for sample in samples]).value_counts()
    return [
        f"{len(samples)} sample(s): " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items()),
        *(f"  failed: {sample.row.sample}: {sample.summary.why}" for sample in select_failed_samples(samples)),
    ]
