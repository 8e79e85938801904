"""The worksheets of an Excel or OpenDocument workbook, as rows of text."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from sctumor.schema.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip (xlsx, ods) and OLE (xls)
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked: about 10 million cells
MAX_WORKSHEET_CELLS = 20_000_000  # from A1 to the last filled row and column
TEXT_ADVICE = "Save the table as 'CSV UTF-8'."


def is_workbook(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in SIGNATURES


def _format_cell(value: object) -> str:
    """A workbook stores every number as a float, and an error such as #N/A as an object with a `value`."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(getattr(value, "value", value))


def _read_worksheet(sheet: CalamineSheet, file_name: str, *, has_merged_cells: bool) -> list[list[str]]:
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_WORKSHEET_CELLS:
        raise InputError(
            f"The worksheet '{sheet.name}' of {file_name} spans over the limit of {MAX_WORKSHEET_CELLS:,} cells. "
            + TEXT_ADVICE
        )
    rows = [list(map(_format_cell, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    # A cell that is merged downward, such as a patient's, applies to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merged_cells else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def read_worksheets(path: Path) -> dict[str, list[list[str]]]:
    """The visible worksheets by name, each from cell A1."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        size, is_excel = path.stat().st_size, True
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
                is_excel = "content.xml" not in archive.namelist()
        if size > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} unpacks to over {MAX_WORKBOOK_BYTES // 10**6} MB, the limit for a workbook. {TEXT_ADVICE}"
            )
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            return {
                entry.name: _read_worksheet(
                    workbook.get_sheet_by_name(entry.name, load_merged_cells=is_excel),
                    path.name,
                    has_merged_cells=is_excel,
                )
                for entry in workbook.sheets_metadata
                if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook: {error}. Give an .xlsx, .xls or .ods file without a password, "
            "or a text table outside an archive."
        ) from error
