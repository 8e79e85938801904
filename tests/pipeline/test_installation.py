"""sctumor outside its checkout: as a wheel built from a git URL, and as a pipeline at that URL."""

import json
import shutil
import sys
import sysconfig

import pytest


@pytest.fixture
def git_url(project, root):
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(root / name, project.source)
    git = ["git", "-C", project.source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (
        ["init", "-b", "main"],
        ["add", "."],
        ["commit", "-m", "test"],
        ["clone", "--bare", ".", "../sctumor.git"],
    ):
        project.run_command([*git, *arguments], check=True)
    shutil.rmtree(project.source)
    return project.directory / "sctumor.git"


def test_the_package_installs_from_a_git_url_and_runs(one_sample, git_url):
    target = one_sample.directory / "site"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", target]
    one_sample.run_command([*install, f"git+{git_url.as_uri()}"], check=True)
    # -S skips the editable install's path file, so only the installed copy can be imported.
    command = [sys.executable, "-S", target / "bin/sctumor"]
    environment = {"PYTHONPATH": f"{target}:{sysconfig.get_path('purelib')}"}
    one_sample.run_command([*command, "run", "a.h5ad", "--outdir", "a"], env=environment, check=True)
    assert json.loads((one_sample.directory / "a/summary.json").read_text())["verdict"] == "tumor"


@pytest.mark.slow
def test_nextflow_runs_a_git_url(one_sample, git_url):
    command = ["nextflow", "run", f"file:{git_url}", "-r", "main", "--input", "s.csv", "--outdir", "out", "-stub"]
    process = one_sample.run_command(command, env={"NXF_ASSETS": str(one_sample.directory / "assets")}, timeout=300)
    assert process.returncode == 0, process.stdout
    assert "CALL (a)" in one_sample.list_tasks()


@pytest.mark.slow
def test_without_gensim_the_pipeline_stops_before_any_sample(project):
    project.write_file("sitecustomize.py", "import sys\nsys.modules['gensim'] = None\n")
    project.write_file("plain.config", f"env.PYTHONPATH = '{project.directory}'\n")
    log = project.run_pipeline("-profile", "test", "-c", "plain.config", expect_success=False)
    assert "SCellBOW needs gensim" in log
    assert "MALIGNANT_CELLS" not in log
