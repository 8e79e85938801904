"""Read a sample sheet, and find all of its problems."""

import difflib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from sctumor.io.tables import read_rows
from sctumor.schema.columns import COLUMNS, SYNONYMS
from sctumor.schema.constants import get_directory_name
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name, normalize_label

MAX_ROWS = 100_000
MAX_SHEET_BYTES = 100_000_000
MISSING_VALUES = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")  # as R, pandas and people write "no value"
TYPO_SIMILARITY = 0.85  # difflib's ratio
URI = re.compile(r"^[a-z][a-z0-9+]*://", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Problem:
    row: int  # the line of the file, as a spreadsheet numbers it; 0 for the header
    column: str
    text: str

    def __str__(self) -> str:
        return f"{f'row {self.row}' if self.row else 'header'}, column {self.column}: {self.text}"


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, str]  # only the known columns, and only those with a value
    part: tuple[str, int] | None = None  # of a split row: that row's directory name, and the part's index

    @property
    def sample(self) -> str:
        return self.values.get("sample", "")


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    problems: list[Problem]


def _check_header(header: list[str]) -> list[Problem]:
    problems = [Problem(0, name, "appears more than once.") for name in COLUMNS if header.count(name) > 1]
    missing_columns = [name for name in COLUMNS if name not in header]
    for name in header:
        # Other columns are the user's own, unless one is a likely typo for a missing column.
        if name not in COLUMNS and (
            matches := difflib.get_close_matches(name, missing_columns, n=1, cutoff=TYPO_SIMILARITY)
        ):
            problems.append(Problem(0, name, f"is not a known column. Did you mean '{matches[0]}'?"))
    return problems


def _read_row(line: int, header: list[str], values: list[str]) -> tuple[dict[str, str], list[Problem]]:
    problems = []
    if any(values[len(header) :]):
        text = f"has {len(values)} fields for {len(header)} columns. Put quotes around a value with a separator in it."
        problems.append(Problem(line, str(len(header) + 1), text))
    fields = dict(zip(header, values, strict=False))
    row = {}
    for name, column in COLUMNS.items():
        value = fields.get(name, "")
        if value == "" or (value.lower() in MISSING_VALUES and not column.required):
            if column.required:
                problems.append(Problem(line, name, "is empty."))
        elif re.search(r"[\x00-\x1f\x7f]", value):
            problems.append(Problem(line, name, "holds a line break or another control character."))
        elif not column.choices:
            row[name] = value if column.is_file else value.replace("\N{NO-BREAK SPACE}", " ")
        elif (choice := SYNONYMS.get(normalize_column_name(value), normalize_column_name(value))) in column.choices:
            row[name] = choice
        else:
            problems.append(Problem(line, name, f"is '{value}'; use one of {', '.join(column.choices)}."))
    for name, required_name in (
        ("normal_column", "normal_values"),
        ("normal_values", "normal_column"),
        ("truth_values", "truth_column"),
        ("cell_type_column", "matched_cells"),
    ):
        if name in row and required_name not in row:
            problems.append(Problem(line, required_name, f"is empty, but {name} is set."))
    if "alleles" in row and "bam" in row:
        problems.append(Problem(line, "bam", "is set beside alleles; give one of the two."))
    if "microns_per_unit" in row:
        row["microns_per_unit"] = scale = row["microns_per_unit"].replace(",", ".")
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", scale, re.IGNORECASE) or float(scale) == 0:
            problems.append(Problem(line, "microns_per_unit", f"is '{scale}'; give a number above 0."))
    return row, problems


def _check_sample_names(rows: list[Row]) -> list[Problem]:
    problems, first_rows = [], dict[str, Row]()
    for row in (row for row in rows if row.sample):
        key = get_directory_name(row.sample).lower()  # some file systems ignore letter case
        other = first_rows.setdefault(key, row)
        if other is not row:
            conflict = "is also in" if other.sample == row.sample else "would share a directory with"
            problems.append(Problem(row.line, "sample", f"'{row.sample}' {conflict} row {other.line}."))
    return problems


class SampleIndex:
    """The rows by their normalized sample name."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = {normalize_label(row.sample): row for row in rows}
        self._unsplit_rows = [row for row in rows if "split_by" in row.values]

    def find_row(self, sample: str) -> Row | None:
        """Until a merged object is split, its row matches every name that one of its parts could have."""
        key = normalize_label(sample)
        candidates = (row for row in self._unsplit_rows if key.startswith(f"{normalize_label(row.sample)}_"))
        return self._rows.get(key) or next(candidates, None)


def _check_matched_cells(rows: list[Row]) -> list[Problem]:
    problems, index = [], SampleIndex(rows)
    for row in (row for row in rows if "matched_cells" in row.values):
        name = row.values["matched_cells"]
        if (matched := index.find_row(name)) is None:
            problems.append(Problem(row.line, "matched_cells", f"is '{name}', which is no sample of the sheet."))
        elif matched is row or matched.values.get("assay") == "spatial":
            problems.append(Problem(row.line, "matched_cells", f"is '{name}', which is a slide and not single cells."))
        elif row.values.get("assay") == "cells":
            problems.append(Problem(row.line, "matched_cells", "is set, but the row is not a slide."))
    return problems


def _expand_split_row(row: Row, parts: Path | None) -> list[Row]:
    """`parts` holds <id>.parts.json for each row that `sctumor split` has split."""
    source = get_directory_name(row.sample)
    if parts is None or not (names_file := parts / f"{source}.parts.json").exists():
        return [row]
    shared = {name: value for name, value in row.values.items() if name not in ("split_by", "layer")}
    names = (f"{row.sample}_{' '.join(value.split())}" for value in json.loads(names_file.read_text()))
    return [replace(row, values=shared | {"sample": name}, part=(source, index)) for index, name in enumerate(names)]


def read_sheet(path: Path, parts: Path | None = None) -> Sheet:
    if path.is_file() and path.stat().st_size > MAX_SHEET_BYTES:
        raise InputError(f"{path.name} is over {MAX_SHEET_BYTES // 10**6} MB, the limit for a sample sheet.")
    names, lines = read_rows(path, [name for name, column in COLUMNS.items() if column.required])
    header = [normalize_column_name(name).replace("tumour", "tumor") for name in names]
    if not lines:
        raise InputError(f"{path.name} has a header but no samples.")
    if len(lines) > MAX_ROWS:
        raise InputError(f"{path.name} has {len(lines):,} rows; the limit is {MAX_ROWS:,}.")
    rows, problems = [], _check_header(header)
    for line, fields in lines.items():
        values, row_problems = _read_row(line, header, fields)
        rows += _expand_split_row(Row(line, values), parts)
        problems += row_problems
    return Sheet(rows, problems + _check_sample_names(rows) + _check_matched_cells(rows))


def find_missing_files(sheet: Sheet, base_directory: Path) -> list[Problem]:
    """Local files that do not exist. The pipeline asks Nextflow instead, which also reaches remote ones."""
    return [
        Problem(row.line, name, f"{base_directory / value} does not exist.")
        for row in sheet.rows
        for name, value in row.values.items()
        if COLUMNS[name].is_file and not URI.match(value) and not (base_directory / Path(value).expanduser()).exists()
    ]
