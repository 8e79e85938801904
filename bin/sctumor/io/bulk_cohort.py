"""A bulk cohort: one tumor sample for each patient, with its outcome."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.io.bulk_expression import Expression, read_expression
from sctumor.io.clinical import ClinicalTable, create_clinical_table
from sctumor.io.h5ad import create_anndata
from sctumor.io.key_column import choose_key_column
from sctumor.io.outcomes import FOLLOW_UP_FILE, parse_outcomes, read_clinical_table
from sctumor.schema import keys
from sctumor.schema.arguments import check_path, join_strings
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label
from sctumor.schema.options import Options
from sctumor.schema.survival import BulkCohortSummary
from sctumor.schema.survival_data import check_cohort_size
from sctumor.schema.types import FilePath

MAX_LEVELS = 20
TCGA = re.compile(r"(TCGA-\w\w-\w{4})(?:-(\d\d))?")
FIRST_NORMAL_CODE = 10  # of TCGA's sample types
PATIENT_COLUMNS = ("_PATIENT", "PATIENT_ID", "patient")
SAMPLE_COLUMN = "sample name"  # the index of the expression's own obs
# Dropping far more of the living than of the dead, or the reverse, biases every survival estimate.
MAX_MISSING_TIME_IMBALANCE = 0.3
MIN_MISSING_TIMES = 5


def _normalize_sample_name(name: str) -> str:
    """R turns hyphens into dots, and puts an X before a digit. Spreadsheets write 007 as 7, and pandas as 7.0."""
    name = re.sub(r"^X(?=\d)", "", name.strip().upper())
    return number[1] if (number := re.fullmatch(r"0*(\d+)(?:\.0)?", name)) else re.sub(r"[._\s]", "-", name)


def _match_samples(samples: pd.Index, clinical: ClinicalTable) -> tuple[pd.Series, pd.Series, str]:
    """Each sample's key (or NaN), each row's, and their column.

    A sample matches its own name, or a TCGA barcode's patient, or a name that it extends by a suffix.
    """
    normalized = [_normalize_sample_name(name) for name in samples]
    prefixes = [["-".join(name.split("-")[:k]) for k in range(name.count("-") + 1, 0, -1)] for name in normalized]
    table = clinical.table[[SAMPLE_COLUMN]] if SAMPLE_COLUMN in clinical.table else clinical.table
    joins = []
    for column, values in table.items():
        row_keys = values.map({value: _normalize_sample_name(value) for value in values.unique()})
        row_keys = row_keys.map(lambda key: match[1] if (match := TCGA.match(key)) else key)
        known = set(row_keys) - {""}
        matched = pd.Series(
            [next((prefix for prefix in candidates if prefix in known), None) for candidates in prefixes], dtype=object
        )
        joins.append((matched, row_keys, column))
    match_counts = np.array([matched.nunique() for matched, _, _ in joins])
    if not match_counts.any():
        raise InputError(f"No column of {clinical.name} names the expression's samples, such as {samples[0]}.")
    return joins[choose_key_column(table, match_counts, clinical.name, allow_row_numbers=False)]


def _encode_covariates(clinical: ClinicalTable, rows: pd.Index, names: list[str]) -> pd.DataFrame:
    """Numbers, with the median for a missing one, or an indicator for each level but the most frequent."""
    terms = [pd.DataFrame(index=rows)]
    for name in names:
        column = clinical.require_column("for a covariate", name)
        text, values = clinical.table[column][rows].map(normalize_label), clinical.parse_numbers(column)[rows]
        if values.count() == (text != "").sum():
            terms.append(values.fillna(values.median()).to_frame())
        elif text.nunique() > MAX_LEVELS:
            row = text.index[values.isna() & (text != "")][0]
            raise InputError(
                f"The covariate '{column}' is not numeric (row {row} has '{clinical.table[column][row]}'), and has "
                f"{text.nunique()} values; the limit for text is {MAX_LEVELS}."
            )
        else:
            terms.append(pd.get_dummies(text, dtype=float).drop(columns=text.mode()[0]))
        if not (terms[-1].std() > 0).any():
            raise InputError(f"The covariate '{column}' is the same, or missing, in all patients.")
    table = pd.concat(terms, axis=1)
    return (table - table.mean()) / table.std()


def _load_clinical_table(
    clinical: pd.DataFrame | Path | None, follow_up: Path | None, expression: Expression, options: Options
) -> ClinicalTable:
    if follow_up is not None and not (follow_up.is_file() and isinstance(clinical, Path)):
        raise InputError(f"follow_up is {follow_up}; it must be a file, with the GDC's clinical.tsv as clinical.")
    if isinstance(clinical, Path):
        return read_clinical_table(clinical, follow_up, options)
    if clinical is None and not expression.annotations.shape[1]:
        raise InputError(f"{expression.name} holds no outcomes. Give a clinical table (survival_clinical).")
    if clinical is None:
        table = expression.annotations.rename_axis(SAMPLE_COLUMN).reset_index(allow_duplicates=True)
        return create_clinical_table(table, f"The obs of {expression.name}")
    if not isinstance(clinical.index, pd.RangeIndex) or clinical.index.name:
        clinical = clinical.rename_axis(clinical.index.name or "row name").reset_index(allow_duplicates=True)
    return create_clinical_table(clinical, "clinical")


def _check_missing_times(rows: pd.DataFrame, clinical_name: str) -> None:
    """`rows` has the months, event and key of the clinical rows that match a sample."""
    patients = rows.dropna(subset="event").groupby("key")[["months", "event"]].max()
    missing = patients["months"].isna().groupby(patients["event"]).agg(["sum", "size", "mean"])
    if len(missing) < 2 or np.ptp(missing["mean"]) <= MAX_MISSING_TIME_IMBALANCE:
        return
    event = missing["mean"].idxmax()
    if (count := missing.at[event, "sum"]) >= MIN_MISSING_TIMES:
        hint = "" if event else f" The GDC has their times in {FOLLOW_UP_FILE}: put that file beside the table."
        raise InputError(
            f"{clinical_name} gives no time for {count} of the {missing.at[event, 'size']} patients "
            f"{'with' if event else 'without'} an event, and dropping them would bias the cohort.{hint}"
        )


def _select_patients(
    samples: pd.Index, clinical: ClinicalTable, outcomes: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, int], str]:
    """One sample for each patient, with its outcome and clinical row, by its index in `samples`; the number dropped
    for each reason; and the column that names the patients."""
    matched, row_keys, column = _match_samples(samples, clinical)
    rows = outcomes.assign(key=row_keys, row=outcomes.index)[row_keys.isin(matched.dropna())]
    _check_missing_times(rows, clinical.name)
    rows = rows.dropna()
    conflicting = rows["key"][rows.groupby("key")["event"].transform("nunique") > 1]
    latest = rows.sort_values("months", ascending=False, kind="stable").drop_duplicates("key").set_index("key")
    table = latest.reindex(matched).set_axis(range(len(samples))).assign(key=matched, sample=samples)
    table["code"] = [
        int(match[2] or 0) if (match := TCGA.match(_normalize_sample_name(name))) else 0 for name in samples
    ]
    dropped = {"repeated_clinical_rows": len(rows) - len(latest)}

    def drop_samples(reason: str, is_dropped: pd.Series) -> None:
        nonlocal table
        dropped[reason], table = int(is_dropped.sum()), table[~is_dropped]

    drop_samples("normal_tissue", table["code"] >= FIRST_NORMAL_CODE)
    drop_samples("no_clinical_row", table["key"].isna())
    drop_samples("missing_follow_up", table["months"].isna())
    drop_samples("conflicting_outcomes", table["key"].isin(conflicting))
    table = table.sort_values(["code", "sample"], kind="stable").astype({"row": int})
    if (patient_column := clinical.find_column(*PATIENT_COLUMNS)) is not None:
        patient_ids = clinical.table[patient_column][table["row"]].to_numpy()
        table["key"] = table["key"].mask(patient_ids != "", patient_ids)
    drop_samples("further_samples_of_a_patient", table["key"].duplicated())
    return table.sort_values("sample"), dropped, column  # sorted, so that folds do not depend on the files' order


def read_bulk_cohort(
    expression: AnnData | FilePath,
    clinical: pd.DataFrame | FilePath | None = None,
    *,
    follow_up: FilePath | None = None,
    survival_time: str | None = None,
    survival_event: str | None = None,
    survival_time_unit: str | None = None,
    survival_covariates: str | Sequence[str] | None = None,
) -> AnnData:
    """Match a bulk cohort's expression with its outcomes, for `tl.rank_survival_risk`.

    Parameters
    ----------
    expression
        A table in either orientation, an h5ad or an AnnData, of counts, TPM, intensities or log values.
    clinical
        The outcomes: a table of the GDC, cBioPortal, Xena or your own. Default: the obs of `expression`.
    follow_up
        The GDC's table of visits. Default: `follow_up.tsv` beside `clinical`, if there is one.
    survival_time
        The column with follow-up time. Default: the one that is named like `survival_event`.
    survival_event
        The column in which 1 or Dead marks an event. Default: the one named like `survival_time`, or overall survival.
    survival_time_unit
        `days`, `months` or `years`. Default: found from the column's name, or its values.
    survival_covariates
        Clinical columns to validate against: a sequence, or one string with commas.

    Returns
    -------
    One tumor sample for each patient. X is log2 expression under human gene symbols, obs has `months` and `event`,
    `obsm["covariates"]` the standardized covariates, and `uns["sctumor"]["bulk_cohort"]` (JSON text) what was dropped.
    """
    options = Options(
        survival_time=survival_time,
        survival_event=survival_event,
        survival_time_unit=survival_time_unit,
        survival_covariates=join_strings("survival_covariates", survival_covariates, ","),
    )
    expression_source = expression if isinstance(expression, AnnData) else check_path("expression", expression)
    if expression_source is None:
        raise InputError("expression is None; it must be a path or an AnnData.")
    clinical_source = clinical if isinstance(clinical, pd.DataFrame) else check_path("clinical", clinical)
    bulk = read_expression(expression_source)
    table = _load_clinical_table(clinical_source, check_path("follow_up", follow_up), bulk, options)
    outcomes, columns = parse_outcomes(table, options, bulk.time_unit if clinical is None else None)
    patients, dropped, patient_column = _select_patients(bulk.values.index, table, outcomes)
    names = [name.strip() for name in re.split("[,;]", options.survival_covariates or "") if name.strip()]
    columns = msgspec.structs.replace(columns, patient=patient_column)
    summary = BulkCohortSummary(len(patients), int(patients["event"].sum()), dropped, bulk.units, names, columns)
    check_cohort_size(summary)
    return create_anndata(
        np.ascontiguousarray(bulk.values.to_numpy(np.float32)[patients.index]),
        patients.set_index("sample")[[keys.MONTHS, keys.EVENT]].rename_axis(None),
        pd.DataFrame(index=bulk.values.columns),
        obsm={keys.COVARIATES: _encode_covariates(table, pd.Index(patients["row"]), names).to_numpy(float)},
        uns={keys.STATE: {keys.BULK_COHORT: summary.to_json()}},
    )
