"""The demo, with its slide and its bulk cohort, and merged objects through real Nextflow."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from project import Project

from sctumor.cli.plan import list_step_files
from sctumor.runtime.digests import ImportGraph

# What a cloud task has: copies of its inputs in a scratch directory, and a copy of bin/. Python logs its imports.
CLOUD_CONFIG = """
process {
    scratch = true
    stageInMode = 'copy'
    stageOutMode = 'copy'
}
env.PYTHONVERBOSE = 1
"""


@pytest.fixture(scope="module")
def demo_run(root, tmp_path_factory):
    project = Project(root, tmp_path_factory.mktemp("demo"))
    project.write_file("cloud.config", CLOUD_CONFIG)
    project.edit_source("algorithms/survival/validation.py", line="PERMUTATIONS = 119")  # enough for p < 0.01
    project.run_pipeline("-profile", "test", "-c", "cloud.config")
    return project


def test_the_demo_finds_the_simulated_signal_in_its_slide_and_its_cohort(demo_run, slide):
    outdir = demo_run.outdir
    assert demo_run.read_samples()["assay"].to_dict() == {
        "OV11": "cells",
        "OV12": "cells",
        "simulated_slide": "spatial",
    }
    spots = pd.read_csv(outdir / "spatial/simulated_slide/spots.tsv", sep="\t")
    assert np.corrcoef(spots["weight_Epithelial"], slide.obs["true_tumor_fraction"])[0, 1] > 0.95
    assert json.loads((outdir / "survival/validation.json").read_text())["ranked"]
    top_group = pd.read_csv(outdir / "survival/risk.tsv", sep="\t")["group"][0]
    cells = pd.read_csv(outdir / "survival/cells.tsv", sep="\t")
    # The simulated hazard follows the fraction of OV12's cells.
    fractions = (cells["sample"] == "OV12").groupby(cells["subpopulation"]).mean()
    assert fractions[top_group] > fractions.mean()
    assert fractions.between(0.2, 0.8).any()
    assert "patients" in demo_run.read_table("cohort/programs.tsv")
    methods = (outdir / "cohort/methods.txt").read_text()
    assert f"{len(cells)} malignant cells of 2 sample(s)" in methods
    assert "modelled on 100 patients" in methods
    assert sorted(path.name for path in outdir.iterdir()) == [
        "cohort",
        "multiqc",
        "pipeline_info",
        "samples",
        "spatial",
        "survival",
    ]
    assert all(path.with_suffix(".pdf").exists() for path in outdir.rglob("*.png"))


def test_the_cohort_has_the_single_cell_samples_and_their_drivers(demo_run):
    cohort = anndata.read_h5ad(demo_run.outdir / "cohort/cohort.h5ad")
    assert list(cohort.obs["sample"].cat.categories) == ["OV11", "OV12"]
    composition, drivers = (demo_run.read_table(f"cohort/{name}.tsv") for name in ("cell_types", "drivers"))
    signals = demo_run.read_table("cohort/signaling.tsv").query("ligand == 'VEGFA' and receiver == 'endothelial'")
    assert "malignant" in set(signals["sender"])
    assert composition["cells"].sum() == len(cohort.obsm["X_integrated"])
    for name in ("OV11", "OV12"):
        cells, genes = (demo_run.read_table(f"samples/{name}/{table}.tsv") for table in ("cells", "genes"))
        assert list(cohort.obs["call"][cohort.obs["sample"] == name]) == list(cells.query("call != 'filtered'")["call"])
        expected = genes.dropna(subset="driver_role")[["clone", "gene", "state"]]
        assert drivers.query("sample == @name")[expected.columns].to_numpy().tolist() == expected.to_numpy().tolist()
    assert "integrated across samples with Harmony" in (demo_run.outdir / "cohort/methods.txt").read_text()


def test_each_digest_covers_every_module_that_its_task_imported(demo_run):
    graph = ImportGraph(demo_run.source / "bin/sctumor")
    step_files, uncovered = list_step_files(graph), {}
    for work_directory in map(Path, demo_run.read_trace()["workdir"]):
        command = re.search(r"sctumor-cli (\w+)", (work_directory / ".command.sh").read_text())
        if command and command[1] in step_files:
            modules = re.findall(r"^import '(sctumor[\w.]*)'", (work_directory / ".command.err").read_text(), re.M)
            assert f"sctumor.cli.{command[1]}" in modules
            uncovered[command[1]] = [name for name in modules if graph.modules[name] not in step_files[command[1]]]
    steps = ["qc", "cna", "call", "spatial", "extract", "subpopulations", "cohort", "survival", "report"]
    steps.append("integrate")
    assert uncovered == {step: [] for step in steps}


def test_a_browser_shows_every_section_in_order_and_fetches_nothing(demo_run, tmp_path):
    if (browser := shutil.which("chromium")) is None:
        pytest.skip("no chromium")
    report = demo_run.outdir / "multiqc/multiqc_report.html"
    offline_flags = (
        "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
    )
    command = [
        browser,
        "--headless",
        "--no-sandbox",
        "--disable-sync",
        *offline_flags.split(),
        f"--user-data-dir={tmp_path}",
    ]
    command += ["--enable-logging=stderr", "--virtual-time-budget=10000", "--dump-dom", report.as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    titles = [" ".join(title.split()) for title in re.findall(r"<h2[^>]*>([^<]+)", page.stdout)]
    expected = [
        "Verdicts",
        "Cell types",
        "Recurrent arm changes",
        "Cohort",
        "Driver genes",
        "Slides",
        "Tumor subpopulations",
        "Survival risk",
        "Methods",
    ]
    assert [title for title in titles if title in expected] == expected
    assert 'class="main-svg"' in page.stdout  # a plot that the page's own script drew
    assert "Uncaught" not in page.stderr
    assert "not a clinical prediction" in page.stdout
    assert not re.findall(
        r'<(?:img|script|link)[^>]+(?:src|href)="(?:https?:)?//',
        re.sub(r"(?s)(<script>|<script type[^>]*>).*?</script>", "", page.stdout),
    )


@pytest.mark.slow
def test_a_merged_object_slides_by_condition_commot_and_a_saved_model(project, demo_run, root, small, slide):
    directory, other = project.directory, anndata.read_h5ad(root / "assets/demo/OV12.h5ad")[::3]
    anndata.concat({"P 1": small, "P2": other}, label="Donor", index_unique="_")[::-1].copy().write_h5ad(
        directory / "all.h5ad"
    )
    slide[:98].copy().write_h5ad(directory / "top.h5ad")
    slide[98:].copy().write_h5ad(directory / "bottom.h5ad")
    (directory / "s.csv").write_text(
        "sample,path,split_by,matched_cells,condition\natlas,all.h5ad,donor,,\nwrong,all.h5ad,lost,,\n"
        "top,top.h5ad,,atlas_P 1,before\nbottom,bottom.h5ad,,wrong,after\n"
    )
    (directory / "pairs.csv").write_text("ligand,receptor\nMIF,CD74_CD44\nSPP1,CD44\n")
    engine = "commot" if (root / ".tools/envs/commot").exists() else "sctumor"
    project.run_pipeline(
        *(
            "--input",
            "s.csv",
            "--signaling_pairs",
            "pairs.csv",
            "--skip_cohort",
            "--subpopulations",
            "--signaling_engine",
            engine,
        ),
        *("--pretrain", demo_run.outdir / "survival/model.npz"),
        *("--benchmark_envs", root / ".tools/envs") * (engine == "commot"),
    )
    samples = project.read_samples()
    assert samples["barcodes"].dropna().to_dict() == {"atlas_P 1": 200, "atlas_P2": 167, "top": 98, "bottom": 98}
    assert "no column 'lost'" in samples["why"]["wrong"]
    assert project.list_tasks().count("SPLIT (atlas)") == 1
    top, bottom = (
        json.loads((project.outdir / f"spatial/{name}/summary.json").read_text()) for name in ("top", "bottom")
    )
    assert (top["composition"]["reference"], top["signaling"]["engine"]) == ("atlas_P 1", engine)
    assert (bottom["composition"]["reference"], "wrong, failed" in bottom["problems"][0]) == ("built-in panel", True)
    compared = pd.read_csv(project.outdir / "spatial/conditions.tsv", sep="\t")
    assert (set(compared["second"]), compared["p"].count()) == ({"after"}, 0)
    assert json.loads((project.outdir / "survival/subpopulations.json").read_text())["pretrained_genes"] > 500
    assert not (project.outdir / "survival/risk.tsv").exists()


@pytest.mark.slow
def test_a_cohort_without_a_tumor_is_not_ranked_and_says_why(project, healthy):
    healthy[::2].copy().write_h5ad(project.directory / "a.h5ad")
    project.write_file("s.csv", "sample,path\na,a.h5ad\n")
    log = project.run_pipeline("-profile", "test", "--input", "s.csv")
    validation = json.loads((project.outdir / "survival/validation.json").read_text())
    assert (validation["ranked"], validation["why"]) == (
        False,
        "The cohort has 0 malignant cells to embed, and 20 are needed.",
    )
    assert f"no survival: {validation['why']}" in log
