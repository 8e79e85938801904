"""Predicted cell types, from the built-in reference and from a user's."""

import tarfile

import anndata
import numpy as np
import pandas as pd
import pytest
from cell_type_labels import LABELS, QIAN
from cell_types import match_labels
from scipy import sparse, stats

import sctumor
from sctumor import InputError, io, tl
from sctumor.algorithms.cell_types import likelihood
from sctumor.algorithms.cell_types.classifier import classify_cells
from sctumor.cli import main
from sctumor.io.step_files import read_cell_type_profiles
from sctumor.reference.cell_states import get_comparable_symbols, load_cell_type_profiles
from sctumor.reference.genome import load_genes
from sctumor.report.sections import _count_cells_by_type
from sctumor.schema.cell_types import PARENT_TYPES
from sctumor.schema.summary import SampleSummary

TYPE = "predicted_cell_type"
HOUSEKEEPING = "Actb Gapdh Rpl13 Rps27 Eef1a1 Tmsb4x"
MOUSE_MARKERS = {
    "cd8_t": "Cd3d Cd3e Cd3g Cd8a Cd8b1 Thy1 Nkg7 Ccl5 Ptprc Trbc2",
    "b": "Cd79a Cd79b Ms4a1 Cd74 H2-Aa H2-Ab1 H2-Eb1 Ly6d Igkc Ighm",
    "macrophage": "C1qa C1qb C1qc Lyz2 Apoe Adgre1 Csf1r Tyrobp Cd68 Ctss",
    "neutrophil": "S100a8 S100a9 Retnlg Csf3r Cxcr2 Mmp9 Srgn Tyrobp Il1b G0s2",
    "endothelial": "Pecam1 Cdh5 Cldn5 Egfl7 Flt1 Plvap Ramp2 Emcn Sparc Igfbp7",
}


def classify(counts, symbols, organism="human", clusters=None):
    clusters = np.zeros(counts.shape[0], int) if clusters is None else clusters
    profiles = load_cell_type_profiles(organism)
    return classify_cells(sparse.csr_array(counts, dtype=np.float32), symbols, clusters, clusters < 0, profiles, 0)


def read_summary(adata):
    return SampleSummary.parse_json(adata.uns["sctumor"]["summary"])


def test_the_bins_have_the_probabilities_of_the_stated_model(rng):
    size, mean = 200_000, 3.0
    sds, weights = np.transpose(likelihood.NOISE)
    noise = stats.norm.rvs(-likelihood.NOISE_SHIFT, size=size, random_state=rng) * rng.choice(sds, size, p=weights)
    draws = rng.poisson(mean * np.exp(noise)) * (rng.random(size) > likelihood.DROPOUT)
    expected = np.bincount(np.digitize(draws, likelihood.COUNT_EDGES)) / size
    counts = sparse.csr_array(np.r_[0, likelihood.COUNT_EDGES][:, None].astype(np.float32))
    depth = likelihood.DEPTHS[2]
    model = likelihood.CountModel(np.array([[mean / depth]]))
    actual = model.compute_log_likelihoods(*likelihood.bin_counts(counts, np.full(counts.shape[0], depth)))
    np.testing.assert_allclose(np.exp(actual[:, 0]), expected, atol=0.004)


def test_the_reference_has_current_symbols_and_every_documented_type(root):
    profiles = load_cell_type_profiles("human")
    assert set(profiles.markers) <= set(load_genes("human").index)
    assert set(PARENT_TYPES) - set(PARENT_TYPES.values()) <= set(profiles.levels) <= {*PARENT_TYPES, "epithelial"}
    manual = (root / "docs/cell_types.md").read_text()
    assert [name for name in PARENT_TYPES if f"`{name}`" not in manual] == []


def test_the_demos_types_match_its_authors_and_the_chart_has_no_tumor_among_fibroblasts(demo_result):
    obs = demo_result.adata.obs
    assert ((obs[TYPE] == "malignant") == (obs["call"] == "malignant")).all()
    normal = obs[obs["malignant"] == "normal"]
    assert match_labels(normal[TYPE], normal["cell_type"], QIAN).mean() > 0.95
    chart = _count_cells_by_type(read_summary(demo_result.adata))
    assert chart["malignant"] == demo_result.summary["counts"]["malignant"]
    assert chart["fibroblast"] == pytest.approx((obs["cell_type"] == "Fibroblast").sum(), rel=0.15)
    assert sum(chart.values()) == obs["passed_qc"].sum()


def test_gene_order_and_normalization_change_no_type(healthy, rng):
    counts, order = healthy.X[:150].toarray(), rng.permutation(healthy.n_vars)
    expected = classify(counts, healthy.var_names)
    assert list(classify(counts[:, order], healthy.var_names[order])) == list(expected)
    assert (classify(1e6 * counts / counts.sum(axis=1, keepdims=True), healthy.var_names) == expected).mean() > 0.98


def test_a_label_is_coarser_without_the_genes_that_tell_its_kinds(rng):
    levels = load_cell_type_profiles("human").levels
    states = [levels[name].iloc[:, 0] for name in ("cd4_t", "cd8_t")]  # naive cells of each
    counts = rng.poisson(np.repeat(states, 40, axis=0) / 2)
    assert np.mean(classify(counts, levels.index) == np.repeat(["cd4_t", "cd8_t"], 40)) > 0.9
    is_shared = np.isclose(*states, rtol=0.1)
    assert pd.Series(classify(counts[:, is_shared], levels.index[is_shared])).mode()[0] == "t"
    assert set(classify(counts[:, :30], levels.index[:30])) == {"unassigned"}


def test_a_sample_of_only_malignant_cells_can_be_typed(healthy):
    profiles, clusters = load_cell_type_profiles("human"), np.zeros(20, int)
    types = classify_cells(healthy.X[:20], healthy.var_names, clusters, clusters == 0, profiles, 0)
    assert match_labels(types, healthy.obs["cell_type"][:20], QIAN).mean() >= 0.9


def test_mouse_cells_are_typed_by_mouse_markers(rng):
    genes = load_genes("mouse").query("coding or index.str.match('Igk|Igh|Trbc')")
    genes = genes[~genes.index.duplicated()]
    symbols = get_comparable_symbols(genes)
    assert list(genes.index[symbols == "LYZ"]) == ["Lyz2"]
    rates = [8 * genes.index.isin(f"{names} {HOUSEKEEPING}".split()) + 0.02 for names in MOUSE_MARKERS.values()]
    assert list(classify(rng.poisson(rates), symbols, "mouse")) == list(MOUSE_MARKERS)


def test_a_users_reference_gives_its_labels_and_changes_nothing_else(demo_result, root, tmp_path):
    reference = anndata.read_h5ad(root / "assets/demo/OV12.h5ad")[::4].copy()
    reference.write_h5ad(tmp_path / "atlas.h5ad")
    names = {"Epithelial": "Malignant", "Macrophage": "<b>Mφ/DC</b>"}
    reference.obs = reference.obs["cell_type"].astype(str).replace(names).to_frame("Kind")
    adata = demo_result.adata.copy()
    tl.annotate_cell_types(adata, cell_type_reference=reference, cell_type_labels="kind")
    pd.testing.assert_frame_equal(adata.obs.drop(columns=TYPE), demo_result.adata.obs.drop(columns=TYPE))
    normal = adata.obs[adata.obs["call"] == "normal"]
    assert (normal[TYPE].astype(str) == normal["cell_type"].astype(str).replace(names)).mean() > 0.95
    assert "Malignant" not in set(normal[TYPE])
    assert "&lt;b&gt;Mφ/DC&lt;/b&gt;" in _count_cells_by_type(read_summary(adata))

    # The pipeline's route: labels in a table, and profiles in a file.
    reference.obs.to_csv(tmp_path / "labels.csv")
    arguments = ["--metadata", tmp_path / "labels.csv", "--cell-type-labels", "Kind", "--output", tmp_path / "p.h5ad"]
    assert main(["profiles", str(tmp_path / "atlas.h5ad"), *map(str, arguments)]) == 0
    profiles = read_cell_type_profiles(tmp_path / "p.h5ad")
    cells = reference[reference.obs["Kind"] == "Fibroblast"].to_df()
    totals = cells.loc[:, ~cells.columns.str.startswith("MT-")].sum(axis=1)
    assert profiles.levels.loc["DCN", "Fibroblast"] == pytest.approx(1e4 * (cells["DCN"] / totals).mean(), rel=1e-3)
    assert profiles.name == "atlas.h5ad"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cell_type_labels": "absent"}, "reference cannot be used. The cells have no column 'absent'"),
        ({"cell_type_labels": "malignant"}, "has 1 usable label"),
        ({"cell_type_reference": None, "cell_type_labels": "kind"}, "need a cell_type_reference"),
        ({"cell_type_reference": "absent.h5ad"}, "does not exist"),
    ],
)
def test_an_unusable_reference_is_refused_before_any_work(arguments, message, small):
    adata = small.copy()
    with pytest.raises(InputError, match=message):
        tl.annotate_cell_types(adata, **{"cell_type_reference": small} | arguments)
    assert "call" not in adata.obs


@pytest.mark.parametrize("name", ["cells", "slide"])
def test_results_of_an_earlier_release_get_types_and_keep_their_calls(name, root, tmp_path):
    with tarfile.open(root / "tests/format_1/results.tar.xz") as archive:
        archive.extractall(tmp_path)
    adata = io.read_results(tmp_path / name)
    assert TYPE not in adata.obs
    calls = list(adata.obs["call"])
    tl.annotate_cell_types(adata)
    assert list(adata.obs["call"]) == calls
    assert list(adata.obs[TYPE] == "malignant") == [call == "malignant" for call in calls]
    assert sum(sum(counts.values()) for counts in read_summary(adata).cell_types.values()) == adata.n_obs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "column", "minimum"),
    [
        ("cells/Wu2021_CID4465", "cell_type", 0.9),
        ("cells/Puram2017_stroma-immune", "cell_type", 0.9),
        ("clustering/pbmc_zheng_sorted", "sorted_population", 0.8),
    ],
)
def test_public_samples(file, column, minimum, shared):
    source = anndata.read_h5ad(shared / f"{file}.h5ad")
    cells = sctumor.run(anndata.AnnData(source.X, source.obs[[]], source.var)).cells.join(source.obs)
    cells = cells[(cells["call"] != "filtered") & (cells.get("malignant", "normal") == "normal")]
    assert match_labels(cells[TYPE], cells[column], LABELS[file, column]).mean() >= minimum
