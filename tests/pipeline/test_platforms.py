"""Faults of the machine, and the profiles."""

import hashlib
import os
import shutil
import signal
import subprocess
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sctumor.cli import main


@pytest.mark.slow
def test_after_a_kill_no_result_is_installed_and_resume_gives_a_clean_runs_tables(one_sample, tmp_path):
    project, counts = one_sample, one_sample.directory / "a.h5ad"
    before = hashlib.sha256(counts.read_bytes()).digest()
    # The first CALL is killed, and Nextflow itself once the second has been published.
    killed = "process { withName: CALL { ext.args = { task.attempt == 1 ? '& sleep 1; kill -9 $!; wait $!' : '' } } }"
    project.write_file("kill.config", killed)
    process = project.start_pipeline("--input", "s.csv", "-c", "kill.config")
    while not list(project.outdir.glob("unfinished/*/samples/a")):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    assert "terminated with an error exit status (137)" in process.communicate()[0]
    assert sorted(path.name for path in project.outdir.iterdir()) == ["pipeline_info", "unfinished"]

    project.run_pipeline("--input", "s.csv", "-resume")
    assert main(["run", str(counts), "--outdir", str(tmp_path / "clean")]) == 0
    for name in ("cells.tsv", "segments.seg", "summary.json"):
        assert (project.outdir / "samples/a" / name).read_text() == (tmp_path / "clean" / name).read_text()
    assert hashlib.sha256(counts.read_bytes()).digest() == before


@pytest.mark.slow
def test_a_sheet_and_its_files_may_be_on_a_web_server(one_sample):
    directory = one_sample.directory
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}"
        (directory / "s.csv").write_text(f"sample,path\nrelative,a.h5ad\nsigned,{base_url}/a.h5ad?signature=secret\n")
        (directory / "wrong.csv").write_text("sample,path\na,b.h5ad\n")
        one_sample.run_pipeline("--input", f"{base_url}/s.csv")
        log = one_sample.run_pipeline("--input", f"{base_url}/wrong.csv", expect_success=False)
        server.shutdown()
    assert one_sample.read_samples()["verdict"].to_dict() == {"relative": "tumor", "signed": "tumor"}
    assert [path for path in one_sample.outdir.rglob("*.*") if b"signature=secret" in path.read_bytes()] == []
    assert f"{base_url}/b.h5ad does not exist" in log


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.slow
def test_a_full_work_disk_is_named_and_resume_recovers(one_sample, small_disk):
    arguments = ("--input", "s.csv", "-work-dir", small_disk, "-resume")
    assert "disk is full" in one_sample.run_pipeline(*arguments, expect_success=False)
    subprocess.run(["mount", "-o", "remount,size=200m", small_disk], check=True)
    one_sample.run_pipeline(*arguments)
    assert one_sample.read_summary("a")["verdict"] == "tumor"


def test_a_full_disk_an_internal_error_or_a_kill_is_not_recorded_as_a_methods_crash(root, tmp_path):
    def run_measured(status):
        command = [root / "bin/sctumor-measure", "--benchmark-minutes=1", str(status), "sh", "-c", f"exit {status}"]
        return subprocess.run(command, cwd=tmp_path).returncode

    assert [run_measured(status) for status in (3, 28, 70, 137)] == [0, 28, 70, 137]
    assert [path.parent.name for path in tmp_path.glob("*/run.tsv")] == ["3"]


@pytest.mark.slow
def test_a_profile_that_lacks_its_images_or_settings_stops_before_any_task(one_sample):
    log = one_sample.run_pipeline("--input", "s.csv", "-profile", "apptainer", expect_success=False)
    assert "make containers IMAGES='qc cna call spatial report cohort'" in log
    assert "Submitted" not in log


def test_the_cloud_profiles_resolve(project):
    """In one call, where they differ only in the executor, which the last of them sets."""
    profiles = "awsbatch,googlebatch,azurebatch,gpu"
    flat = project.run_command(["nextflow", "config", "-flat", "-profile", profiles, project.source])
    settings = [
        *("process.executor = 'azurebatch'", "aws.batch.maxSpotAttempts = 5", "google.batch.spot = true"),
        *("azure.batch.pools.auto.lowPriority = false", "azure.batch.allowPoolCreation = true"),
        "EXPLAIN'.ext.image = 'cuda'",
        # A profile that repeats one of base.config's selectors replaces it whole.
        *(f"process_{label}'.memory" for label in ("single", "sample", "cohort")),
    ]
    assert [setting for setting in settings if setting not in flat.stdout] == [], flat.stdout + flat.stderr


@pytest.mark.slow
def test_slurm_gets_each_tasks_request(one_sample, root):
    if os.geteuid() or not shutil.which("slurmctld"):
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    command = [root / "tools/one-node-slurm", "nextflow", "run", one_sample.source, "-profile", "slurm", "-stub"]
    command += ["--queue", "main", "--input", "s.csv", "--outdir", "out"]
    subprocess.run(command, cwd=one_sample.directory, env=one_sample.environment, check=True, timeout=600)
    jobs = [path.read_text() for path in one_sample.directory.glob("work/*/*/.command.run")]
    assert len(jobs) == 6
    assert all("#SBATCH -p main" in job and "#SBATCH --mem" in job for job in jobs)
