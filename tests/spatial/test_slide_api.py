"""Composition and signaling through the commands and the Python API."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from scipy import sparse, stats

import sctumor
from sctumor import InputError, io, pl, tl
from sctumor.algorithms.spatial.distance_kernel import DistanceKernel
from sctumor.cli import main

pytestmark = pytest.mark.integration

PAIRS = "Ligand;Receptor;Pathway\nmif;CD74 + CD44;MIF\nSPP1;CD44;\nNOTAGENE;CD44;x\n"
EMPTY_SPOT_COUNT = 3


def run_spatial(slide_directory, output_directory, *arguments):
    assert main(["spatial", str(slide_directory), f"--outdir={output_directory}", "--permutations=19", *arguments]) == 0
    return json.loads((output_directory / "summary.json").read_text())


def read_table(path, **arguments):
    return pd.read_csv(path, sep="\t", **arguments)


@pytest.fixture(scope="module")
def pairs_path(tmp_path_factory):
    (path := tmp_path_factory.mktemp("pairs") / "pairs.csv").write_text(PAIRS)
    return path


@pytest.fixture(scope="module")
def spatial_directory(finished, pairs_path, tmp_path_factory):
    directory = tmp_path_factory.mktemp("spatial")
    run_spatial(finished / "slide", directory, f"--matched-cells={finished}/cells", f"--pairs={pairs_path}")
    return directory


@pytest.fixture(scope="module")
def user_slide(finished, pairs_path):
    """The called slide after filtered spots, with entries of the user's, and with composition and signaling."""
    called = io.read_results(finished / "slide")
    rows = np.r_[:EMPTY_SPOT_COUNT, : called.n_obs]
    with pytest.warns(UserWarning, match="not unique"):
        adata = called[rows].copy()
    is_empty = np.arange(adata.n_obs) < EMPTY_SPOT_COUNT
    adata.obs_names = [*(f"empty{index}" for index in range(EMPTY_SPOT_COUNT)), *called.obs_names]
    adata.X = sparse.vstack([sparse.csr_array((EMPTY_SPOT_COUNT, called.n_vars)), called.X], format="csr")
    adata.obs = adata.obs.assign(passed_qc=~is_empty, qc_reason=pd.Categorical(np.where(is_empty, "no counts", "")))
    adata.uns["sctumor"]["obs_keys"] += ["passed_qc", "qc_reason"]
    adata.layers["doubled"], adata.uns["note"], adata.obs["spot_type"] = 2 * adata.X, {"donor": 7}, "pathologist's"
    tl.deconvolve_spots(adata, matched_cells=io.read_results(finished / "cells"))
    tl.infer_signaling(adata, pairs=pairs_path, permutations=19)
    return adata


def test_matched_cells_and_the_users_own_pairs(spatial_directory, slide):
    spots = read_table(spatial_directory / "spots.tsv", index_col="barcode")
    assert np.corrcoef(spots["weight_tumor"], slide.obs["true_tumor_fraction"])[0, 1] > 0.95
    np.testing.assert_allclose(spots.filter(like="weight_").sum(axis=1), 1, atol=1e-3)
    assert set(read_table(spatial_directory / "communication.tsv")["pathway"]) == {"MIF", "SPP1"}
    signals = anndata.read_h5ad(spatial_directory / "signals.h5ad")
    complex_level = np.log1p(slide.to_df()[["CD74", "CD44"]].div(slide.to_df().sum(axis=1), axis=0) * 1e4).min(axis=1)
    assert (signals.layers["received"][:, 0] <= complex_level + 0.01).all()
    assert signals.layers["received"][:, 0].sum() > 0.3 * complex_level.sum()
    assert json.loads((spatial_directory / "summary.json").read_text())["composition"]["reference"] == "cells"


def test_the_command_and_the_api_give_the_same_tables(user_slide, spatial_directory):
    passed = user_slide[EMPTY_SPOT_COUNT:]
    spots = read_table(spatial_directory / "spots.tsv", index_col="barcode")
    assert list(passed.obs["spot_type"]) == list(spots["type"])
    weights = passed.obsm["cell_type_weights"].add_prefix("weight_")
    np.testing.assert_allclose(weights, spots[weights.columns], atol=6e-5)
    for name in ("communication", "pathways", "preference"):
        actual = passed.uns["sctumor"]["signaling"][name].to_csv(sep="\t", index=False, float_format="%.4g")
        assert actual == (spatial_directory / f"{name}.tsv").read_text()
    signals = anndata.read_h5ad(spatial_directory / "signals.h5ad")
    for layer in ("sent", "received"):
        assert list(passed.obsm[f"signals_{layer}"]) == list(signals.var_names)
        np.testing.assert_array_equal(passed.obsm[f"signals_{layer}"], signals.layers[layer])


def test_the_users_entries_and_filtered_spots_survive(user_slide, slide):
    assert (user_slide.layers["doubled"] != 2 * user_slide.X).nnz == 0
    assert user_slide.uns["note"] == {"donor": 7}
    assert set(user_slide.obs["input_spot_type"]) == {"pathologist's"}
    np.testing.assert_array_equal(user_slide.obsm["spatial"][EMPTY_SPOT_COUNT:], slide.obsm["spatial"])
    is_empty = np.arange(slide.n_obs + EMPTY_SPOT_COUNT) < EMPTY_SPOT_COUNT
    np.testing.assert_array_equal(user_slide.obs["spot_type"].isna(), is_empty)
    np.testing.assert_array_equal(user_slide.obsm["cell_type_weights"].isna().all(axis=1), is_empty)


def test_plots_are_drawn_from_a_saved_file(user_slide, slide, tmp_path):
    user_slide.copy().write_h5ad(tmp_path / "slide.h5ad")
    adata, ax = anndata.read_h5ad(tmp_path / "slide.h5ad"), Figure().subplots()
    assert len(pl.plot_composition(adata).axes[1].collections[0].get_offsets()) == slide.n_obs
    assert pl.plot_signaling(adata, ax=ax) is ax.figure
    panels, signaling = pl.plot_signaling(adata).axes, adata.uns["sctumor"]["signaling"]
    assert sorted(panel.get_title("left").split()[0].upper() for panel in panels) == ["MIF", "SPP1"]
    for panel, sender in zip(panels, signaling["top_signals"]["sender"], strict=True):
        (arrows,) = [artist for artist in panel.collections if isinstance(artist, Quiver)]
        sender_positions = adata.obsm["spatial"][(adata.obs["spot_type"] == sender).to_numpy()]
        assert set(map(tuple, arrows.get_offsets())) <= set(map(tuple, sender_positions))


def test_a_new_composition_removes_the_signaling_and_keeps_any_label(user_slide, finished, tmp_path):
    adata, cells = user_slide.copy(), io.read_results(finished / "cells")
    cells.obs["label"] = np.where(cells.obs["call"] == "malignant", "cancer", "immune/stromal")
    tl.deconvolve_spots(adata, matched_cells=cells, cell_type_column="label")
    adata.write_h5ad(tmp_path / "slide.h5ad")
    adata = anndata.read_h5ad(tmp_path / "slide.h5ad")
    legend = pl.plot_composition(adata).axes[0].get_legend()
    assert {text.get_text() for text in legend.get_texts()} == {"cancer", "immune/stromal"}
    assert "signals_sent" not in adata.obsm
    with pytest.raises(InputError, match="infer_signaling"):
        pl.plot_signaling(adata)


@pytest.mark.slow
def test_external_flows_replace_the_solver_and_a_missing_composition_is_added(finished, pairs_path, tmp_path):
    assert main(["signals", f"{finished}/slide", f"--pairs={pairs_path}", f"--output={tmp_path}/signals.npz"]) == 0
    adata, senders = io.read_results(finished / "slide"), np.load(tmp_path / "signals.npz")["sender"]
    kernel = DistanceKernel(adata.obsm["spatial"], 500)
    np.save(tmp_path / "flows.npy", np.outer(kernel.receiver > kernel.sender, [1, 2]).astype(np.float32))
    tl.infer_signaling(adata, pairs=pairs_path, permutations=19, flows=tmp_path / "flows.npy")
    expected = np.bincount(senders, kernel.receiver > senders)
    np.testing.assert_array_equal(adata.obsm["signals_sent"], np.outer(expected, [1, 2]))
    assert "epithelial" in adata.obsm["cell_type_weights"]
    with pytest.raises(InputError, match="other options"):
        tl.infer_signaling(adata, pairs=pairs_path, signaling_microns=200, flows=tmp_path / "flows.npy")


@pytest.mark.slow
def test_without_a_composition_the_command_types_spots_by_their_call(finished, pairs_path, tmp_path, monkeypatch):
    monkeypatch.setattr("sctumor.algorithms.spatial.deconvolution.MIN_SHARED_GENES", 10**6)
    summary = run_spatial(finished / "slide", tmp_path, f"--pairs={pairs_path}")
    assert summary["problems"][0].startswith("No composition")
    assert (summary["composition"], summary["signaling"]["pairs"]) == (None, 2)
    spots = read_table(tmp_path / "spots.tsv")
    assert list(spots["type"]) == list(spots["call"].replace("malignant", "tumor"))
    with pytest.raises(InputError, match="genes in common"):
        tl.infer_signaling(io.read_results(finished / "slide"), pairs=pairs_path)


def test_bad_arguments_are_named(finished, slide):
    adata = io.read_results(finished / "slide")
    for function, arguments, message in (
        (tl.deconvolve_spots, {"cell_type_column": "cell_type"}, "matched_cells is None"),
        (tl.deconvolve_spots, {"matched_cells": slide}, "matched_cells has no calls"),
        (tl.deconvolve_spots, {"matched_cells": finished / "slide"}, "is a slide"),
        (tl.infer_signaling, {"permutations": 1}, "permutations is 1"),
        (tl.infer_signaling, {"pairs": finished / "missing.csv"}, "pairs is"),
        (pl.plot_composition, {}, "deconvolve_spots"),
    ):
        with pytest.raises(InputError, match=message):
            function(adata, **arguments)
    assert "spot_type" not in adata.obs
    with pytest.raises(InputError, match="call_malignant_cells"):
        tl.infer_signaling(slide)
    with pytest.raises(InputError, match="not a slide"):
        tl.deconvolve_spots(io.read_results(finished / "cells"))


def test_the_conditions_command_and_the_api_give_the_same_table(user_slide, spatial_directory, tmp_path):
    factors, conditions = np.array([1, 2, 8, 32]), ["Before", "before ", "after", "after"]
    template, rows = read_table(spatial_directory / "communication.tsv"), []
    for index, (factor, condition) in enumerate(zip(factors, conditions, strict=True)):
        (tmp_path / str(index)).mkdir()
        table = template.assign(per_sender_spot=factor * template["per_sender_spot"])
        table.to_csv(tmp_path / f"{index}/communication.tsv", sep="\t", index=False)
        rows.append({"id": str(index), "sample": str(index), "condition": condition, "patient_key": ""})
    (tmp_path / "plan.json").write_text(json.dumps({"samples": rows}))
    arguments = [f"--slides={tmp_path}", f"--output={tmp_path}/conditions.tsv", f"--content={tmp_path}"]
    assert main(["conditions", str(tmp_path / "plan.json"), *arguments]) == 0
    slides = [user_slide, *(tmp_path / name for name in "123")]
    table = tl.compare_signaling(slides, conditions=conditions)
    log_values = np.log2(factors + 0.1 * factors.mean())
    np.testing.assert_allclose(table["p"], stats.ttest_ind(log_values[:2], log_values[2:], equal_var=False).pvalue)
    assert set(zip(table["first"], table["second"], strict=True)) == {("Before", "after")}
    actual = table.to_csv(sep="\t", index=False, float_format="%.4g")
    assert sorted(actual.splitlines()) == sorted((tmp_path / "conditions.tsv").read_text().splitlines())
    with pytest.raises(InputError, match="patients has 1 items, but slides has 4"):
        tl.compare_signaling(slides, conditions=conditions, patients=["P1"])
    with pytest.raises(InputError, match="1 distinct"):
        tl.compare_signaling(slides[:2], conditions=conditions[:2])


@pytest.mark.parametrize(
    ("factor", "message"), [(None, "no coordinates"), pytest.param(0.01, "no scale", marks=pytest.mark.slow)]
)
def test_a_slide_without_coordinates_or_scale_still_gets_calls_and_composition(
    factor, message, slide, finished, tmp_path
):
    adata = anndata.AnnData(slide.X, var=slide.var, obsm={"spatial": slide.obsm["spatial"] * factor} if factor else {})
    assert sctumor.run(adata, assay="spatial", outdir=tmp_path / "s").summary["verdict"] == "tumor"
    (output_directory := tmp_path / "out").mkdir()
    for name in ("summary.json", "communication.tsv"):  # of an earlier run
        (output_directory / name).write_text('{"format_version": 1}')
    arguments = f"--matched-cells={finished}/cells", "--cell-type-column=missing"
    problems = run_spatial(tmp_path / "s", output_directory, *arguments)["problems"]
    assert "no column 'missing'" in problems[0]
    assert message in problems[1]
    spots = read_table(output_directory / "spots.tsv")
    assert np.corrcoef(spots["weight_epithelial"], slide.obs["true_tumor_fraction"])[0, 1] > 0.9
    assert not (output_directory / "communication.tsv").exists()
    assert (output_directory / "composition.png").exists() == bool(factor)
