"""An --outdir without checksums. test_cohort.py reruns the pipeline into one that has them."""

import json

import pytest


@pytest.mark.slow
def test_results_without_checksums_are_archived_whole_and_foreign_ones_refused(one_sample):
    project, outdir = one_sample, one_sample.outdir
    (outdir / "samples/a").mkdir(parents=True)
    (outdir / "samples/a/cells.tsv").write_text("earlier")
    assert "from no run of this pipeline" in project.run_pipeline("--input", "s.csv", expect_success=False)
    assert (outdir / "samples/a/cells.tsv").read_text() == "earlier"

    (outdir / "pipeline_info/params.json").write_text("{}")  # as in format 1
    project.run_pipeline("--input", "s.csv", "-stub", "--publish_dir_mode", "symlink")
    assert project.read_archive() == {"samples/a/cells.tsv": b"earlier", "pipeline_info/params.json": b"{}"}
    assert (outdir / "samples/a").is_symlink()
    assert "samples/a" in json.loads((outdir / "pipeline_info/checksums.json").read_text())
