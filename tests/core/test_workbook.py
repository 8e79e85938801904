import zipfile

import openpyxl
import pandas as pd
import pytest

from sctumor.io import workbook
from sctumor.io.annotations import read_metadata
from sctumor.io.overrides import read_overrides
from sctumor.io.sheet import read_sheet
from sctumor.schema.errors import InputError
from sctumor.schema.overrides import Override

SHEET = [["sample", "path"], ["P1", "a.h5ad"]]


def write_workbook(path, worksheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    for name, rows in worksheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(path)
    return path


def test_a_sheet_keeps_its_text_numbers_merged_cells_and_row_numbers(tmp_path):
    rows = [[], [None, "Cohort"], [None, "Sample", "Path", "Patient"], [None, 12, "a.h5ad", "007"], [None, 1.5, "=1+1"]]
    worksheets = {"Notes": [["sample", "A unique name"]], "Samples": rows, "Old": SHEET}

    def edit(book):
        book["Samples"].merge_cells("D4:D5")
        book["Old"].sheet_state = "hidden"

    sheet = read_sheet(write_workbook(tmp_path / "sheet.any", worksheets, edit))
    assert [(row.line, row.values) for row in sheet.rows] == [
        (4, {"sample": "12", "path": "a.h5ad", "patient": "007"}),
        (5, {"sample": "1.5", "patient": "007"}),
    ]
    assert list(map(str, sheet.problems)) == ["row 5, column path: is empty."]


def test_metadata_and_overrides_are_read_from_workbooks(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", {"Cells": [["sample", "barcode", "call"], ["P1", "A-1", "normal"]]})
    assert read_overrides(path) == [Override("P1", "barcode", "A-1", "normal")]
    assert list(read_metadata(path, ["call"], pd.Index(["A-1"]))) == ["normal"]


def test_two_worksheets_with_the_header_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"'First' and 'Second' of t\.xlsx could both"):
        read_sheet(write_workbook(tmp_path / "t.xlsx", {"First": SHEET, "Second": SHEET}))


@pytest.mark.parametrize("limit", ["MAX_WORKBOOK_BYTES", "MAX_WORKSHEET_CELLS"])
def test_a_workbook_past_a_limit_is_refused(limit, monkeypatch, tmp_path):
    monkeypatch.setattr(workbook, limit, 3)
    with pytest.raises(InputError, match=r"the limit .* 'CSV UTF-8'"):
        read_sheet(write_workbook(tmp_path / "t.xlsx", {"Samples": SHEET}))


def test_an_archive_is_not_taken_for_a_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "sample,path\nP1,a.h5ad\n")
    with pytest.raises(InputError, match="outside an archive"):
        read_sheet(tmp_path / "t.zip")
