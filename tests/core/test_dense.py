import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sctumor.io import compression
from sctumor.io.clinical import create_clinical_table
from sctumor.io.numeric_table import read_numeric_table
from sctumor.io.table_fields import split_fields
from sctumor.schema.errors import InputError

CLEAN = "gene;a;b;c;d\nTP53;1;0;3;2,5\nEGFR;0;1500;2;0\n"


@given(st.integers(0, 999), st.sampled_from(",\t;| "), st.booleans(), st.sampled_from([0, 2]))
def test_what_pandas_writes_comes_back(tmp_path_factory, seed, separator, short_header, quoting):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("dense") / "t.txt"
    shape = rng.integers(3, 70, 2)
    table = pd.DataFrame((rng.poisson(1, shape) * rng.random(shape)).round(4)).add_prefix("c").add_prefix("g", axis=0)
    table.to_csv(path, sep=separator, index_label=False if short_header else "gene", quoting=quoting)
    actual = read_numeric_table(path)
    assert (list(actual.labels.iloc[:, 0]), list(actual.columns)) == (list(table.index), list(table.columns))
    np.testing.assert_allclose(actual.values.toarray(), table, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [CLEAN, CLEAN + "Total;1;1500;5;2,5\n", CLEAN + "__no_feature;9;9;9;9\n", CLEAN.replace("d\n", "d\n-;n;n;n;n\n")],
)
def test_totals_and_a_row_of_units_are_not_data(text, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    actual = read_numeric_table(tmp_path / "t.csv")
    assert (list(actual.columns), actual.values.toarray().tolist()) == (list("abcd"), [[1, 0, 3, 2.5], [0, 1500, 2, 0]])


def test_a_comma_that_could_mean_either_is_refused_and_one_that_cannot_is_read(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN.replace("2,5", "2").replace("1500", "1,500"))
    with pytest.raises(InputError, match="1,500 could have a decimal comma"):
        read_numeric_table(tmp_path / "t.csv")
    table = create_clinical_table(pd.DataFrame({"german": ["1.200", "340,5"], "english": ["1,200", "340.5"]}), "t")
    assert list(table.parse_numbers("german")) == list(table.parse_numbers("english")) == [1200, 340.5]


@given(
    st.lists(st.lists(st.text('0.,1 "é', max_size=5) | st.sampled_from(["0", "0.0", "a,0,b"]), min_size=2), min_size=1),
    st.sampled_from(["0", "0.0"]),
)
def test_fields_and_dropped_zeros_are_those_that_the_csv_module_wrote(rows, zero):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    fields = split_fields(text.getvalue().encode(), ",", zero)
    actual = [[zero] * length for length in fields.row_lengths]
    for value, row, column in zip(fields.text.to_pylist(), fields.rows, fields.columns, strict=True):
        actual[row][column] = value
    assert actual == rows


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_rows_are_whole_across_blocks(line_end, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "BLOCK_BYTES", 100)
    table = pd.DataFrame(rng.poisson(0.5, (120, 5))).add_prefix("c").add_prefix("g, ", axis=0)
    table.to_csv(tmp_path / "t.csv", lineterminator=line_end)
    actual = read_numeric_table(tmp_path / "t.csv")
    assert (list(actual.labels.iloc[:, 0]), actual.values.toarray().tolist()) == (
        list(table.index),
        table.values.tolist(),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2,5", "2").replace("1500", "1.500"), "1.500 could have a decimal point"),
        (CLEAN.replace("1500", "1.500"), "1.500 could have a decimal point"),
        (
            CLEAN.replace("1500", "1.500.000") + "MYC;1;1;1;1\n",
            "'1.500.000' in the row EGFR, column b. Save it without",
        ),
        (CLEAN + "MYC;1;1\n", "the row MYC has 3 fields for 5 columns"),
        (CLEAN + "MYC;1;1;1;1;0\n", "the row MYC has 6 fields for 5 columns"),
        (CLEAN + '"MYC;1;1;1;1\n"KRAS";1;1;1;1\n', "quotation mark"),
        (CLEAN.replace("TP53", '"TP\n53"'), "line break inside"),
        ("TP53,0,0,0,0,1,0,0,0\nEGFR,0,1,2,0,0,0,0,0\n", "no header line"),
    ],
)
def test_an_ambiguous_or_broken_table_is_refused_by_its_cause(text, message, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_numeric_table(tmp_path / "t.csv")


@pytest.mark.parametrize("rows", [["2.500", "11.125", "7.000", "3.250"], ["2.500", "11", "0.125", "3"]])
def test_three_decimals_are_read_where_the_other_numbers_settle_them(rows, tmp_path):
    (tmp_path / "t.tsv").write_text("gene\ta\tb\nTP53\t{}\t{}\nEGFR\t{}\t{}\n".format(*rows))
    assert read_numeric_table(tmp_path / "t.tsv").values.toarray().ravel().tolist() == list(map(float, rows))


@pytest.mark.parametrize("number", ["1 500", "1\u00a0500,0", "1'500", "1,500.0", "1.500,00"])
def test_an_unambiguous_separator_of_thousands_is_read(number, tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN.replace("1500", number) + "MYC;1;1;1;1\n")
    assert read_numeric_table(tmp_path / "t.csv").values.toarray()[1].tolist() == [0, 1500, 2, 0]
