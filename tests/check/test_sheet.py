import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sctumor.cli import main
from sctumor.cli.plan import format_shell_arguments
from sctumor.io.sheet import read_sheet


def write_sheet(tmp_path, text):
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
    return tmp_path / "sheet.csv"


def test_all_problems_are_listed_at_once_by_row_and_column(tmp_path, capsys):
    (tmp_path / "a.h5ad").touch()
    text = (
        "sample,path,organism,normal_column,tumor_linage,microns_per_unit\n"
        "A,a.h5ad,rat,,,\n"
        "\n"
        "A,missing.h5ad,,kind,,\n"
        ",a.h5ad,,,,donor\n"
        "a,a.h5ad,,,,,extra\n"
    )
    assert main(["check", str(write_sheet(tmp_path, text))]) == 2
    lines = capsys.readouterr().err.splitlines()
    assert [line.strip().split(":")[0] for line in lines[1:]] == [
        "header, column tumor_linage",
        "row 2, column organism",
        "row 4, column normal_values",
        "row 4, column path",
        "row 4, column sample",
        "row 5, column microns_per_unit",
        "row 5, column sample",
        "row 6, column 7",
        "row 6, column sample",
    ]
    assert "Did you mean 'tumor_lineage'?" in lines[1]


def test_a_sheet_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeffRun 7\r\n;;;;\r\nN; Sample ;PATH;Tumour Lineage;Organism\r\nx;NA ; a.h5ad;B cell;N/A\r\n;;;;\r\n"
    sheet = read_sheet(write_sheet(tmp_path, text))
    assert sheet.problems == []
    assert {row.line: row.values for row in sheet.rows} == {4: {"sample": "NA", "path": "a.h5ad", "tumor_lineage": "b"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "It is empty"), ("sample,path\n", "no samples"), ("name,file\na,b\n", "It begins: name,file")],
)
def test_what_is_not_a_sheet_is_refused(text, message, tmp_path, capsys):
    assert main(["check", str(write_sheet(tmp_path, text))]) == 2
    assert message in capsys.readouterr().err


def test_each_step_gets_only_its_own_arguments(tmp_path):
    path = write_sheet(tmp_path, "sample,path,condition,tumor_lineage\nP 1,a.h5ad,treated,myeloid\n")
    assert main(["check", str(path), "--plan", str(tmp_path / "plan.json"), "--min-genes=300"]) == 0
    (row,) = json.loads((tmp_path / "plan.json").read_text())["samples"]
    assert row["id"] == "P_1"
    assert row["arguments"]["qc"] == "'--sample=P 1' --seed=0 --min-genes=300 --bin-microns=64"
    assert row["arguments"]["cna"] == "--tumor-lineage=myeloid --seed=0 --cna-engine=sctumor"
    assert row["arguments"]["call"].startswith("--tumor-lineage=myeloid --seed=0")


@given(st.text(st.sampled_from("a '\"$(`)\\;*!#&|<>é-"), min_size=1))
def test_a_shell_reads_any_value_as_text(value):
    process = subprocess.run(
        ["bash", "-c", f"printf %s {format_shell_arguments({'sample': value})}"], capture_output=True
    )
    assert process.stdout.decode() == f"--sample={value}"


def test_matched_cells_must_name_another_row_of_single_cells(tmp_path):
    text = (
        "sample,path,assay,matched_cells,cell_type_column,microns_per_unit,split_by\n"
        "Cells 1,a,,,,,\natlas,a,,,,,donor\n"
        'valid,a,Visium,cells 1,kind,"0,5",\npart,a,,atlas_P3,,,\n'
        "missing,a,,nobody,,,\nself,a,,self,,,\non_slide,a,,valid,,,\nhalf,a,,,kind,0,\n"
    )
    sheet = read_sheet(write_sheet(tmp_path, text))
    assert [(problem.row, problem.column) for problem in sorted(sheet.problems)] == [
        (6, "matched_cells"), (7, "matched_cells"), (8, "matched_cells"), (9, "matched_cells"), (9, "microns_per_unit"),
    ]  # fmt: skip
    assert (sheet.rows[2].values["assay"], sheet.rows[2].values["microns_per_unit"]) == ("spatial", "0.5")


def test_a_split_row_becomes_its_parts_and_each_gets_its_own_overrides(tmp_path, capsys):
    path = write_sheet(tmp_path, "sample,path,split_by,condition\nall,a.h5ad,donor,early\nother,b.h5ad,,\n")
    (tmp_path / "all.parts.json").write_text('["P1", "../P 2"]')
    (tmp_path / "o.csv").write_text("Sample;Cluster;Call\nALL_p1;3;Normal\n")
    arguments = [
        "check",
        str(path),
        f"--plan={tmp_path}/plan.json",
        f"--parts={tmp_path}",
        f"--overrides={tmp_path}/o.csv",
    ]
    assert main(arguments) == 0
    rows = json.loads((tmp_path / "plan.json").read_text())["samples"]
    assert [(row["id"], row["part"], row["condition"], bool(row["overrides"])) for row in rows] == [
        ("all_P1", ["all", 0], "early", True), ("all_.._P_2", ["all", 1], "early", False), ("other", None, "", False),
    ]  # fmt: skip
    (tmp_path / "o.csv").write_text("sample,cluster,call\nall_P9,3,normal\n")
    assert main(arguments) == 2
    assert "'all_P9', which is not in the sheet" in capsys.readouterr().err


def test_a_patients_samples_are_counted_without_the_rows_that_are_not_split(tmp_path):
    text = "sample,path,patient,split_by\na,a,P1,\nb,a,p1,\nc,a,P1,donor\nd,a,P2,\ne,a,,\nf,a,,\n"
    assert main(["check", str(write_sheet(tmp_path, text)), f"--plan={tmp_path}/plan.json"]) == 0
    rows = json.loads((tmp_path / "plan.json").read_text())["samples"]
    assert [row["patient_sample_count"] for row in rows if not row["split"]] == [2, 2, 1, 1, 1]
