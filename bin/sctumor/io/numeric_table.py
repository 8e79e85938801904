"""A table of numbers with named rows and columns, as text. It is read a few rows at a time, and kept sparse."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched, chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from sctumor.io.compression import iterate_line_blocks, require_utf8
from sctumor.io.table_fields import split_fields
from sctumor.io.table_layout import MISSING_VALUES, NUMBER, TableLayout, UnclosedQuoteError, detect_layout
from sctumor.io.tables import MAX_TITLE_LINES
from sctumor.io.workbook import is_workbook, read_worksheets
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.errors import InputError
from sctumor.schema.types import Floats, Ints, Sparse

MAX_BYTES = 50e9
MAX_SCAN_BYTES = 100_000_000
TOTALS = r"(?i)(grand )?(total|sum)s?:?$|__|N_(unmapped|multimapping|noFeature|ambiguous)$"  # also HTSeq's and STAR's
MARK_NAMES = {".": "point", ",": "comma"}
GROUPED_NUMBER = r"^-?[1-9]\d{0,2}[.,]\d{3}$"  # either three decimals or a separator of thousands
# Patterns of each separator of thousands, and of the decimals that show it to be one.
THOUSANDS_MARKS = {"[ \u00a0\u202f'\u2019]": r"([.,]\d+)?", ",": r"\.\d+", r"\.": r",\d+"}
MIN_DISTINCT_IDENTIFIERS = 0.9
MIN_WORKSHEET_FRACTION = 0.2  # of the largest worksheet's cells
WORKSHEET_BLOCK_ROWS = 500


@dataclass(frozen=True)
class NumericTable:
    labels: pd.DataFrame  # the columns of text, or else the row numbers
    columns: pd.Index
    values: Sparse  # missing ones are NaN


@dataclass
class _NumberStyle:
    """What the values show of the meaning of a point and of a comma."""

    decimal_marks: set[str] = field(default_factory=set)  # in a number such as 0.125 or 2,5
    grouped_examples: dict[str, str] = field(default_factory=dict)  # by mark
    has_integers: bool = False  # other than zero

    def update(self, other: _NumberStyle) -> None:
        self.decimal_marks |= other.decimal_marks
        self.grouped_examples = other.grouped_examples | self.grouped_examples
        self.has_integers |= other.has_integers

    def check_ambiguity(self, path: Path, separator: str) -> None:
        """A table in which every number has three decimals is not ambiguous, nor is a point between commas."""
        for mark, example in self.grouped_examples.items():
            is_decimal = mark in self.decimal_marks or (mark, separator) == (".", ",")
            if not is_decimal and (self.has_integers or self.decimal_marks):
                raise InputError(
                    f"In {path.name}, {example} could have a decimal {MARK_NAMES[mark]} or a separator of thousands. "
                    "Save the table without such separators, and with commas between its columns if it has decimals."
                )


@dataclass(frozen=True)
class _Block:
    labels: Ints  # rows x label columns, as objects
    values: Sparse
    style: _NumberStyle


def _parse_numbers(text: pa.StringArray) -> tuple[Floats, _NumberStyle]:
    """It raises ArrowInvalid for text that is no number."""
    is_integer, style = pc.ascii_is_decimal(text), _NumberStyle()
    if not is_integer.false_count:  # five times as fast as parsing them as floats
        integers = text.cast(pa.uint64()).to_numpy()
        return integers.astype(np.float32), _NumberStyle(has_integers=bool(integers.any()))
    for mark in MARK_NAMES:
        marked = text.filter(pc.match_substring(text, mark))
        # The first few usually show a decimal, which saves matching them all.
        if any(pc.match_substring_regex(part, GROUPED_NUMBER).false_count for part in (marked[:100], marked)):
            style.decimal_marks.add(mark)
        elif len(marked):
            style.grouped_examples[mark] = marked[0].as_py()
    if "," in style.decimal_marks or "," in style.grouped_examples:
        text = pc.replace_substring(text, ",", ".")
    numbers = pc.if_else(pc.is_in(text, pa.array(MISSING_VALUES)), "nan", text).cast(pa.float32()).to_numpy()
    style.has_integers = bool(numbers[is_integer.to_numpy(zero_copy_only=False)].any())
    return numbers.copy(), style  # Arrow's memory is read-only


def _parse_formatted_numbers(text: pa.StringArray) -> tuple[Floats, _NumberStyle]:
    """Also those whose separators of thousands cannot be decimal marks, such as 1 500 and 1,500.5."""
    try:
        return _parse_numbers(text)
    except pa.ArrowInvalid:
        for mark, decimal_mark in THOUSANDS_MARKS.items():
            is_grouped = pc.match_substring_regex(text, rf"^-?[1-9]\d{{0,2}}({mark}\d{{3}})+{decimal_mark}$")
            text = pc.if_else(is_grouped, pc.replace_substring_regex(text, mark, ""), text)
        return _parse_numbers(text)


class _BlockParser:
    def __init__(self, path: Path, layout: TableLayout) -> None:
        self.path, self.layout, self.width = path, layout, len(layout.names)
        self.is_label = np.isin(np.arange(self.width), layout.label_indices)
        # Each column's index among the labels, or among the values.
        self.positions = (np.where(self.is_label, self.is_label.cumsum(), (~self.is_label).cumsum()) - 1).astype("i4")

    def _describe_text(self, text: pa.StringArray, row_names: Ints, columns: Ints) -> str:
        values = text.to_pylist()
        invalid = (k for k, value in enumerate(values) if value not in MISSING_VALUES and not NUMBER.fullmatch(value))
        index = next(invalid, 0)
        advice = " Save it without separators of thousands." * bool(re.fullmatch(r"[0-9\s.,'\u2019]+", values[index]))
        return (
            f"{self.path.name} has text among its numbers: {values[index][:40]!r} in the row {row_names[index][:40]}, "
            f"column {self.layout.names[columns[index]]}.{advice}"
        )

    def parse_block(self, lines: bytes) -> _Block:
        layout = self.layout
        if layout.separator == " ":  # columns may be aligned with several
            lines = b"".join(
                b" ".join(line.split()) + b"\n" if b"  " in b" " + line else line
                for line in lines.splitlines(keepends=True)
            )
        fields = split_fields(lines, layout.separator, layout.zero)
        text, rows, columns = fields.text, fields.rows, fields.columns
        if b" " in lines or not lines.isascii():
            text = pc.utf8_trim_whitespace(text)
        row_count, is_inside = len(fields.row_lengths), columns < self.width
        is_label = is_inside & self.is_label.take(columns, mode="clip")
        labels = np.full((row_count, len(layout.label_indices)), layout.zero.strip(' "'), object)
        labels[rows[is_label], self.positions[columns[is_label]]] = pc.utf8_trim(text.filter(is_label), '"').to_pylist()

        def count_by_row(mask: Ints) -> Ints:
            return np.diff(rows[mask].searchsorted(np.arange(row_count + 1)))

        # A row without values is a blank line or a note. Empty fields past the last column are padding.
        is_empty = pc.equal(text, "").to_numpy(zero_copy_only=False)
        is_row = fields.row_lengths > count_by_row(is_empty | is_label)
        lengths = fields.row_lengths - count_by_row(is_empty & ~is_inside)
        for row in np.flatnonzero(is_row & (lengths != self.width))[:1]:
            cause = "is cut short" if lengths[row] < self.width else "has a separator that is not in quotes"
            raise InputError(
                f"{self.path.name} {cause}: the row {labels[row, 0][:40]} has {lengths[row]:,} fields for "
                f"{self.width:,} columns."
            )
        is_value = is_inside & ~is_label & is_row.repeat(fields.row_sizes)
        text = text.filter(is_value)
        try:
            numbers, style = _parse_formatted_numbers(text)
        except pa.ArrowInvalid as error:
            raise InputError(self._describe_text(text, labels[rows[is_value], 0], columns[is_value])) from error
        offsets = np.r_[0, (fields.row_sizes - count_by_row(~is_value))[is_row].cumsum()].astype(np.int32)
        shape = (len(offsets) - 1, self.width - len(layout.label_indices))
        values = sparse.csr_array((numbers, self.positions.take(columns[is_value]), offsets), shape)
        values.eliminate_zeros()
        return _Block(labels[is_row], values, style)


def _convert_workbook(path: Path) -> Iterator[bytes]:
    """The one worksheet with a table of numbers, as CSV. The others may have notes or annotations."""
    worksheets = read_worksheets(path)
    sizes = {name: sum(map(len, rows)) for name, rows in worksheets.items()}
    names = [name for name, size in sizes.items() if size > MIN_WORKSHEET_FRACTION * max(sizes.values())]
    if len(names) > 1:
        raise InputError(
            f"The worksheets '{names[0]}' and '{names[1]}' of {path.name} could both be the table. Hide one."
        )
    for rows in batched(worksheets[names[0]] if names else [], WORKSHEET_BLOCK_ROWS, strict=False):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([cell.replace("\n", " ") for cell in row] for row in rows)
        yield text.getvalue().encode()


def _scan_layout(path: Path) -> tuple[TableLayout, Iterator[bytes]]:
    """The layout, and the blocks of lines below the header."""
    blocks = _convert_workbook(path) if is_workbook(path) else iterate_line_blocks(path, MAX_BYTES)
    lines, byte_count = list[bytes](), 0
    for block in blocks:
        lines += filter(bytes.strip, block.splitlines())
        if len(lines) >= MAX_TITLE_LINES or ((byte_count := byte_count + len(block)) > MAX_SCAN_BYTES and lines[3:]):
            break
    layout = detect_layout([line.decode() for line in lines[:MAX_TITLE_LINES]], path.name)
    if len(layout.label_indices) == len(layout.names):
        raise InputError(f"{path.name} has no column of values. Its columns are {', '.join(layout.names[:20])}.")
    return layout, chain([b"\n".join(lines[layout.first_row_index :]) + b"\n"], blocks)


def _move_first_column(table: NumericTable, style: _NumberStyle) -> NumericTable:
    """A first column of numbers names the rows only if they are distinct integers. Otherwise it has values."""
    first = table.labels.iloc[:, 0]
    if first.str.isdigit().all() and first.nunique() > MIN_DISTINCT_IDENTIFIERS * len(first):
        return table
    try:
        numbers, first_style = _parse_formatted_numbers(pa.array(first, pa.string()))
    except pa.ArrowInvalid:
        return table
    style.update(first_style)
    labels = table.labels.iloc[:, 1:]
    return NumericTable(
        labels if labels.shape[1] else pd.DataFrame({"": np.arange(1, len(first) + 1).astype(str)}, dtype=object),
        table.columns.insert(0, first.name),
        sparse.hstack([sparse.csr_array(numbers[:, None]), table.values], "csr"),
    )


def _drop_totals(table: NumericTable) -> NumericTable:
    is_row, is_column = ~pd.Index(table.labels.iloc[:, 0]).str.match(TOTALS), ~table.columns.str.match(TOTALS)
    if is_row.all() and is_column.all():
        return table
    values = table.values[np.flatnonzero(is_row)][:, np.flatnonzero(is_column)]
    return NumericTable(table.labels[is_row], table.columns[is_column], values)


def read_numeric_table(path: Path) -> NumericTable:
    # Freeing this raises glibc's thresholds for returning memory, so each block reuses the pages of the previous one.
    # Page faults otherwise double the time.
    np.empty(30_000_000, np.uint8)
    try:
        with require_utf8(path):
            layout, line_blocks = _scan_layout(path)
            parser = _BlockParser(path, layout)
            blocks = list(map_in_threads(parser.parse_block, line_blocks))
    except UnclosedQuoteError as error:
        raise InputError(f"{path.name} has a line break inside quotation marks, or an unclosed one.") from error
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{path.name} is not a table: {str(error)[:200]}") from error
    names, style = pd.Index(layout.names, dtype=object), _NumberStyle()
    for block in blocks:
        style.update(block.style)
    labels = pd.DataFrame(np.vstack([block.labels for block in blocks]), columns=names[parser.is_label], dtype=object)
    if (is_filled := (labels != "").any().to_numpy()).any():  # a spreadsheet's margin is an empty column
        labels = labels.loc[:, is_filled | (labels.columns != "")]
    table = NumericTable(labels, names[~parser.is_label], sparse.vstack([block.values for block in blocks], "csr"))
    if layout.is_first_column_ambiguous:
        table = _move_first_column(table, style)
    style.check_ambiguity(path, layout.separator)
    return _drop_totals(table)
