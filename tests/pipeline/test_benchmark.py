"""--benchmark and --explain through real Nextflow. The same run has a reference, a CNA matrix and a killed task."""

from pathlib import Path

import anndata
import pytest
from project import Project

pytestmark = pytest.mark.slow

SHEET = """sample,path,truth_column,cna
labeled,a.h5ad,malignant,
plain,a.h5ad,,cna.h5ad
killed,a.h5ad,,
"""
KILL_CONFIG = "process { withName: QC { ext.args = { meta.id == 'killed' ? '--help; exit 137' : '' } } }"


def read_scores(project):
    return project.read_table("benchmark/scores.tsv", ["sample", "method"]).sort_index()


@pytest.fixture(scope="module")
def benchmark_run(root, small, small_result, healthy, tmp_path_factory):
    project = Project(root, directory := tmp_path_factory.mktemp("benchmark"))
    small.write_h5ad(directory / "a.h5ad")
    small_result.adata.copy().write_h5ad(directory / "cna.h5ad")
    healthy[1::2].copy().write_h5ad(directory / "normal.h5ad")
    project.write_file("s.csv", SHEET)
    project.write_file("kill.config", KILL_CONFIG)
    labels = small.obs["malignant"].rename("label")
    labels.to_csv(directory / "true.csv")
    labels.map({"malignant": "normal", "normal": "tumor"}).to_csv(directory / "inverted.csv")
    project.write_file("imports.csv", "sample,method,path\nlabeled,<i>inverse,inverted.csv\nlabeled,oracle,true.csv\n")
    # An installation of kopya that crashes, and none of aeacus.
    (directory / "broken/bin").mkdir(parents=True)
    project.write_file("broken/bin/kopya", "#!/bin/sh\nexit 3\n")
    (directory / "broken/bin/kopya").chmod(0o755)
    project.write_file("tools.csv", "method,environment\nkopya,broken\n")
    gene_sets = ["\t".join([f"set{index}", "", *small.var_names[index:600:2]]) for index in range(2)]
    project.write_file("two.gmt", "\n".join(gene_sets))
    project.log = project.run_pipeline(
        *("--input", "s.csv", "--skip_cohort", "--benchmark", "--benchmark_methods", "cna_clustering,kopya,aeacus"),
        *("--benchmark_tools", "tools.csv", "--benchmark_predictions", "imports.csv"),
        *("--explain", "--null_draws", "2", "--signatures", "two.gmt"),
        *("--normal_reference", "normal.h5ad", "-c", "kill.config"),
    )
    return project


def test_each_method_gets_its_status_and_score(benchmark_run):
    scores = read_scores(benchmark_run)
    labeled = scores.loc["labeled"]
    assert labeled["status"].to_dict() == {
        **dict.fromkeys(["sctumor", "cna_clustering", "oracle", "<i>inverse"], "ok"),
        "kopya": "crashed",
        "aeacus": "not_installed",
    }
    assert list(labeled["f1"][["oracle", "<i>inverse", "kopya"]]) == [1, 0, 0]
    assert labeled["f1"]["sctumor"] > 0.95
    assert labeled["peak_memory_gb"]["sctumor"] > 0.1
    assert scores.loc["plain"]["f1"].isna().all()
    assert set(scores.loc["killed"]["status"]) == {"no_input"}
    pairs = benchmark_run.read_table("benchmark/agreement.tsv", ["sample", "first", "second"])
    assert pairs["agreement"]["plain", "sctumor", "cna_clustering"] > 0.95


def test_the_explanations_and_scores_reach_the_report(benchmark_run):
    assert list(benchmark_run.read_table("explain/plain/perturbation.tsv")["component"]) == ["CNA", "set0", "set1"]
    page = (benchmark_run.outdir / "multiqc/multiqc_report.html").read_text()
    for title, count in {"Scores by method": 1, "Agreement between methods": 1, "Perturbation scores": 2}.items():
        assert page.count(f'alt="{title}"') == count
    assert "<i>inverse" not in page


def test_a_reference_file_and_a_cna_matrix_are_used(benchmark_run, small):
    summary = benchmark_run.read_summary("plain")
    assert (summary["cna"]["engine"], summary["reference"]["sources"][1]) == ("file", "reference file")
    assert summary["malignant_fraction"] == pytest.approx((small.obs["malignant"] == "malignant").mean(), abs=0.02)


def test_a_killed_task_is_retried_with_more_memory_and_then_reported(benchmark_run):
    assert benchmark_run.list_tasks("FAILED") == ["QC (killed)"] * 3
    expected = "killed: A task stopped: QC, with exit 137 on attempt 3. It was killed, as for lack of memory, with 6 GB"
    assert expected in benchmark_run.log


def test_every_packaged_method_really_runs_and_never_sees_its_samples_labels(project, root, demo, find_environment):
    find_environment("scmalignantfinder")
    other = anndata.read_h5ad(root / "assets/demo/OV12.h5ad")
    demo[::4].copy().write_h5ad(project.directory / "a.h5ad")
    other[::4].copy().write_h5ad(project.directory / "b.h5ad")
    project.write_file("s.csv", "sample,path,truth_column\na,a.h5ad,malignant\nb,b.h5ad,malignant\n")
    project.run_pipeline("--input", "s.csv", "--skip_cohort", "--benchmark", "--benchmark_envs", root / ".tools/envs")
    scores = read_scores(project)
    assert scores["status"].to_dict() == dict.fromkeys(scores.index, "ok")
    assert len(scores) == 2 * 12
    # Each finds one of these two tumors at least, so none has its labels inverted.
    assert (scores["f1"].groupby("method").max() > 0.6).all()

    task = Path(project.read_trace()["workdir"]["RUN_METHOD (a ikarus)"])
    assert [path.name for path in (task / "training").iterdir()] == ["b.training.h5ad"]
    assert list(anndata.read_h5ad(task / "input/counts.h5ad").obs.columns) == ["lineage"]
