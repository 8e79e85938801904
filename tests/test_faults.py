"""Exit statuses, what is cached, and signals."""

import errno
import signal
import subprocess
import sys
import time

import pytest
import torch

from sctumor.cli import main
from sctumor.pp import qc
from sctumor.report.advice import advise_on_failure
from sctumor.report.stopped import explain_missing_result
from sctumor.schema.errors import InputError, SetupError

pytestmark = pytest.mark.integration


def make_failing_function(error, cause=None):
    def raise_error(*_):
        raise error from cause

    return raise_error


@pytest.fixture
def counts_file(small, tmp_path):
    small.write_h5ad(tmp_path / "P1.h5ad")
    return tmp_path / "P1.h5ad"


@pytest.mark.parametrize(
    ("fail", "exit_status", "advice"),
    [
        (lambda *_: torch.empty(2**60, dtype=torch.uint8), 137, "more resources"),
        (
            make_failing_function(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")),
            137,
            "more resources",
        ),
        (
            make_failing_function(InputError("damaged"), OSError(errno.ENOMEM, "Cannot allocate memory")),
            137,
            "more resources",
        ),
        (
            make_failing_function(RuntimeError("errno = 28, error message = 'No space left on device'")),
            28,
            "on the machine",
        ),
        (make_failing_function(InputError("unreadable"), PermissionError(errno.EACCES, "denied")), 2, "on the machine"),
        (make_failing_function(SetupError("no GPU")), 2, "on the machine"),
        (make_failing_function(KeyError("lineage")), 70, "error in sctumor"),
    ],
)
def test_a_fault_that_is_not_the_inputs_is_never_recorded(fail, exit_status, advice, counts_file, monkeypatch, capsys):
    directory = counts_file.parent
    monkeypatch.setattr(qc, "build_sample", fail)
    arguments = ["qc", str(counts_file), f"--output={directory}/qc.h5ad", f"--failure-file={directory}/P1.failed"]
    assert main(arguments) == exit_status
    assert list(directory.iterdir()) == [counts_file]

    (directory / "P1.QC").write_text(f"{exit_status}\n1\n2 GB\n2h\n{capsys.readouterr().err}")
    assert advice in advise_on_failure(explain_missing_result(directory, directory, "P1", "QC"))


def test_bad_input_is_recorded_even_if_it_mentions_memory(tmp_path):
    (counts := tmp_path / "out of memory.csv").touch()
    assert main(["qc", str(counts), f"--output={tmp_path}/qc.h5ad", f"--failure-file={tmp_path}/failed"]) == 0
    assert "is empty" in (tmp_path / "failed").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_traceback_and_no_directory(number, counts_file, root):
    outdir = counts_file.parent / "new/out"
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += "from sctumor.cli import run_and_exit; run_and_exit()"
    command = [sys.executable, "-c", code, "run", counts_file, "--outdir", outdir]
    process = subprocess.Popen(command, cwd=root / "bin", stderr=subprocess.PIPE)
    while not list(outdir.glob(".partial.*/*")):
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(number)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", -number)
    assert list(counts_file.parent.iterdir()) == [counts_file]


def test_a_users_files_stop_the_run_before_any_work(tmp_path, capsys):
    (tmp_path / "P1.csv").touch()  # reading it would give another error
    for name in ("P1.h5ad", "cells.tsv", "qc.pdf"):
        (tmp_path / name).write_text("mine")
    assert main(["run", f"{tmp_path}/P1.csv", "--outdir", str(tmp_path)]) == 2
    assert "has P1.h5ad, cells.tsv, qc.pdf, which sctumor did not write" in capsys.readouterr().err
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["", "mine", "mine", "mine"]


def test_without_gensim_scellbow_stops_at_the_start(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert main(["subpopulations", "missing.h5ad", "--outdir", f"{tmp_path}/out"]) == 2
    assert "conda-forge" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
