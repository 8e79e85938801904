"""The column by which a user's table is joined to cells or to patients."""

import re

import pandas as pd

from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name
from sctumor.schema.types import Ints

IDENTIFIER_NAME = re.compile(r"patient|sample|subject|case|donor|barcode|^cell$|(^|[_.])id$")
# As R, readr, pandas and people head a column of row numbers.
ROW_NUMBER_NAME = re.compile(r"|row_?(name|number)?s?|x1?|v1|\.\.\.1|unnamed:_0|index|#|n[or]?\.?")
RIVAL_FRACTION = 0.5  # of the most matches: with fewer, a column cannot be the key
TIE_FRACTION = 0.9


def _is_row_number_name(name: str) -> bool:
    return ROW_NUMBER_NAME.fullmatch(normalize_column_name(name)) is not None


def choose_key_column(table: pd.DataFrame, match_counts: Ints, file_name: str, *, allow_row_numbers: bool) -> int:
    """The index of the column with the most `match_counts`. `table` is text.

    Where identifiers are integers, row numbers match as well as they do, so the columns' names decide. Without
    `allow_row_numbers`, row numbers are refused if they alone match, and another column is named as an identifier.
    """
    order = sorted(range(table.shape[1]), key=lambda index: -match_counts[index])
    if not table.iloc[:, order[0]].str.fullmatch(r"\d*(\.0)?").all():
        return order[0]
    names = [str(name) for name in table.columns]
    identifiers = [index for index in order if IDENTIFIER_NAME.search(normalize_column_name(names[index]))]
    rivals = [index for index in order if match_counts[index] >= RIVAL_FRACTION * match_counts[order[0]]]
    named = [index for index in rivals if not _is_row_number_name(names[index])]
    best, *others = [index for index in rivals if index in identifiers] or named or rivals
    if not named and identifiers and not allow_row_numbers:
        raise InputError(
            f"In {file_name}, only the row numbers match the samples' names, and '{names[identifiers[0]]}' does not. "
            "Put the samples' names in a column named 'sample'."
        )
    for other in others:
        is_tie = match_counts[other] >= TIE_FRACTION * match_counts[best]
        if is_tie and not table.iloc[:, other].equals(table.iloc[:, best]):
            raise InputError(
                f"In {file_name}, the numbers in both '{names[best]}' and '{names[other]}' could be the identifiers "
                "to join on. Remove the column that is not."
            )
    return best
