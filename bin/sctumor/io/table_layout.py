"""The separator, the header and the columns of text of a table of numbers, from its first lines."""

import csv
import re
import statistics
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name

SEPARATORS = "\t;,| "
SCAN_CHARACTERS = 5000  # of each line, to find the separator and the header
SCAN_FIELDS = 500_000  # of whole rows, to find the columns of text
MAX_LEADING_LABELS = 10
MISSING_VALUES = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "nan", "NaN")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|NA|nan|-?inf", re.IGNORECASE)
ZERO = re.compile(r' *"?0([.,]0*)?(e\+0+)?"?')
# Numbers that describe a gene, as cBioPortal, featureCounts, Ensembl and CopyKAT put them beside the values.
ANNOTATION_NAME = re.compile(
    r"entrez(_?gene)?(_?id)?|gene_?id|(gene_)?(start|end|length)(_position)?|width|strand|chr|chrom(osome(_name)?)?"
    r"|chrompos|abspos"
)
IDENTIFIER_NAME = re.compile(r"|x|v1|unnamed.*|(.*[_.])?(id|index|gene|cell|barcode|sample|patient|name)s?")


class UnclosedQuoteError(ValueError):
    """A quoted field runs past the end of its line."""


@dataclass(frozen=True)
class TableLayout:
    separator: str
    names: list[str]  # of all columns
    label_indices: list[int]  # the columns that are read as text
    is_first_column_ambiguous: bool  # it has numbers, which may be identifiers or values
    zero: str  # as the file spells it
    first_row_index: int  # among the lines that were scanned


def is_annotation_name(name: str) -> bool:
    return ANNOTATION_NAME.fullmatch(normalize_column_name(name)) is not None


def _split_line(line: str, separator: str) -> list[str]:
    """Without the empty fields at its end."""
    fields = list(map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])))
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _count_numbers(fields: list[str]) -> int:
    return sum(count for field, count in Counter(fields).items() if NUMBER.fullmatch(field))


def _is_text(field: str) -> bool:
    return field not in MISSING_VALUES and not NUMBER.fullmatch(field)


def _find_header(lines: list[str], separator: str, file_name: str) -> tuple[int, list[int]]:
    """The indices of the header and of the rows below it. A title is a line with less than half of the fields."""
    rows = [_split_line(line[:SCAN_CHARACTERS], separator) for line in lines]
    widths = [sum(map(bool, row)) for row in rows]
    min_width = min(max(widths, default=0), 100) / 2
    full_indices = [
        index
        for index, line in enumerate(lines)
        if widths[index] > min_width or line[SCAN_CHARACTERS:].strip(separator)
    ]
    # The first full line is never a row of values, since a header may be numbers too.
    for previous, first in pairwise(full_indices):
        if 2 * _count_numbers(rows[first]) > widths[first]:
            # Of several lines above the numbers, such as a row of units, the header tells the columns apart.
            enough_names = len(rows[previous]) // 2 + 2
            candidates = (index for index in full_indices if index < first)
            header = max(candidates, key=lambda index: (min(len(set(rows[index])), enough_names), index))
            if 2 * _count_numbers(rows[header]) > widths[header] > 2 * len(set(rows[header])):
                raise InputError(f"{file_name} has no header line. Add one that names its columns.")
            return header, [index for index in full_indices if index >= first]
    start = "".join(lines[:1])[:80]
    raise InputError(f"{file_name} is not a table with a header and rows of numbers below it. It begins: {start!r}")


def _find_label_columns(names: list[str], rows: list[list[str]]) -> list[int]:
    text_counts: Counter[int] = Counter()
    for row in rows:
        texts = set(filter(_is_text, set(row)))
        text_counts.update(index for index, field in enumerate(row[: len(names)]) if field in texts)

    def get_column(index: int) -> list[str]:
        return [row[index] for row in rows if index < len(row)]

    indices = {index for index, count in text_counts.items() if count > _count_numbers(get_column(index))}
    indices |= {index for index, name in enumerate(names) if is_annotation_name(name)}
    indices |= {index for index, name in enumerate(names) if not name and not any(get_column(index))}
    # Numbers to the left of a leading column of text, such as row numbers, describe the row too.
    last_value_index = max(set(range(len(names))) - indices, default=0)
    leading = [index for index in indices if index < min(MAX_LEADING_LABELS, last_value_index)]
    return sorted(indices | set(range(max(leading, default=0))))


def detect_layout(lines: list[str], file_name: str) -> TableLayout:
    separator = max(
        SEPARATORS, key=lambda mark: sum(_count_numbers(_split_line(line[:SCAN_CHARACTERS], mark)) for line in lines)
    )
    header_index, row_indices = _find_header(lines, separator, file_name)
    if any(line.count('"') % 2 for line in lines[header_index + 1 : row_indices[0]]):
        raise UnclosedQuoteError
    names = _split_line(lines[header_index], separator)
    rows = [_split_line(lines[index], separator) for index in row_indices[: max(SCAN_FIELDS // len(names), 3)]]
    if statistics.median_high(map(len, rows)) == len(names) + 1:
        has_trailing_label = not names[0] or (
            _is_text(rows[0][-1]) and not _is_text(rows[0][0]) and lines[header_index].endswith(separator)
        )
        names.insert(len(names) if has_trailing_label else 0, "")  # R leaves row names out of the header
    label_indices = _find_label_columns(names, rows)
    is_ambiguous = 0 not in label_indices and not IDENTIFIER_NAME.fullmatch(normalize_column_name(names[0]))
    spellings = Counter(separator.join(lines[index][:SCAN_CHARACTERS] for index in row_indices).split(separator))
    zero = next((field for field, _ in spellings.most_common() if ZERO.fullmatch(field)), "0")
    return TableLayout(separator, names, sorted({0, *label_indices}), is_ambiguous, zero, row_indices[0])
