"""Small tables as people save them, and as spreadsheets can safely open them."""

import csv
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sctumor.io.compression import iterate_lines
from sctumor.io.workbook import is_workbook, read_worksheets
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name

if TYPE_CHECKING:
    import pandas as pd

SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 50
MAX_TEXT_BYTES = 2_000_000_000
SHIFTED_COLUMNS_HINT = "If the table's columns are shifted in some rows, download it again."
FORMULA = re.compile(r"^(?=[=+\-@\t\r])")

type Rows = dict[int, list[str]]  # by line number


class MissingHeaderError(InputError):
    """No line of a table names the columns that were asked for."""


def read_text(path: Path) -> str:
    return "".join(iterate_lines(path, MAX_TEXT_BYTES))


@dataclass(frozen=True)
class _HeaderQuery:
    names: Collection[str]
    any_one: bool

    def count_matches(self, fields: list[str]) -> int:
        """How many of the names are among `fields`; 0 if too few for a header."""
        expected = set(map(normalize_column_name, self.names))
        count = len(expected & set(map(normalize_column_name, fields)))
        return count if self.any_one or count == len(expected) else 0

    def create_error(self, path: Path, lines: Iterable[str]) -> MissingHeaderError:
        first = next((line.strip() for line in lines if line.strip()), "")
        description = f"It begins: {first[:120]}" if first else "It is empty."
        names = (" or " if self.any_one else " and ").join(map(repr, self.names))
        return MissingHeaderError(f"{path.name} has no header line with {names}. {description}")


def _order_header_candidates(starts: Iterable[str]) -> list[int]:
    """A comment, such as cBioPortal puts above its header, is the header only if no other line is."""
    is_comment = [start.lstrip('"').startswith("#") for start in starts]
    return sorted(range(len(is_comment)), key=is_comment.__getitem__)


def _find_header(path: Path, lines: list[str], query: _HeaderQuery, max_title_lines: int) -> tuple[int, str, list[str]]:
    for offset in _order_header_candidates(lines[:max_title_lines]):
        start = "".join(lines[offset : offset + 2])  # R's header for one column has no separator
        for separator in [separator for separator in SEPARATORS if separator in start] or ",":
            try:
                header = next(csv.reader([lines[offset]], delimiter=separator, skipinitialspace=True), [])
            except csv.Error as error:
                raise InputError(f"{path.name} is not a table: {error}") from error
            if query.count_matches(header):
                return offset, separator, header
    raise query.create_error(path, lines)


def find_header(path: Path, lines: list[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    """Among the first `lines` of `path`: the index of the one with the `required` columns, its separator and names."""
    return _find_header(path, lines, _HeaderQuery(required, any_one=False), len(lines))


def _read_text_rows(path: Path, query: _HeaderQuery) -> tuple[list[str], Rows]:
    lines = list(iterate_lines(path, MAX_TEXT_BYTES))
    offset, separator, header = _find_header(path, lines, query, MAX_TITLE_LINES)
    reader = csv.reader(lines[offset + 1 :], delimiter=separator, skipinitialspace=True)
    try:
        rows = [(offset + 1 + reader.line_num, row) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path.name} is not a table: {error}") from error
    return header, dict(rows)


def _read_workbook_rows(path: Path, query: _HeaderQuery) -> tuple[list[str], Rows]:
    """The rows of the worksheet whose header has the most of the names."""
    worksheets, headers = read_worksheets(path), dict[str, tuple[int, int]]()
    for name, rows in worksheets.items():
        for offset in _order_header_candidates("".join(row) for row in rows[:MAX_TITLE_LINES]):
            if count := query.count_matches(rows[offset]):
                headers[name] = count, offset
                break
    if not headers:
        raise query.create_error(path, (" ".join(row) for rows in worksheets.values() for row in rows))
    best, *ties = [name for name, (count, _) in headers.items() if count == max(headers.values())[0]]
    if ties:
        raise InputError(
            f"The worksheets '{best}' and '{ties[0]}' of {path.name} could both be the table. Hide or delete one."
        )
    rows, offset = worksheets[best], headers[best][1]
    return rows[offset], dict(enumerate(rows[offset + 1 :], offset + 2))


def read_rows(path: Path, required: Collection[str], *, any_one: bool = False) -> tuple[list[str], Rows]:
    """From text or a workbook: the header, which is the first line with the `required` columns, and the rows below."""
    read = _read_workbook_rows if is_workbook(path) else _read_text_rows
    header, rows = read(path, _HeaderQuery(required, any_one))
    header = [name.strip() for name in header]
    stripped = ((number, [value.strip() for value in row]) for number, row in rows.items())
    return header, {number: row for number, row in stripped if any(row) and row != header}


def read_table(path: Path, names: Collection[str]) -> pd.DataFrame:
    """A table with any of the columns `names`, as text, indexed by line number."""
    import pandas as pd

    header, rows = read_rows(path, names, any_one=True)
    width = max(map(len, rows.values()), default=0)
    table = pd.DataFrame([row + [""] * (width - len(row)) for row in rows.values()], list(rows), dtype=object)
    has_extra_field = (table.iloc[:, len(header) :] != "").any(axis=1)
    if table.shape[1] == len(header) + 1 and has_extra_field.mean() > 0.5:
        header = ["row name", *header]  # R leaves row names out of the header
    elif has_extra_field.any():
        raise InputError(
            f"{path.name}: row {has_extra_field.idxmax()} has more fields than the header. Put quotes around a value "
            f"with a separator in it. {SHIFTED_COLUMNS_HINT}"
        )
    return table.reindex(columns=range(len(header)), fill_value="").set_axis(header, axis=1)


def write_json(content: object, path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8")


def write_tsv(table: pd.DataFrame, path: Path, digits: int | None = None) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. `digits` are significant ones."""
    safe = table.copy(deep=False)
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        formulas = {v: f"'{v}" for v in table[name].unique() if isinstance(v, str) and FORMULA.match(v)}
        if formulas:
            safe[name] = table[name].astype(object).replace(formulas)
    safe.columns = safe.columns.astype(str).str.replace(FORMULA, "'", regex=True)
    separator = "," if path.suffix == ".csv" else "\t"
    safe.to_csv(path, sep=separator, index=False, lineterminator="\n", float_format=f"%.{digits}g" if digits else None)


def read_result_table(path: Path, index: str | None = None) -> pd.DataFrame:
    """A table that `write_tsv` wrote. The column `index` is read as text, without its protective apostrophe."""
    import pandas as pd

    table = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""], dtype={index: str}, low_memory=False)
    if index is None:
        return table
    return table.set_index(table.pop(index).str.replace(r"^'(?=[=+\-@])", "", regex=True))
