"""The check of a table argument. It is separate from arguments.py, which imports anndata."""

from collections.abc import Iterable

import pandas as pd

from sctumor.schema.errors import InputError


def check_table(name: str, table: object, columns: Iterable[str]) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{name} is a {type(table).__name__}; it must be a pandas DataFrame.")
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"{name} lacks the column(s) {', '.join(missing)}.")
    if table.empty:
        raise InputError(f"{name} has no rows.")
