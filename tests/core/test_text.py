import csv
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sctumor.io.tables import read_rows, write_tsv
from sctumor.schema.constants import get_directory_name
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options

values = st.text(st.characters(exclude_categories=("C", "Z")) | st.just(" "), min_size=1).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(values, values), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    title=st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, rows, separator, newline, encoding, title):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        lines = [["My cohort"], []] * title + [["Sample ", " PATH"], ["", ""], *rows, []]
        csv.writer(file, delimiter=separator, lineterminator=newline).writerows(lines)
    header, actual = read_rows(path, ["sample", "path"])
    assert header == ["Sample", "PATH"]
    assert list(actual.values()) == [list(row) for row in rows]
    assert min(actual) == 3 + 2 * title


def test_text_in_another_encoding_is_refused_with_the_fix(tmp_path):
    (tmp_path / "t.csv").write_bytes("sample,path\nJosé,x\n".encode("cp1252"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_rows(tmp_path / "t.csv", ["sample"])


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", "@x", "plain"], "+kind": pd.Categorical(["-a", "b", None]), "z": [-1, 2, 3]})
    write_tsv(table, tmp_path / "t.tsv")
    assert (tmp_path / "t.tsv").read_text() == "name\t'+kind\tz\n'=1+1\t'-a\t-1\n'@x\tb\t2\nplain\t\t3\n"


@given(st.text(min_size=1, max_size=300))
def test_any_name_gives_one_harmless_path_component(name):
    assert re.fullmatch(r"[A-Za-z0-9_+][A-Za-z0-9_.+-]{0,130}", get_directory_name(name))


def test_plain_names_are_kept_and_other_scripts_stay_distinct():
    assert [get_directory_name(name) for name in ("P1_tumor-2.a", "José 1", "../x")] == [
        "P1_tumor-2.a",
        "Jose_1",
        "_._x",
    ]
    assert get_directory_name("肿瘤") != get_directory_name("正常")


@pytest.mark.parametrize(
    "bad",
    [
        {"seed": -1},
        {"seed": 2**70},
        {"seed": "x"},
        {"seed": 1.5},
        {"seed": None},
        {"max_mito_percent": 101},
        {"cna_engine": "x"},
        {"min_counts": float("nan")},
    ],
)
def test_options_out_of_range_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Options(**bad)
