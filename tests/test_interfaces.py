"""The command line and the Python API, and the files that they write."""

import json
import os
import pty
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest

import sctumor
from sctumor.cli import main

pytestmark = pytest.mark.integration


def read_table(path):
    return pd.read_csv(path, sep="\t")


@pytest.fixture(scope="module")
def input_data(small, tmp_path_factory):
    """With one barcode too empty to pass, and annotations that clash with ours or are awkward to store."""
    adata = small.copy()
    adata.X[7] = adata.X[7] * 0
    adata.obs["cluster"] = "theirs"
    adata.obs["CD4/CD8"] = np.arange(adata.n_obs)
    adata.obs["_index"] = adata.obs["input_cluster"] = 0
    adata.obs["mixed"] = [1, "a", None, 2.5] * 50
    path = tmp_path_factory.mktemp("given") / "P1.h5ad"
    anndata.AnnData(adata.X, adata.obs[["cluster", "malignant"]], adata.var).write_h5ad(path)
    return adata, path


@pytest.fixture(scope="module")
def outdir(input_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    assert main(["run", str(input_data[1]), "--outdir", str(directory)]) == 0
    return directory


def test_every_barcode_has_a_row_and_a_reason(input_data, outdir):
    cells = read_table(outdir / "cells.tsv")
    assert list(cells.columns[:7]) == ["barcode", "call", "p_malignant", "lineage", "cluster", "clone", "reason"]
    assert list(cells["barcode"]) == list(input_data[0].obs_names)
    assert list(cells.loc[7, ["call", "reason", "n_genes"]]) == ["filtered", "too few genes", 0]
    assert list(cells["total_counts"]) == list(np.asarray(input_data[0].X.sum(axis=1)).ravel())
    assert list(cells["clone"].notna()) == list(cells["call"] == "malignant")
    summary = json.loads((outdir / "summary.json").read_text())
    assert summary["counts"] == {"barcodes": 200, "uncertain": 0} | cells["call"].value_counts().to_dict()
    assert (summary["format_version"], summary["sample"], summary["verdict"]) == (1, "P1", "tumor")


def test_the_h5ad_has_raw_counts_and_works_with_infercnvpys_plot(input_data, outdir, run_oracle):
    def read_heatmap_labels(path):
        import anndata
        import infercnvpy

        axes = infercnvpy.pl.chromosome_heatmap(anndata.read_h5ad(str(path)), groupby="call", show=False)
        return [text.get_text() for text in axes["gene_groups_ax"].texts]

    adata = anndata.read_h5ad(outdir / "P1.h5ad")
    passed = input_data[0][adata.obs_names]
    assert adata.n_obs == 199
    np.testing.assert_array_equal(adata.X.sum(axis=1), passed.X.sum(axis=1))
    np.testing.assert_array_equal(adata[:, "EPCAM"].X.toarray(), passed[:, "EPCAM"].X.toarray())
    assert set(adata.obs["input_cluster"]) == {"theirs"}
    assert adata.obsm["X_cnv"].shape == (199, len(adata.uns["cnv"]["bins"]))
    assert adata.obsm["X_deepmalignant"].shape == (199, 16)
    labels = run_oracle("infercnvpy", read_heatmap_labels, path=str(outdir / "P1.h5ad"))
    assert list(labels) == [f"chr{name}" for name in (*range(1, 23), "X")]


def test_pseudobulk_is_the_sum_of_malignant_singlets(input_data, outdir):
    cells = read_table(outdir / "cells.tsv").query("call == 'malignant' and doublet == False")
    sums = read_table(outdir / "malignant_pseudobulk.tsv").set_index("gene")["counts"]
    assert sums.sum() == cells["total_counts"].sum()
    assert sums["EPCAM"] == input_data[0][cells["barcode"], "EPCAM"].X.sum()


def test_segments_are_in_igvs_format_and_do_not_overlap(outdir):
    segments = read_table(outdir / "segments.seg")
    assert list(segments.columns) == ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
    assert set(segments["chrom"]) == {f"chr{name}" for name in (*range(1, 23), "X")}
    previous_end = segments.groupby(["ID", "chrom"])["loc.end"].shift(fill_value=-1)
    assert ((previous_end < segments["loc.start"]) & (segments["loc.start"] <= segments["loc.end"])).all()


def test_the_api_gives_the_same_table_and_leaves_its_input_alone(input_data, outdir, tmp_path):
    adata = input_data[0]
    before = adata.copy()
    written = sctumor.run(adata, sample="P1", outdir=tmp_path)
    assert (tmp_path / "cells.tsv").read_text() == (outdir / "cells.tsv").read_text()
    in_memory = sctumor.run(adata, sample="P1")
    pd.testing.assert_frame_equal(in_memory.cells, written.cells)
    np.testing.assert_array_equal(in_memory.adata.obsm["X_cnv"], written.adata.obsm["X_cnv"])
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(adata.X, part), getattr(before.X, part))
    pd.testing.assert_frame_equal(adata.obs, before.obs)


def test_labels_and_the_number_of_threads_change_nothing(small, small_result, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    unlabelled = sctumor.run(anndata.AnnData(small.X, small.obs[[]], small.var))
    pd.testing.assert_frame_equal(unlabelled.cells, small_result.cells, check_exact=True)


def test_a_failed_run_keeps_the_earlier_results(input_data, outdir, capsys):
    before = {path.name: path.read_bytes() for path in outdir.iterdir()}
    assert main(["run", str(input_data[1]), "--outdir", str(outdir), "--min-genes", "99999"]) == 2
    assert "Only 0 of 200 barcodes pass QC" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in outdir.iterdir()} == before


def test_the_input_is_never_overwritten(input_data, capsys):
    path = input_data[1]
    before = path.read_bytes()
    assert main(["run", str(path), "--outdir", str(path.parent)]) == 2
    assert "would overwrite an input" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_progress_shows_on_a_terminal_and_not_in_a_log(input_data, root, tmp_path):
    command = [sys.executable, root / "bin/sctumor-cli", "qc", input_data[1], "--output", tmp_path / "qc.h5"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    pty.tty.tcsetwinsize(terminal, (24, 100))
    subprocess.run(command, stderr=terminal, check=True)
    assert b"Measuring barcodes" in os.read(screen, 10_000)
