"""The fields of delimited text other than its zeros, through Arrow's CSV reader.

Two steps come before Arrow. Measured in CPU seconds on 20,000 cells x 33,694 genes, of which 97% are zeros:
- Separators become line breaks, so that Arrow reads one long column: 28 s, against 58 s for 20,000 columns.
- Zeros are dropped in 1.4 s, since no reader was faster than 17 s on all fields (Arrow, Polars, numpy.loadtxt).
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sctumor.io.table_layout import UnclosedQuoteError
from sctumor.schema.types import Ints

ROW_END = "\x1e"  # ASCII's record separator, as a field of its own
READ_OPTIONS = pyarrow.csv.ReadOptions(use_threads=False, block_size=2**31 - 1, column_names=["field"])
PARSE_OPTIONS = pyarrow.csv.ParseOptions(delimiter="\x1f", newlines_in_values=True, ignore_empty_lines=False)
CONVERT_OPTIONS = pyarrow.csv.ConvertOptions(column_types={"field": pa.binary()})


@dataclass(frozen=True)
class Fields:
    text: pa.StringArray
    rows: Ints
    columns: Ints
    row_sizes: Ints  # the fields of each row that are in `text`
    row_lengths: Ints  # with the zeros


def _drop_zeros(content: Ints, separator: int, zero: bytes) -> tuple[Ints, Ints]:
    """The other bytes, and for each remaining separator the number of zeros that followed it."""
    width, is_separator = len(zero) + 1, content == separator
    spans = [slice(offset, offset + max(len(content) - width, 0)) for offset in range(width + 1)]
    is_zero = is_separator[spans[0]] & is_separator[spans[-1]]
    for span, byte in zip(spans[1:], zero, strict=False):
        is_zero &= content[span] == byte
    is_kept = np.ones(len(content), bool)
    is_other = ~is_zero
    for span in spans[1:]:
        is_kept[span] &= is_other
    offsets = np.flatnonzero(is_kept)
    kept = content.take(offsets)
    separators = np.flatnonzero(kept == separator)[:-1]  # the last one ends the content
    return kept, np.append((offsets.take(separators + 1) - offsets.take(separators)) // width, 0)


def split_fields(lines: bytes, separator: str, zero: str | None) -> Fields:
    """`lines` ends with a line break. Fields that equal `zero` may be left out."""
    marked = lines.replace(b"\n", f"{separator}{ROW_END}{separator}".encode())
    row_count, content = (len(marked) - len(lines)) // 2, np.frombuffer(marked, np.uint8)
    if zero is None:
        zero_counts = np.zeros(np.count_nonzero(content == ord(separator)), np.int64)
    else:
        content, zero_counts = _drop_zeros(content, ord(separator), zero.encode())
    column = content.tobytes().translate(bytes.maketrans(separator.encode(), b"\n"))
    column.decode()  # raises UnicodeDecodeError
    table = pyarrow.csv.read_csv(pa.py_buffer(column), READ_OPTIONS, PARSE_OPTIONS, CONVERT_OPTIONS)
    text = table["field"].combine_chunks().view(pa.string())
    if len(text) != len(zero_counts):  # some separators were inside quotes
        field_ends = np.cumsum(pc.count_substring(text, "\n").to_numpy() + 1) - 1
        if field_ends[-1] >= len(zero_counts):
            raise UnclosedQuoteError
        if zero_counts[field_ends].sum() != zero_counts.sum():  # and so was a zero
            return split_fields(lines, separator, None)
        text, zero_counts = pc.replace_substring(text, "\n", separator), zero_counts[field_ends]
    is_field = pc.not_equal(text, ROW_END).to_numpy(zero_copy_only=False)
    if len(markers := np.flatnonzero(~is_field)) != row_count:
        raise UnclosedQuoteError
    indices = np.cumsum(np.r_[0, zero_counts[:-1] + 1])  # among all fields
    row_starts, row_sizes = np.r_[0, indices[markers] + 1], np.diff(markers, prepend=-1) - 1
    rows, columns = np.arange(row_count).repeat(row_sizes), indices[is_field] - row_starts[:-1].repeat(row_sizes)
    return Fields(text.filter(is_field), rows, columns, row_sizes, np.diff(row_starts) - 1)
