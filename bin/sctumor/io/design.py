"""The patient and the condition of each sample."""

import difflib
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from sctumor.io.sheet import MISSING_VALUES, TYPO_SIMILARITY
from sctumor.io.tables import read_table
from sctumor.schema import keys
from sctumor.schema.arguments import check_path
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name, normalize_label
from sctumor.schema.types import FilePath

FACTORS = (keys.PATIENT, keys.CONDITION)


def unify_labels(labels: pd.Series) -> pd.Series:
    """Labels that differ only in letter case or spacing get the first one's spelling. No value becomes ""."""
    codes, values = pd.factorize(labels)
    spellings = dict.fromkeys(MISSING_VALUES, "")
    unified = [spellings.setdefault(normalize_label(value), " ".join(str(value).split())) for value in values]
    return pd.Series(pd.Index([*unified, ""], dtype=object)[codes], labels.index)


def _normalize_sample_name(name: object) -> str:
    return normalize_label(name).removeprefix("'")  # cohort/samples.tsv protects formulas with an apostrophe


def read_design(sheet: Path | pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """patient and condition of the samples `names`, in the sheet's order. An empty patient is the sample's name."""
    title, table = (sheet.name, read_table(sheet, [keys.SAMPLE])) if isinstance(sheet, Path) else ("sheet", sheet)
    table = table.rename(columns=lambda name: normalize_column_name(str(name)))
    for factor in (name for name in FACTORS if name not in table):
        if matches := difflib.get_close_matches(factor, table.columns, n=1, cutoff=TYPO_SIMILARITY):
            raise InputError(f"{title} has the column '{matches[0]}'. Did you mean '{factor}'?")
    columns = [name for name in table.columns if name in (keys.SAMPLE, *FACTORS)]
    if keys.SAMPLE not in columns or len(columns) < 2 or len(set(columns)) < len(columns):
        raise InputError(
            f"{title} must have the column sample, and patient or condition, each once. It has: "
            f"{', '.join(table.columns)}."
        )
    names_by_key = {_normalize_sample_name(name): name for name in names}
    table = table[columns].set_axis(table[keys.SAMPLE].map(_normalize_sample_name).map(names_by_key).to_numpy(object))
    table = table[table.index.notna()]
    if table.index.has_duplicates:
        raise InputError(f"{title} has more than one row for the sample '{table.index[table.index.duplicated()][0]}'.")
    if missing := [name for name in names if name not in table.index]:
        raise InputError(
            f"{title} has no row for the sample '{missing[0]}'. The pipeline's cohort/samples.tsv lists every sample."
        )
    design = table.reindex(columns=FACTORS).apply(unify_labels).astype(object)
    patients = design[keys.PATIENT]
    return design.assign(**{keys.PATIENT: patients.where(patients != "", design.index.to_series())})


def read_sheet_argument(sheet: pd.DataFrame | FilePath | None, names: Sequence[str]) -> pd.DataFrame:
    """patient and condition by sample. Without a sheet, each sample is a patient and has no condition."""
    if sheet is None:
        return pd.DataFrame({keys.PATIENT: names, keys.CONDITION: ""}, pd.Index(names), dtype=object)
    return read_design(sheet if isinstance(sheet, pd.DataFrame) else check_path("sheet", sheet), names)


def find_pipeline_sheet(inputs: Sequence[Path]) -> Path | None:
    """cohort/samples.tsv, if `inputs` is the pipeline's --outdir."""
    return path if len(inputs) == 1 and (path := inputs[0] / "cohort/samples.tsv").exists() else None
