"""A clinical table as text, with its columns found by name and its numbers read in any regional format."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.io.tables import SHIFTED_COLUMNS_HINT
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label

MISSING_PATTERN = re.compile(
    r"|'?[-\u2013\u2014]+|#?n/?a|nan|<na>|null|none|\.|\?|unknown|not reported|not available|\[.*\]"
)
MAX_MONTHS = 600  # larger times are in days
MAX_DAYS = 40_000  # a lifetime


def _normalize_header(name: object) -> str:
    return re.sub(r"[\W_]+", "", normalize_label(name))


@dataclass(frozen=True)
class ClinicalTable:
    table: pd.DataFrame  # text, with "" for missing; indexed by row number
    name: str

    def find_column(self, *names: str) -> str | None:
        keys = {_normalize_header(column): column for column in reversed(self.table.columns)}
        return next((keys[_normalize_header(name)] for name in names if _normalize_header(name) in keys), None)

    def require_column(self, purpose: str, *names: str) -> str:
        if (column := self.find_column(*names)) is None:
            available = ", ".join(self.table.columns[:60])
            raise InputError(f"{self.name} has no column '{names[0]}' {purpose}. Its columns are: {available}.")
        return column

    def create_value_error(self, column: str, is_invalid: pd.Series, expected: str) -> InputError:
        row = is_invalid.idxmax()
        return InputError(
            f"{self.name}: column '{column}' must hold {expected}, but {is_invalid.sum()} row(s) do not. Row {row} has "
            f"'{self.table[column][row]}'. {SHIFTED_COLUMNS_HINT}"
        )

    def _is_thousands_separator(self, column: str, text: pd.Series, mark: str, unit: str | None) -> bool:
        """Whether `mark`, a point or a comma, groups the digits of `text`. Otherwise it is the decimal mark."""
        marked = text[text.str.contains(mark, regex=False)]
        if marked.empty or not marked.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([^\d{mark}]\d+)?").all():
            return False
        if marked.str.count("[.,]").max() > 1:
            return True
        other_mark = "," if mark == "." else "."
        if text.str.fullmatch(rf"[-+]?\d*[{other_mark}](\d\d?|\d{{4,}})").any():
            return True
        # Every marked value reads both ways, as 2.285 does. Days are whole numbers.
        integers = pd.to_numeric(text[text.str.fullmatch(r"[-+]?[1-9]\d*")])
        if unit == "days" or (unit is None and integers.max() > MAX_MONTHS):
            return bool(pd.to_numeric(marked.str.replace(mark, "")).max() <= MAX_DAYS)
        if len(integers) > len(marked):
            raise InputError(
                f"{self.name}, row {marked.index[0]}: '{marked.iloc[0]}' in column '{column}' could have a decimal "
                "mark or a thousands separator. Save the table without thousands separators, or with another number "
                "of decimals than three."
            )
        return False

    def parse_numbers(self, column: str, unit: str | None = None) -> pd.Series:
        """NaN for a missing or non-numeric value. `unit` is that of a time, if it is known."""
        text = (
            self.table[column]
            .str.normalize("NFKC")
            .str.replace(r"(?<=\d)[\s'\u2019](?=\d{3})", "", regex=True)
            .str.replace("\u2212", "-")
        )
        numeric = text[text.str.fullmatch(r"[-+]?[\d.,]+")]
        for mark in [mark for mark in ".," if self._is_thousands_separator(column, numeric, mark, unit)]:
            text = text.str.replace(mark, "")
        return pd.to_numeric(text.str.replace(",", "."), errors="coerce").replace([np.inf, -np.inf], np.nan)

    def parse_times(self, column: str, unit: str | None) -> pd.Series:
        values = self.parse_numbers(column, unit)
        if (is_invalid := values.isna() & (self.table[column] != "")).any():
            raise self.create_value_error(column, is_invalid, "numbers")
        return values


def create_clinical_table(table: pd.DataFrame, name: str) -> ClinicalTable:
    text = table.loc[:, ~table.columns.duplicated()].rename(columns=str).astype(object)
    text = text.where(text.notna(), "").astype(str).astype(object)
    blank = [value for value in pd.unique(text.to_numpy().ravel()) if MISSING_PATTERN.fullmatch(normalize_label(value))]
    return ClinicalTable(text.mask(text.isin(blank), ""), name)
