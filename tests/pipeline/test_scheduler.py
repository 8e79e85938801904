"""The local executor's counts of free CPUs and memory. test_cohort.py has a run in which they are lost."""

import pytest

STUB_ARGUMENTS = ("-profile", "test", "-stub", "--benchmark", "--explain")


@pytest.mark.slow
def test_thirty_stub_runs_in_a_row_end(project):
    for _ in range(30):
        project.run_pipeline(*STUB_ARGUMENTS, timeout=300)
        assert "MULTIQC" in project.list_tasks()
