"""pp, tl, pl and io on a user's own AnnData."""

import inspect
import json
import logging
import re

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import sctumor
from sctumor import InputError, io, pl, pp, tl
from sctumor.schema import keys

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def original(small):
    """A routine scanpy object: counts in a layer, an empty barcode, and slots under names that sctumor also uses."""
    counts = small.X.copy()
    counts.data[counts.indptr[7] : counts.indptr[8]] = 0
    rng = np.random.default_rng(0)
    adata = anndata.AnnData(
        counts.astype(np.float32).log1p(), small.obs.copy(), small.var.copy(), layers={"counts": counts}
    )
    adata.var_names = adata.var_names.str.replace("EPCAM", "TACSTD1")  # a former symbol
    adata.obs["cluster"] = pd.Categorical(rng.choice(["a", "b"], adata.n_obs))
    adata.obsm.update({key: rng.normal(size=(adata.n_obs, 2)) for key in ("X_pca", "X_umap")})
    adata.obsp["connectivities"] = sparse.eye(adata.n_obs, format="csr")
    adata.uns.update({"cnv": {"tool": "theirs"}, "log1p": {"base": 2}})
    return adata


@pytest.fixture(scope="module")
def called(original):
    adata = original.copy()
    tl.call_malignant_cells(adata)
    return adata


@pytest.fixture(scope="module")
def result(original, tmp_path_factory):
    outdir = tmp_path_factory.mktemp("api")
    return sctumor.run(original, outdir=outdir), outdir


def assert_same_cells(adata, expected_cells):
    actual = adata.obs[expected_cells.columns].rename_axis("barcode")
    assert actual.to_csv() == expected_cells.to_csv()


def test_everything_of_the_users_survives(original, called, result):
    for adata in (called, result[0].adata):
        assert adata.obs_names.equals(original.obs_names)
        pd.testing.assert_frame_equal(adata.var, original.var)
        pd.testing.assert_frame_equal(
            adata.obs.rename(columns={"cluster": "ours", "input_cluster": "cluster"})[original.obs.columns],
            original.obs,
        )
        assert (adata.X != original.X).nnz == (adata.layers["counts"] != original.layers["counts"]).nnz == 0
        for key, values in original.obsm.items():
            np.testing.assert_array_equal(adata.obsm[key], values)
        assert {key: adata.uns[key] for key in original.uns} == dict(original.uns)
        assert "connectivities" in adata.obsp
        assert list(np.isnan(adata.obsm["X_sctumor_umap"]).any(axis=1)) == list(adata.obs["call"] == "filtered")
    assert "call" not in original.obs


def test_the_in_place_call_gives_the_table_of_run(called, result):
    assert_same_cells(called, result[0].cells)
    assert list(called.obs.iloc[7][["call", "reason", "passed_qc"]]) == ["filtered", "too few genes", False]
    assert json.loads(called.uns["sctumor"]["summary"]) == result[0].summary


def test_single_steps_with_a_file_round_trip_and_backed_counts_give_the_same_table(original, result, tmp_path, caplog):
    adata = original.copy()
    adata.X = adata.layers.pop("counts")
    pp.run_qc(adata)
    assert ("call" in adata.obs, adata.obs["passed_qc"].sum()) == (False, 199)
    tl.infer_copy_number(adata)
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata = io.read_counts(tmp_path / "a.h5ad", backed=True)
    with caplog.at_level(logging.INFO, "sctumor"):
        tl.call_malignant_cells(adata)
    assert ("Verdict: tumor" in caplog.text, "QC" in caplog.text) == (True, False)
    assert_same_cells(adata, result[0].cells)


def test_written_results_equal_those_of_run(called, result, tmp_path):
    io.write_results(called, tmp_path)
    for name in ("cells.tsv", "summary.json", "segments.seg", "arms.tsv", "loupe.csv", "malignant_pseudobulk.tsv"):
        assert (tmp_path / name).read_text() == (result[1] / name).read_text()
    actual, expected = io.read_results(tmp_path), io.read_results(result[1])
    assert (actual.X.dtype, (actual.X != expected.X).nnz) == (np.int32, 0)
    np.testing.assert_array_equal(actual.obsm["X_umap"], expected.obsm["X_umap"])


def test_a_subset_is_analyzed_again_and_a_new_step_removes_later_results(called):
    subset = called[called.obs["malignant"] == "normal"][::2].copy()
    tl.infer_copy_number(subset)
    assert ("call" in subset.obs, "X_deepmalignant" in subset.obsm, "summary" in subset.uns["sctumor"]) == (False,) * 3
    assert set(subset.obs["cluster"]) == {"a", "b"}
    assert list(subset.obs[keys.ROW_INDEX].dropna()) == list(range(subset.obs["passed_qc"].sum()))


def test_mostly_empty_barcodes_cost_no_dense_rows(small):
    adata = anndata.AnnData(sparse.vstack([sparse.csr_matrix((300, small.n_vars)), small.X[:60]], "csr"), var=small.var)
    tl.infer_copy_number(adata)
    assert list(adata.obsm["X_cnv"].count_nonzero(axis=1) > 0) == list(adata.obs["passed_qc"])
    assert (adata.obs["passed_qc"][:300].sum(), adata.obs["passed_qc"][300:].mean() > 0.9) == (0, True)


@pytest.mark.parametrize("plot", [pl.plot_qc, pl.plot_embedding, pl.plot_cna_heatmap])
def test_a_plot_draws_into_the_given_axes_and_names_the_calls(plot, called):
    axes = Figure().subplots()
    assert plot(called, ax=axes) is axes.figure
    texts = " ".join(text.get_text() for text in axes.findobj(lambda artist: hasattr(artist, "get_text")))
    assert f"normal ({(called.obs['call'] == 'normal').sum()})" in texts


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (pp.run_qc, {"organism": "rat"}, "organism is 'rat'"),
        (pp.run_qc, {"min_genes": -1}, "min_genes is -1"),
        (pp.run_qc, {"normal_column": "cell_type"}, "normal_values"),
        (tl.infer_copy_number, {"cna": "missing.csv"}, "cna is missing.csv, which does not exist"),
        (tl.call_malignant_cells, {"tumor_lineage": "blood"}, "tumor_lineage is 'blood'"),
        (tl.call_malignant_cells, {"signatures": ["TP53"]}, "signatures is a list"),
        (tl.explain_calls, {"null_draws": 0}, "null_draws is 0"),
        (sctumor.run, {"device": "tpu"}, "device is 'tpu'"),
        (pl.plot_embedding, {}, "adata has no calls"),
    ],
)
def test_a_bad_argument_is_named_before_the_counts_are_read(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(anndata.AnnData(), **arguments)


def test_a_failed_step_leaves_the_object_as_it_was(called):
    adata = called.copy()
    with pytest.raises(InputError, match="barcodes pass QC"):
        pp.run_qc(adata, min_genes=99_999)
    pd.testing.assert_frame_equal(adata.obs, called.obs)


@pytest.mark.parametrize(("module", "function_name"), [(m, name) for m in (io, pp, tl, pl) for name in m.__all__])
def test_every_public_parameter_is_typed_and_documented(module, function_name):
    function = getattr(module, function_name)
    documented = inspect.getdoc(function).partition("Parameters\n----------\n")[2].replace(",", " ").split()
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert (name in documented, parameter.annotation is not parameter.empty) == (True, True), name


@pytest.mark.slow
def test_the_examples_of_the_python_page_run(root, tmp_path, monkeypatch):
    (tmp_path / "assets").symlink_to(root / "assets")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", (root / "docs/python.md").read_text())), namespace)
    assert namespace["result"].summary["verdict"] == "tumor"
    assert (tmp_path / "heatmap.pdf").exists()
