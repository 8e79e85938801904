import subprocess
import sys

import pytest

from sctumor.benchmark.catalog import load_method
from sctumor.benchmark.runs import read_run_outcome
from sctumor.cli import main

ALLOCATE_AND_PREDICT = """
import time
memory = bytearray(b"1") * 300_000_000
time.sleep(0.6)
open("run/predictions.txt", "w").write("label,barcode\\n1,cell0")
"""


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (ALLOCATE_AND_PREDICT, "ok"),
        ("raise ValueError('boom')", "crashed"),
        ("import time; time.sleep(600)", "timed_out"),
        ("pass", "unreadable"),
    ],
    ids=["ok", "crashed", "timed_out", "unreadable"],
)
def test_the_harness_records_each_exit_of_a_method(script, status, root, tmp_path):
    minutes = 0.01 if status == "timed_out" else 5
    command = [root / "bin/sctumor-measure", f"--benchmark-minutes={minutes}", "run", sys.executable, "-c", script]
    subprocess.run(command, cwd=tmp_path, check=True)
    outcome = read_run_outcome(tmp_path / "run", 1)
    assert outcome.status == status
    if status == "ok":
        assert (list(outcome.calls), outcome.peak_memory_gb) == (["malignant"], pytest.approx(0.31, abs=0.03))
    if status == "crashed":
        assert outcome.note == "Exit 1. ValueError: boom"


@pytest.mark.parametrize(
    ("method", "error", "exit_status"),
    [("kopya", KeyError("gene"), 2), ("kopya", MemoryError(), 137), ("sctumor", KeyError("gene"), 70)],
)
def test_only_an_outside_tools_crash_is_a_result(method, error, exit_status, tmp_path, monkeypatch):
    def raise_error(_job):
        raise error

    monkeypatch.setattr(load_method(method), "predict", raise_error)
    assert main(["method", method, str(tmp_path), f"{tmp_path}/predictions.txt"]) == exit_status
    assert not list(tmp_path.iterdir())
