"""A few columns of a table with millions of rows, which is parsed one block at a time."""

import csv
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from sctumor.io.compression import iterate_lines, open_decompressed
from sctumor.io.tables import find_header
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name

MAX_BYTES = 50e9
CHROMOSOME_AFFIXES = r"(?i)^chr|\.0$"  # pandas can write chromosome 5 as 5.0


def remove_pattern(values: pd.Series, pattern: str) -> pd.Series:
    """From each category of `values`. Categories that become equal are merged."""
    codes, names = pd.factorize(values.cat.categories.str.replace(pattern, "", regex=True))
    if len(names) == len(codes):
        return values.cat.rename_categories(names)
    return pd.Series(pd.Categorical.from_codes(codes[values.cat.codes.to_numpy()], names))


def _convert_block(block: pa.RecordBatch, path: Path) -> pa.RecordBatch:
    """Its numbers as integers, without the rows in which they are all empty, as a spreadsheet leaves them."""
    names = [field.name for field in block.schema if field.type == pa.float64()]
    if any(block[name].null_count for name in names):
        block = block.filter(np.any([block[name].is_valid() for name in names], axis=0))
    columns = dict(zip(block.column_names, block.columns, strict=True))
    for name in names:
        numbers = block[name].to_numpy(zero_copy_only=False)
        with np.errstate(invalid="ignore"):
            columns[name] = integers = numbers.astype(np.int32)
        if (is_invalid := (integers != numbers) | (integers < 0)).any():
            row = block.slice(int(is_invalid.argmax()), 1).to_pylist()[0]
            fields = ", ".join(f"{key} {'empty' if value is None else value}" for key, value in row.items())
            raise InputError(f"{path.name}: {name} must be a whole number of at least 0, in the row with {fields}.")
    return pa.record_batch(columns)


def read_columns(path: Path, kinds: Mapping[str, type], max_title_lines: int) -> pd.DataFrame:
    """The columns named by `kinds`: categorical for `str`, and non-negative for `int`."""
    lines = list(islice(iterate_lines(path, MAX_BYTES), max_title_lines))
    offset, separator, header = find_header(path, lines, list(kinds))
    first_row = next(filter(any, csv.reader(lines[offset + 1 :], delimiter=separator)), None)
    if first_row is None:
        raise InputError(f"{path.name} has a header but no rows.")
    has_row_names = len(first_row) == len(header) + 1 and first_row[-1] != ""  # R leaves them out of the header
    names = [""] * has_row_names + [normalize_column_name(name) for name in header]
    indices = {str(names.index(normalize_column_name(name))): name for name in kinds}
    # Numbers are parsed as floats, since R writes the position 100000 as 1e+05.
    arrow_types = {str: pa.dictionary(pa.int32(), pa.string()), int: pa.float64()}
    options = {
        "read_options": arrow_csv.ReadOptions(
            column_names=[str(index) for index in range(len(first_row))], skip_rows=offset + 1, block_size=1 << 22
        ),
        "parse_options": arrow_csv.ParseOptions(
            delimiter=separator, invalid_row_handler=lambda row: "error" if row.text.strip() else "skip"
        ),
        "convert_options": arrow_csv.ConvertOptions(
            include_columns=list(indices), column_types={key: arrow_types[kinds[name]] for key, name in indices.items()}
        ),
    }
    try:
        with open_decompressed(path, MAX_BYTES) as content:
            reader = arrow_csv.open_csv(content, **options)
            blocks = [_convert_block(block.rename_columns(list(kinds)), path) for block in reader]
    except pa.ArrowInvalid as error:
        raise InputError(f"{path.name} is cut short, or has a row that cannot be read: {str(error)[:200]}") from error
    table = pa.Table.from_batches(blocks).to_pandas(split_blocks=True)
    return table.assign(**{name: remove_pattern(table[name], r"^\s+|\s+$") for name in kinds if kinds[name] is str})
