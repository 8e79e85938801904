"""The targets, on labelled public samples. benchmarks/accuracy.py prints the full tables."""

from functools import cache

import anndata
import numpy as np
import pandas as pd
import pytest
from simulate import (
    call_unlabelled,
    score_against_truth,
    select_cells,
    simulate_rare_tumor,
    subsample_to_purity,
    thin_counts,
)

import sctumor

SOLID = [
    "Moncada2020_PDAC-A", "Wu2021_CID4465", "Gao2021_copykat-example", "Gao2021_ATC2", "Qian2020_OV11",
    "Qian2020_OV12", "Qian2020_OV14", "BroadCRC_C121", "Tirosh2016_oligodendroglioma",
]  # fmt: skip


@pytest.fixture(scope="module")
def load(shared):
    return cache(lambda name: anndata.read_h5ad(shared / f"cells/{name}.h5ad"))


@pytest.fixture(scope="module")
def run(load):
    return cache(lambda name, **options: sctumor.run(load(name), **options))


def test_solid_tumors(load, run):
    scores = pd.DataFrame(
        [score_against_truth(load(name).obs["malignant"], run(name).cells["call"]) for name in SOLID], SOLID
    )
    assert scores["f1"].mean() >= 0.96
    assert scores["f1"].min() >= 0.9
    assert scores["f1"]["Moncada2020_PDAC-A"] >= 0.95
    assert scores["uncertain"].max() <= 0.05


@pytest.mark.parametrize(
    "name", ["10x_PBMC3k", "Gaydosik2019_skin-HC1", "Li2017_normal-mucosa", "vanGalen2019_BM2", "scGPS_cardiac-day5"]
)
def test_healthy_tissue(name, run):
    assert run(name).summary["verdict"] == "none_detected"
    assert set(run(name).cells["call"]) <= {"normal", "filtered"}


@pytest.mark.parametrize(
    ("name", "organism"), [("Tian2019_3lines-dropseq", "human"), ("Trisicell_mouse-B2905", "mouse")]
)
def test_cell_lines(name, organism, run):
    assert run(name).summary["organism"] == organism
    assert (run(name).cells["call"] == "malignant").mean() >= 0.98


@pytest.mark.parametrize("seed", [0, 1])
def test_trisomy_7_in_an_ovarys_normal_stroma_is_no_tumor(seed, load):
    adata = load("Qian2020_OV12")
    summary = sctumor.run(adata[adata.obs["malignant"] == "normal"], seed=seed).summary
    assert (summary["verdict"], summary["counts"]["malignant"]) == ("none_detected", 0)


def test_known_biology(load, run):
    assert all({"1p", "19q"} <= set(clone["losses"]) for clone in run("Tirosh2016_oligodendroglioma").summary["clones"])
    assert {"7p", "7q"} <= set(run("vanGalen2019_AML328-D0").summary["clones"][0]["losses"])
    table = pd.crosstab(run("Moncada2020_PDAC-A").cells["clone"], load("Moncada2020_PDAC-A").obs["cell_type"])
    assert list(table.idxmax(axis=1).unique()) == ["Cancer_clone_B", "Cancer_clone_A"]
    assert (table.max(axis=1) > 0.9 * table.sum(axis=1)).all()
    name = "Tirosh2016_oligodendroglioma"  # four patients' tumors
    assert pd.crosstab(run(name).cells["clone"], load(name).obs["patient"]).idxmax(axis=1).is_unique
    assert table.max(axis=1).sum() > 0.9 * table.sum().sum()


def test_a_near_diploid_leukemia_is_uncertain_and_no_baseline(load, run):
    result, is_malignant = (
        run("vanGalen2019_AML210A-D0"),
        load("vanGalen2019_AML210A-D0").obs["malignant"] == "malignant",
    )
    assert result.summary["verdict"] == "weak_signal"
    assert (result.cells["evidence"][is_malignant] == "resemblance").mean() > 0.95
    assert set(result.cells["baseline"][result.cells["call"] == "uncertain"]) == {"no"}


def test_a_lymphoma_is_found_by_its_light_chain(load):
    adata = load("10x_MALT")[::2]
    cells = sctumor.run(adata).cells
    assert score_against_truth(adata.obs["malignant"], cells["call"])["f1"] >= 0.9
    assert set(cells["evidence"][cells["call"] == "malignant"]) == {"light_chain"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["BroadCRC_pooled", "scMetaLink_CRC-fewgenes", "Gaydosik2019_CTCL-6"])
def test_a_clone_does_not_make_the_near_diploid_rest_of_a_tumor_normal(name, load):
    result = call_unlabelled(load(name))
    assert bool(result.summary["merged_signs"]) == ("CRC" in name)
    assert (result.cells["call"][load(name).obs["malignant"] == "malignant"] == "normal").mean() < 0.05


@pytest.mark.slow
def test_thirty_tumor_cells_in_thirty_thousand(load):
    adata = simulate_rare_tumor(load("Qian2020_OV12"), 30, 30_000, np.random.default_rng(0))
    result = sctumor.run(adata)
    assert score_against_truth(adata.obs["malignant"], result.cells["call"])["f1"] >= 0.85
    assert result.summary["detection_limit"]["min_cells"]["three_arms"] > 100


def test_too_few_genes(run):
    assert run("Peng2019_pooled-fewgenes").summary["verdict"] == "weak_signal"


@pytest.mark.parametrize(
    ("name", "share"), [("Moncada2020_PDAC-A", 0.03), ("Qian2020_OV12", 0.03), ("Qian2020_OV14", 0.95)]
)
def test_extremes_of_purity(name, share, load):
    adata = subsample_to_purity(load(name), share, np.random.default_rng(0))
    scores = score_against_truth(adata.obs["malignant"], sctumor.run(adata).cells["call"])
    assert min(scores["f1"], scores["specificity"]) >= 0.9


def test_a_quarter_of_the_counts_turns_no_calls_wrong(load):
    adata = thin_counts(load("Moncada2020_PDAC-A"), 0.25, np.random.default_rng(5))
    assert score_against_truth(adata.obs["malignant"], sctumor.run(adata).cells["call"])["wrong"] < 0.01


@pytest.mark.parametrize(
    ("name", "seed"), [pytest.param("Moncada2020_PDAC-A", 3, marks=pytest.mark.slow), ("Trisicell_mouse-B2905", 2)]
)
def test_seeds_agree(name, seed, run):
    assert (run(name).cells["call"] == run(name, seed=seed).cells["call"]).mean() >= 0.98


@pytest.mark.slow
def test_space_rangers_two_formats_agree(shared):
    directory = shared / "spatial/visium_placenta_spaceranger3"
    from_directory, from_h5 = (sctumor.run(directory / f"filtered_feature_bc_matrix{end}").cells for end in ("", ".h5"))
    assert "tumor_fraction" in from_h5  # known for spots, though given without their coordinates
    pd.testing.assert_frame_equal(from_directory, from_h5)
    assert "malignant" not in set(from_h5["call"])


@pytest.mark.slow
def test_a_few_tumor_cells_that_pass_for_t_cells_do_not_make_the_tumor_the_baseline(shared):
    source, rng = anndata.read_h5ad(shared / "cells/Gao2021_copykat-example.h5ad"), np.random.default_rng(5000)
    tumor = thin_counts(
        select_cells(source, rng.choice(np.flatnonzero(source.obs["malignant"] == "malignant"), 5000)), 0.3, rng
    )
    result = sctumor.run(tumor)
    assert "t" in result.summary["lineages"]
    assert result.summary["malignant_fraction"] > 0.99
