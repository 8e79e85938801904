"""Every branch under -stub, where only the order of the tasks and their cache keys matter."""

import pytest
from project import Project

SHEET = """sample,path,split_by,matched_cells,condition,patient,bam,alleles
atlas,a.h5ad,donor,,,P1,a.h5ad,
top,a.h5ad,,atlas_a,before,,,a.h5ad
bottom,a.h5ad,,atlas_b,after,,,
"""
ARGUMENTS = (
    *("-profile", "test", "-stub", "--input", "s.csv", "--explain", "--pretrain", "a.h5ad"),
    *("--survival_groups", "my states.gmt"),
    *("--snp_sites", "a.h5ad"),
    *("--benchmark", "Yes", "--benchmark_methods", "kopya,aeacus", "--benchmark_envs", "envs"),
    *("--normal_reference", "a.h5ad", "--cell_type_reference", "a.h5ad", "--signaling_engine", "commot"),
)


@pytest.fixture(scope="module")
def stub_run(root, tmp_path_factory):
    project = Project(root, tmp_path_factory.mktemp("stubs"))
    (project.directory / "envs/commot").mkdir(parents=True)
    project.write_file("a.h5ad", "")
    project.write_file("my states.gmt", "")
    project.write_file("s.csv", SHEET)
    project.run_pipeline(*ARGUMENTS)
    return project


def test_every_module_runs_and_publishes(stub_run, root):
    modules = {path.name.upper() for path in (root / "modules/local").iterdir()}
    assert modules - {task.split()[0] for task in stub_run.read_trace().index} == set()
    expected = ["benchmark/scores.tsv", "spatial/top/communication.tsv", "spatial/conditions.tsv", "survival/risk.tsv"]
    expected += ["samples/atlas_b/cells.tsv", "explain/atlas_a/perturbation.tsv", "multiqc/multiqc_report.html"]
    expected += ["cohort/cohort.h5ad", "alleles/atlas_a/cellSNP.tag.DP.mtx"]
    assert [name for name in expected if not (stub_run.outdir / name).exists()] == []
    assert len(list(stub_run.directory.glob("work/*/*/markers/my states.gmt"))) == 1


def test_resume_after_a_code_edit_reruns_only_the_steps_that_import_it(stub_run):
    stub_run.edit_source("pl/sample.py", "algorithms/calling/rules.py", "benchmark/methods/kopya.py")
    stub_run.run_pipeline(*ARGUMENTS, "-resume")
    cached_tasks, rerun_tasks = stub_run.list_tasks("CACHED"), stub_run.list_tasks()
    cached_steps, rerun_steps = ({task.split()[0] for task in tasks} for tasks in (cached_tasks, rerun_tasks))
    assert cached_steps - rerun_steps >= {"SPLIT", "QC", "NORMALS", "CNA", "EXPORT", "REFERENCE_QC", "READ_COHORT"}
    assert "PILEUP" in cached_steps - rerun_steps
    assert rerun_steps - cached_steps >= {"CHECK_SHEET", "CALL", "EXPLAIN", "REPORT"}
    assert "RUN_METHOD (top kopya)" in rerun_tasks
    assert "RUN_METHOD (top aeacus)" in cached_tasks
