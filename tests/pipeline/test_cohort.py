"""A cohort of single-cell samples through real Nextflow, and reruns into its --outdir."""

import io
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from project import Project, Results
from simulate import score_against_truth

import sctumor
from sctumor.cli import main

SPECIAL_NAME = "=é <b>$(touch x) 'q'"
SHEET = f"""sample,path,patient,condition,tumor_lineage,metadata,normal_column,normal_values
mixed,data/mixed.h5ad,,before,,data/labels.csv,kind,T_cell;Macrophage
sorted,data/sorted.h5ad,P1,,,,,
adjacent,data/adjacent.h5ad,p1,,,,,
{SPECIAL_NAME},data/odd name's (1).h5ad,,,,,,
broken,data/broken.h5ad,P1,,,,,
"""
ARGUMENTS = ("--input", "sheets/sheet.csv", "--skip_cohort")
# What lost updates add up to: both counts are emptied when the CNA task is created.
LOSE_COUNTS = """
process {
    withName: CNA {
        ext.args = {
            nextflow.Global.session.executorFactory.executors.values()*.monitor
                .findAll { monitor -> monitor.hasProperty('availCpus') }
                .each { monitor -> monitor.availCpus = -1000; monitor.availMemory = -1000000000000 }
            ''
        }
        tag = { "lost${task.ext.args}" }
    }
}
"""


def run_cohort(project, demo, small):
    data = project.directory / "sheets/data"
    data.mkdir(parents=True)
    small.write_h5ad(data / "mixed.h5ad")
    small.obs[["cell_type"]].set_axis(["kind"], axis=1).to_csv(data / "labels.csv")
    demo[demo.obs["malignant"] == "malignant"].copy().write_h5ad(data / "sorted.h5ad")
    demo[demo.obs["malignant"] == "normal"][::3].copy().write_h5ad(data / "adjacent.h5ad")
    small.write_h5ad(data / "odd name's (1).h5ad")
    (data / "broken.h5ad").write_bytes((data / "mixed.h5ad").read_bytes()[:4000])
    project.write_file("sheets/sheet.csv", SHEET)
    project.log = project.run_pipeline(*ARGUMENTS)
    project.first_run = Results(shutil.copytree(project.outdir, project.directory / "first_run"))
    return project


@pytest.fixture(scope="module")
def cohort(root, demo, small, tmp_path_factory):
    """Assert on its `first_run`: later tests rerun the pipeline into its --outdir."""
    return run_cohort(Project(root, tmp_path_factory.mktemp("cohort")), demo, small)


def test_every_row_is_reported_and_a_failure_stops_nothing(cohort):
    samples = cohort.first_run.read_samples()
    assert samples["verdict"].to_dict() == {
        "mixed": "tumor",
        "sorted": "tumor",
        "adjacent": "none_detected",
        f"'{SPECIAL_NAME}": "tumor",
        "broken": "failed",
    }
    assert "cut short" in samples["why"]["broken"]
    assert cohort.first_run.read_summary("broken")["verdict"] == "failed"
    assert "failed: broken: broken.h5ad is damaged" in cohort.log
    pseudobulk = pd.read_csv(cohort.first_run.outdir / "cohort/malignant_pseudobulk.tsv", sep="\t", index_col="gene")
    assert list(pseudobulk.columns) == ["mixed", "sorted", f"'{SPECIAL_NAME}"]
    assert (pseudobulk.dtypes == "int64").all()


def test_baselines_from_named_cells_and_the_same_patient(cohort):
    assert "named cells" in cohort.first_run.read_summary("mixed")["reference"]["sources"]
    assert cohort.first_run.read_summary("sorted")["reference"]["sources"] == ["panel", "same patient: adjacent"]
    assert cohort.first_run.read_summary("sorted")["malignant_fraction"] > 0.95
    assert cohort.first_run.read_summary("adjacent")["reference"]["sources"] == ["panel", "own cells"]


def test_nextflow_the_command_line_and_python_give_the_same_table(cohort, small, tmp_path):
    counts_file = cohort.directory / "sheets/data/mixed.h5ad"
    assert main(["run", str(counts_file), f"--sample={SPECIAL_NAME}", "--outdir", str(tmp_path)]) == 0
    directory = cohort.first_run.outdir / "samples" / cohort.first_run.read_samples()["folder"].iloc[3]
    assert sorted(path.name for path in directory.iterdir()) == sorted(path.name for path in tmp_path.iterdir())
    for name in ("cells.tsv", "segments.seg", "summary.json"):
        assert (directory / name).read_text() == (tmp_path / name).read_text()

    adata = small.copy()
    sctumor.tl.call_malignant_cells(adata)
    expected = pd.read_csv(directory / "cells.tsv", sep="\t", index_col="barcode")
    # Through text, so that both tables have the types that read_csv infers.
    actual = pd.read_csv(io.StringIO(adata.obs[expected.columns].to_csv(index_label="barcode")), index_col="barcode")
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-4)
    assert score_against_truth(small.obs["malignant"], expected["call"])["f1"] > 0.95


def test_the_report_has_every_figure_and_users_text_stays_text(cohort):
    page = (cohort.first_run.outdir / "multiqc/multiqc_report.html").read_text()
    assert page.count('alt="Copy number by call"') == page.count('alt="Embedding"') == 4
    assert "&lt;b&gt;$(touch x)" in page
    assert "<b>$(touch" not in page
    assert "broken.h5ad is damaged" in page
    assert not list(cohort.directory.rglob("x"))


def test_edited_and_added_files_survive_a_failed_and_a_successful_rerun(cohort):
    outdir = cohort.outdir
    users_files = dict.fromkeys(["cohort/methods.txt", "unfinished/draft.txt", "samples/mixed/notes.txt"], b"mine")
    for name, content in users_files.items():
        (outdir / name).parent.mkdir(exist_ok=True)
        (outdir / name).write_bytes(content)
    before = cohort.read_files()

    cohort.write_file("sheets/failing.csv", "sample,path\nb,data/broken.h5ad\n")
    log = cohort.run_pipeline("--input", "sheets/failing.csv", "-resume", expect_success=False)
    assert "failed: b: broken.h5ad is damaged" in log
    after = cohort.read_files()
    assert {name for name, content in before.items() if after.get(name) != content} == {
        f"pipeline_info/{name}" for name in ("checksums.json", "execution_trace.txt", "execution_timeline.html")
    }

    assert "1 edited or earlier file(s) were moved" in cohort.run_pipeline(*ARGUMENTS, "-resume")
    assert cohort.list_tasks() == []
    assert cohort.read_archive() == {"cohort/methods.txt": b"mine"}
    assert {(outdir / name).read_bytes() for name in ("unfinished/draft.txt", "samples/mixed/notes.txt")} == {b"mine"}
    assert "DeepMalignant" in (outdir / "cohort/methods.txt").read_text()


def test_an_input_among_the_results_is_refused(cohort):
    cohort.write_file("again.csv", "sample,path\na,out/samples/mixed/mixed.h5ad\n")
    assert "is an input, and lies among results" in cohort.run_pipeline("--input", "again.csv", expect_success=False)
    assert (cohort.outdir / "samples/mixed/mixed.h5ad").exists()


def test_a_stub_run_archives_real_results_and_ends_after_the_executor_has_lost_count(cohort):
    cohort.write_file("lose.config", LOSE_COUNTS)
    cohort.write_file("sheets/one.csv", "sample,path\nmixed,data/mixed.h5ad\n")
    cohort.run_pipeline("--input", "sheets/one.csv", "-stub", "--explain", "-c", "lose.config", timeout=180)
    assert cohort.read_archive()["samples/mixed/cells.tsv"] == cohort.first_run.read_files("samples/mixed")["cells.tsv"]
    assert "CNA (lost)" in cohort.list_tasks()

    trace = cohort.read_trace()
    assert trace["cpus"].max() < max(os.process_cpu_count(), 2)
    script = Path(trace["workdir"]["EXPLAIN (mixed)"], ".command.run").read_text()
    assert f"OMP_NUM_THREADS={min(os.process_cpu_count(), 2)} " in script
    assert "OMP_NUM_THREADS=1 " in Path(trace["workdir"]["QC (mixed)"], ".command.run").read_text()


@pytest.mark.slow
def test_resume_reruns_only_what_an_edit_affects(project, demo, small):
    cohort = run_cohort(project, demo, small)

    def resume(*arguments):
        cohort.run_pipeline(*ARGUMENTS, "-resume", *arguments)
        return [task for task in cohort.list_tasks() if task not in ("CHECK_SHEET", "REPORT", "MULTIQC")]

    assert resume() == []
    assert cohort.list_tasks() == []

    # Two columns, a row, an override and the report's code.
    sheet = SHEET.replace("before", "after").replace("adjacent.h5ad,p1,,", "adjacent.h5ad,p1,,myeloid")
    cohort.write_file(
        "sheets/sheet.csv", "".join(f"{line}\n" for line in sheet.splitlines() if SPECIAL_NAME not in line)
    )
    barcode = cohort.read_table("samples/sorted/cells.tsv").query("call == 'malignant'")["barcode"].iloc[0]
    cohort.write_file("overrides.csv", f"sample,barcode,call\nsorted,{barcode},normal\n")
    cohort.edit_source("report/sections.py")
    assert resume("--overrides", "overrides.csv") == ["CALL (adjacent)", "CALL (sorted)"]
    assert cohort.read_samples()["condition"]["mixed"] == "after"
    assert cohort.read_summary("adjacent")["verdict"] == "weak_signal"
    assert cohort.read_summary("sorted")["overrides"]["cells_changed"] == 1
    assert "An analyst changed 1 of these calls" in (cohort.outdir / "cohort/methods.txt").read_text()

    # An option of CALL, and a sample that now fails: none of its old results may stay.
    cohort.write_file("sheets/data/labels.csv", "barcode,kind\nnone,T_cell\n")
    tasks = resume("--overrides", "overrides.csv", "--max_epochs", "20")
    assert tasks == ["CALL (adjacent)", "CALL (sorted)", "QC (mixed)"]
    assert cohort.read_summary("sorted")["model"]["epochs"] == 20
    assert [path.name for path in (cohort.outdir / "samples/mixed").iterdir()] == ["summary.json"]
    assert len(list((cohort.outdir / "samples").iterdir())) == 4
    archived = sorted(path.parent.name for path in cohort.outdir.glob("previous/*/samples/*/cells.tsv"))
    assert archived == [cohort.first_run.read_samples()["folder"].iloc[3], "mixed"]


@pytest.mark.slow
def test_resume_reruns_only_the_cohort_step_and_its_failure_costs_nothing_else(project, small):
    small.write_h5ad(project.directory / "a.h5ad")
    project.write_file("s.csv", "sample,path,condition\na,a.h5ad,x\nb,a.h5ad,y\n")
    assert "y_vs_x has no p-values. Too few patients" in project.run_pipeline("--input", "s.csv")
    calls = (project.outdir / "samples/a/cells.tsv").read_text()

    project.write_file("s.csv", "sample,path,condition\na,a.h5ad,x\nb,a.h5ad,z\nc,a.h5ad,z\n")
    project.write_file("fail.config", "process { withName: INTEGRATE { ext.args = '--unknown' } }")
    assert "no cohort: A task stopped" in project.run_pipeline("--input", "s.csv", "-resume", "-c", "fail.config")
    assert project.list_tasks() == ["CALL (c)", "CHECK_SHEET", "CNA (c)", "MULTIQC", "QC (c)", "REPORT"]
    assert (project.outdir / "samples/a/cells.tsv").read_text() == calls
    assert not (project.outdir / "cohort/cohort.h5ad").exists()
