"""The .nf.test files."""

import shutil
import subprocess

import pytest


def test_the_nf_test_files(root, project):
    file_count = sum(len(list((root / name).rglob("*.nf.test"))) for name in ("modules", "subworkflows", "tests"))
    if shutil.which("nf-test") is None:
        pytest.skip(f"{file_count} .nf.test files: nf-test is not on PATH")
    command = ["nf-test", "test", "modules", "subworkflows", "tests/routes"]
    assert subprocess.run(command, cwd=root, env=project.environment).returncode == 0
