import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sctumor.algorithms.calling.overrides import apply_overrides
from sctumor.algorithms.calling.rules import Decision
from sctumor.io.annotations import read_metadata
from sctumor.schema.barcodes import match_barcodes
from sctumor.schema.errors import InputError
from sctumor.schema.overrides import Override


@pytest.mark.parametrize(
    ("barcodes", "table_barcodes", "expected"),
    [
        (["A", "A-1"], ["A-1", "A"], [1, 0]),
        (["A", "A-1"], ["A.1", "A"], [1, 0]),
        (["A", "A-1"], ["A-1"], [-1, 0]),
        (["A-1", "C-1"], [" C", "A"], [1, 0]),
        (["A", "C"], ["c-1", "A.1"], [1, 0]),
        (["1_A-1"], ["X1_A.1"], [0]),
        (["A-1", "A-2", "C-1"], ["A", "C"], [-1, -1, 1]),  # A could be either library's
        (["A"], ["A-1", "A-2"], [-1]),
        (["A-1", "C"], ["A-2", "C-2"], [-1, -1]),
        (["A", "A"], ["C", "A", "A"], [1, 1]),
        (["A"], [], [-1]),
    ],
)
def test_barcodes_match_exactly_or_one_to_one(barcodes, table_barcodes, expected):
    assert list(match_barcodes(pd.Index(barcodes), pd.Index(table_barcodes))) == expected


barcode_lists = st.lists(st.sampled_from([a + b for a in "AC" for b in ("", "-1", ".1", "-2", ".2")]), unique=True)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(barcode_lists, barcode_lists)
def test_no_row_is_matched_twice_and_equal_barcodes_always_match(barcodes, table_barcodes):
    rows = match_barcodes(pd.Index(barcodes), pd.Index(table_barcodes))
    assert len(set(rows[rows >= 0])) == (rows >= 0).sum()
    for barcode in set(barcodes) & set(table_barcodes):
        assert table_barcodes[rows[barcodes.index(barcode)]] == barcode


def read_labels(tmp_path, text, barcodes):
    (tmp_path / "m.csv").write_text(text)
    return list(read_metadata(tmp_path / "m.csv", ["label"], pd.Index(barcodes)).fillna(""))


def test_metadata_tells_a_barcode_from_its_suffixed_twin(tmp_path):
    assert read_labels(tmp_path, "barcode,label\nA-1,tumor\nA,normal\n", ["A", "A-1", "C"]) == ["normal", "tumor", ""]


def test_metadata_as_r_writes_one_column(tmp_path):
    assert read_labels(tmp_path, '"label"\n"C-1"\t"tumor"\n"A-1"\t"normal"\n', ["A-1", "C-1"]) == ["normal", "tumor"]


def test_metadata_is_not_joined_on_row_numbers(tmp_path):
    assert read_labels(tmp_path, '"",cell_id,label\n1,2,tumor\n2,1,normal\n', ["1", "2"]) == ["normal", "tumor"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("A,tumor\nA,normal", "barcode A more than one 'label'"), ("A,T cell, CD8\nC,B\nG,B", "row 2 has more fields")],
)
def test_ambiguous_metadata_is_refused(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path, f"barcode,label\n{rows}\n", ["A", "C"])


def override_barcode(barcode, called_barcodes, all_barcodes):
    cells = pd.DataFrame(
        {"cluster": "0", "call": "normal", "clone": "", "reason": "", "evidence": ""}, called_barcodes, dtype="category"
    )
    cells["call"] = cells["call"].cat.add_categories("uncertain")
    zeros = np.zeros(len(cells))
    calls, reasons = cells["call"].array, cells["reason"].array
    decision = Decision(zeros, zeros, calls, reasons, reasons, "none_detected", "")
    overrides = [Override("sample", "barcode", barcode, "uncertain")]
    return list(apply_overrides(cells, cells["cluster"].array, overrides, decision, pd.Index(all_barcodes))[0]["call"])


def test_an_override_changes_only_the_cell_that_it_names():
    assert override_barcode("A-1", ["A", "A-1"], ["A", "A-1"]) == ["normal", "uncertain"]
    assert override_barcode("A", ["C-1", "A-1"], ["A-1", "C-1"]) == ["normal", "uncertain"]
    with pytest.raises(InputError, match="barcode A-1, which no called cell has"):
        override_barcode("A-1", ["A"], ["A", "A-1"])
