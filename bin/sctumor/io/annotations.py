"""The user's own knowledge of cells: a metadata table, and which cells are known to be normal."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.io.key_column import choose_key_column
from sctumor.io.tables import MissingHeaderError, read_rows, read_table
from sctumor.schema.barcodes import count_barcodes, match_barcodes
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name, normalize_label
from sctumor.schema.types import Bools


def read_metadata(path: Path, columns: Sequence[str], barcodes: pd.Index) -> pd.Series:
    """The first of `columns` that the table has, by barcode. The barcode column is whichever holds the sample's."""
    table = read_table(path, columns)
    names = [normalize_column_name(name) for name in table.columns]
    column = next(name for name in columns if normalize_column_name(name) in names)
    match_counts = count_barcodes(barcodes, [pd.Index(values) for _, values in table.items()])
    if not match_counts.any():
        raise InputError(f"No column of {path.name} holds this sample's barcodes, such as {barcodes[0]}.")
    key_index = choose_key_column(table, match_counts, path.name, allow_row_numbers=True)
    pairs = table.iloc[:, [key_index, names.index(normalize_column_name(column))]].set_axis(["key", "value"], axis=1)
    pairs = pairs.drop_duplicates()
    rows = match_barcodes(barcodes, pd.Index(pairs["key"]))
    matched = pairs.iloc[rows[rows >= 0]]
    if (is_repeated := pairs["key"].duplicated(keep=False)[matched.index]).any():
        barcode = pairs["key"][is_repeated.idxmax()]
        raise InputError(f"{path.name} gives barcode {barcode} more than one '{column}'.")
    return pd.Series(np.where(rows >= 0, pairs["value"].to_numpy()[rows], None), index=barcodes)


def has_column(path: Path, column: str) -> bool:
    try:
        return bool(read_rows(path, [column]))
    except MissingHeaderError:
        return False


def read_cell_values(annotations: pd.DataFrame, metadata: Path | None, column: str) -> pd.Series:
    """Each cell's value as text, or "": from `metadata` or, where that lacks the column, the counts file."""
    matches = [name for name in annotations if normalize_column_name(str(name)) == normalize_column_name(column)]
    if metadata is not None and (not matches or has_column(metadata, column)):
        labels = read_metadata(metadata, [column], annotations.index)
    elif matches:
        labels = annotations[column if column in matches else matches[0]]
    else:
        available = ", ".join(map(str, annotations.columns)) or "none; give a metadata table"
        raise InputError(f"The cells have no column '{column}'. Their columns are: {available}.")
    return labels.astype(object).where(labels.notna(), "").astype(str).str.strip()


def read_cell_groups(annotations: pd.DataFrame, metadata: Path | None, column: str) -> pd.Series:
    """The same, with values that differ only in letter case or spacing spelled as the first of them."""
    text = read_cell_values(annotations, metadata, column)
    spelling = {normalize_label(value): value for value in reversed(text.unique())}
    return text.map({value: spelling[normalize_label(value)] for value in text.unique()})


def read_cell_labels(annotations: pd.DataFrame, metadata: Path | None, column: str) -> pd.Series:
    """The same, as `normalize_label` writes them."""
    text = read_cell_values(annotations, metadata, column)
    return text.map({label: normalize_label(label) for label in text.unique()})


def parse_label_list(values: str, present: set[str]) -> set[str]:
    """The labels in `values`, a list separated by commas, semicolons or bars."""
    single_label = normalize_label(values)
    # A label may hold a separator itself ("T cell, CD8+"): the first reading that names only real labels wins.
    interpretations = [{single_label}] + [
        set(map(str.strip, re.split(separators, single_label))) - {""} for separators in (";", r"\|", "[,;|]")
    ]
    return next(
        (interpretation for interpretation in interpretations if interpretation <= present), interpretations[-1]
    )


def find_named_cells(annotations: pd.DataFrame, metadata: Path | None, column: str, values: str) -> Bools:
    labels = read_cell_labels(annotations, metadata, column)
    present = set(labels)
    if not (expected := parse_label_list(values, present)) & present:
        available = ", ".join(sorted(present - {""})[:30]) or "none"
        raise InputError(f"No cell has '{values}' in column '{column}'. Its values are: {available}.")
    return np.asarray(labels.isin(expected))
