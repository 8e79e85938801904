"""Input far past a limit is refused under a limit on memory and on CPU time, so it was never unpacked."""

import gzip
import resource
import subprocess
import sys
import tarfile

import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.integration


def write_gzip_bomb(path, header, chunk, gigabytes):
    member = gzip.compress(chunk * (10**8 // len(chunk)))
    path.write_bytes(gzip.compress(header) + member * (10 * gigabytes))


def write_large_tar(path):
    member = tarfile.TarInfo("matrix.mtx")
    member.size = 60 * 10**9
    write_gzip_bomb(path, member.tobuf(), b"\0", 60)


def write_unallocated_h5ad(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**7, 10**5), np.float32, chunks=(10, 10))
        file.create_group("obs"), file.create_group("var")


@pytest.mark.parametrize(
    ("write_input", "command", "message"),
    [
        (
            lambda path: write_gzip_bomb(
                path, b"gene" + b",cell" * 999 + b"\n", b"TP53" + b",0.0000" * 999 + b"\n", 60
            ),
            "qc",
            "limit of 50 GB",
        ),
        (lambda path: write_gzip_bomb(path, b"", b"0,", 2), "qc", "line over the limit"),
        (lambda path: write_gzip_bomb(path, b"X\n\0\0\0\3", b"\0", 40), "qc", "limit of 30 GB"),
        pytest.param(write_large_tar, "qc", "limit of 50 GB for an archive", marks=pytest.mark.slow),
        (write_unallocated_h5ad, "qc", "the limit is 20,000,000,000"),
        (lambda path: write_gzip_bomb(path, b"sample,path\n", b"a" * 9999 + b",b\n", 3), "check", "limit of"),
    ],
)
def test_a_refusal_is_quick_and_small(write_input, command, message, root, tmp_path):
    def set_limits():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    write_input(tmp_path / "input")
    arguments = [sys.executable, root / "bin/sctumor-cli", command, "input", *["--output=out"] * (command == "qc")]
    process = subprocess.run(arguments, cwd=tmp_path, preexec_fn=set_limits, capture_output=True, text=True)
    assert (process.returncode, message in process.stderr) == (2, True), process.stderr
