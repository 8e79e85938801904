"""`sctumor report` on stored result directories."""

import json
import shutil
import tarfile
from pathlib import Path

import msgspec
import pandas as pd
import pytest
from matplotlib.figure import Figure

from sctumor import InputError, pl
from sctumor.cli import main
from sctumor.report.advice import recommend_next_step
from sctumor.report.arms import build_arm_table
from sctumor.report.cohort import CalledSample
from sctumor.report.plan import SampleRow
from sctumor.schema.summary import BarcodeCounts, CloneSummary, FalsePositiveRate, SampleSummary

SAMPLE_NAMES = {"cells": "<b>cells", "slide": "slide", "empty": "empty", "large": "large"}


def run_report(inputs, sample_ids, output_directory, *arguments):
    rows = [{"id": name, "sample": SAMPLE_NAMES[name], "unknown_key": 1} for name in sample_ids]
    (inputs / "plan.json").write_text(json.dumps({"samples": rows, "problems": []}))
    return main(["report", f"{inputs}/plan.json", f"--inputs={inputs}", f"--outdir={output_directory}", *arguments])


@pytest.fixture(scope="module")
def inputs(root, tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    with tarfile.open(root / "tests/format_1/results.tar.xz") as archive:
        archive.extractall(directory / "results")
    failures = {
        "failures/empty.failed": "The file is\nempty.",
        "stopped/large.CNA": "137\n3\n8 GB\n2h\nKilled\n",
        "stopped/cells.NORMALS": "1\n1\n2 GB\n2h\nsctumor: Stale file handle\n",
        "survival/subpopulations.failed": "Too few malignant cells.",
    }
    for name, text in failures.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    return directory


@pytest.fixture(scope="module")
def report(inputs, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    assert run_report(inputs, SAMPLE_NAMES, directory, "--branch=subpopulations", "--branch=survival") == 0
    return directory


@pytest.fixture(scope="module")
def summary(inputs):
    return SampleSummary.parse_json((inputs / "results/cells/summary.json").read_bytes())


def test_a_cohort_step_that_was_killed_is_reported_and_costs_no_other_result(inputs, tmp_path):
    for name in ("a", "b"):
        shutil.copytree(inputs / "results/cells", tmp_path / "results" / name, ignore=shutil.ignore_patterns("*.png"))
    (tmp_path / "stopped").mkdir()
    (tmp_path / "stopped/cohort.INTEGRATE").write_text("137\n3\n9 GB\n2h\nKilled\n")
    rows = [{"id": name, "sample": name, "condition": f"<{name}>"} for name in ("a", "b")]
    (plan := tmp_path / "plan.json").write_text(json.dumps({"samples": rows}))
    assert main(["report", str(plan), f"--inputs={tmp_path}", f"--outdir={tmp_path}", "--branch=cohort"]) == 0
    assert "2 tumor\n  no cohort: A task stopped: INTEGRATE" in (tmp_path / "cohort/summary.txt").read_text()
    assert "lack of memory" in (tmp_path / "multiqc_content/cohort_mqc.json").read_text()
    assert "<td>&lt;b&gt;</td>" in (tmp_path / "multiqc_content/verdicts_mqc.json").read_text()


def test_the_sample_table_agrees_with_the_cell_tables_and_lists_failures(inputs, report):
    table = pd.read_csv(report / "cohort/samples.tsv", sep="\t", index_col="folder")
    assert list(table["verdict"]) == ["tumor", "tumor", "failed", "failed"]
    malignant_count = 0
    for name in ("cells", "slide"):
        counts = pd.read_csv(inputs / f"results/{name}/cells.tsv", sep="\t")["call"].value_counts()
        assert table.loc[name, counts.index].to_dict() == counts.to_dict()
        malignant_count += counts["malignant"]
    assert list(table.loc["empty", ["why", "next_step"]]) == [
        "The file is empty.",
        "Fix the input, then rerun with -resume.",
    ]
    assert "more resources" in table.loc["large", "next_step"]
    assert json.loads((report / "samples/large/summary.json").read_text())["why"] == table.loc["large", "why"]
    methods = (report / "cohort/methods.txt").read_text()
    assert "and 2 failed" in methods
    assert f"{malignant_count} barcodes were malignant" in methods


def test_every_missing_result_has_its_reason(report):
    lines = (report / "cohort/summary.txt").read_text().splitlines()
    assert "cells lent no normal cells" in lines[-4]
    assert lines[-3:] == [
        "  no composition or signaling: slide: see the report",
        "  no subpopulations: Too few malignant cells.",
        "  no survival: Too few malignant cells.",
    ]
    validation = json.loads((report / "survival/validation.json").read_text())
    assert validation == {"format_version": 1, "ranked": False, "why": "Too few malignant cells."}


def test_sample_names_are_escaped(report):
    content = "".join(path.read_text() for path in report.glob("multiqc_content/*_mqc.json"))
    assert "&lt;b&gt;cells" in content
    assert "<b>" not in content


def test_nothing_is_written_if_every_sample_failed(inputs, tmp_path, capsys):
    assert run_report(inputs, ["empty", "large"], tmp_path) == 2
    assert "Every sample failed" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "Ready to use."),
        ({"verdict": "weak_signal"}, "Do not take this for tumor-free"),
        ({"counts": BarcodeCounts(200, 30, 45, 25, 100)}, "Many calls are uncertain"),
        ({"false_positive_rate": FalsePositiveRate(20, 1, 0.05, 0.24)}, "Ready to use."),
        ({"false_positive_rate": FalsePositiveRate(40, 2, 0.05, 0.17)}, "Some normal cells look malignant"),
    ],
)
def test_the_advice_follows_the_summary(changes, expected, summary):
    assert recommend_next_step(msgspec.structs.replace(summary, **changes)).startswith(expected)


def test_arm_changes_are_clonal_and_counted_once_for_a_patient(summary):
    def create_sample(name, patient, *clones):
        clone_summaries = [CloneSummary("clone", *clone) for clone in clones]
        row = SampleRow(name, name, patient_key=patient)
        return CalledSample(row, msgspec.structs.replace(summary, clones=clone_summaries), Path())

    arms = build_arm_table(
        [
            create_sample("a", "p1", (60, ["10q"], []), (40, ["10q", "3q"], [])),
            create_sample("b", "p1", (10, ["10q"], ["2p"])),
            create_sample("p1", "", (10, [], ["10q"])),
            create_sample("normal", ""),
        ]
    )
    assert arms.to_numpy().tolist() == [["human", "2p", 2, 0, 1], ["human", "10q", 2, 1, 1]]
    axes = Figure().subplots()
    assert pl.plot_arm_frequencies(arms, ax=axes) is axes.figure
    assert [bar.get_height() for bar in axes.patches] == [0, 1, -1, -1]
    with pytest.raises(InputError, match="arms is a str"):
        pl.plot_arm_frequencies("arms.tsv")
