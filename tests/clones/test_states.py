import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from simulate import call_unlabelled, simulate_amplicon

import sctumor
from sctumor.algorithms.clones.zero_level import fit_zero_level
from sctumor.algorithms.qc.donors import infer_sex
from sctumor.algorithms.statistics import compute_fdr


def simulate_levels(arm_counts, offset, rng):
    """Of a diploid tumor, from the number of arms with each copy number."""
    copies = np.repeat(list(arm_counts), list(arm_counts.values()))
    levels = np.log2(1 + 0.42 * (copies - 2)) + offset + rng.normal(0, 0.04, len(copies))
    return copies, (levels, np.full(len(copies), 0.04**2), np.ones(len(copies)))


@given(st.integers(0, 2**32 - 1), st.floats(-0.5, 0.5))
def test_the_zero_is_a_copy_number_where_the_median_is_not(seed, offset):
    _, segments = simulate_levels({1: 5, 2: 15, 3: 12, 4: 8}, offset, np.random.default_rng(seed))
    assert np.median(segments[0]) - offset > 0.15
    assert fit_zero_level(*segments) == pytest.approx(offset, abs=0.05)


def test_balanced_alleles_and_a_related_clone_each_decide_an_ambiguous_zero(rng):
    copies, segments = simulate_levels({2: 17, 3: 23}, 0, rng)
    assert fit_zero_level(*segments) == pytest.approx(0.5, abs=0.05)
    assert fit_zero_level(*segments, np.where(copies == 2, -8.0, 8.0)) == pytest.approx(0, abs=0.05)
    assert fit_zero_level(*segments, anchor=0.1) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("cpm", "has_normal_cells", "expected"),
    [
        ({"RPS4Y1": 200, "XIST": 1}, False, "male"),
        ({"RPS4Y1": 1, "XIST": 150}, False, "female"),
        ({"RPS4Y1": 0}, True, "female"),
        ({"RPS4Y1": 0}, False, None),
        ({}, True, None),
        ({"RPS4Y1": 100, "XIST": 80}, True, None),
    ],
)
def test_sex_is_inferred_only_from_evidence(cpm, has_normal_cells, expected):
    assert infer_sex(pd.Series(cpm | {"ACTB": 1e6}), has_normal_cells) == expected


@given(st.lists(st.floats(0, 1) | st.just(np.nan), max_size=20))
def test_fdr_equals_scipy(values):
    p = np.array(values)
    result = compute_fdr(p)
    assert np.array_equal(np.isnan(result), np.isnan(p))
    assert result[~np.isnan(p)] == pytest.approx(stats.false_discovery_control(p[~np.isnan(p)]))


def test_genes_segments_arms_and_the_matrix_have_one_zero(demo_result):
    result, in_clone = demo_result, (demo_result.cells["clone"] == "clone1").to_numpy()
    segments, genes, arms = (table.query("clone == 'clone1'") for table in (result.segments, result.genes, result.arms))
    pairs = genes.merge(segments, on="chromosome", suffixes=("", "_segment")).query("start_segment <= start <= end")
    assert pairs["gene"].is_unique
    assert len(pairs) > 0.97 * len(genes)
    assert (pairs["log2_ratio"] == pairs["log2_ratio_segment"]).all()
    assert (pairs["state"].astype(str) == pairs["state_segment"]).all()
    assert genes.set_index("gene")["driver_role"][["MYC", "PTEN", "GAPDH"]].tolist() == [
        "oncogene",
        "tumor_suppressor",
        "",
    ]

    bins = result.adata.uns["cnv"]["bins"]
    matrix_means = pd.Series(result.adata.obsm["X_cnv"][in_clone].mean(axis=0)).groupby(bins["arm"].to_numpy()).mean()
    slope, intercept = np.polyfit(arms["log2_ratio"], matrix_means[arms["arm"]], 1)
    assert slope > 0.6
    assert abs(intercept) < 0.06
    assert {"Xp", "Xq"} <= set(arms["arm"])

    summary = result.summary["clones"][0]
    assert (
        summary["aneuploidy_score"] == len([arm for arm in summary["gains"] + summary["losses"] if arm[0] != "X"]) > 5
    )
    assert summary["fraction_genome_altered"] == pytest.approx((genes["state"] != "neutral").mean(), abs=0.1)
    assert result.summary["sex"] == "female"


@pytest.mark.integration
def test_an_amplicon_alone_reveals_a_clone(healthy):
    rng = np.random.default_rng(1)
    is_planted = (healthy.obs["cell_type"] == "Fibroblast").to_numpy() & (rng.random(healthy.n_obs) < 0.4)
    adata, symbols = simulate_amplicon(healthy, is_planted, 15, 6, rng)
    result = call_unlabelled(adata)
    assert ((result.cells["call"] == "malignant") != is_planted).sum() <= 0.15 * is_planted.sum()
    amplified = result.genes["gene"][result.genes["state"] == "amplification"]
    assert symbols.isin(amplified).mean() >= 0.7
    assert len(amplified) < 4 * len(symbols)
    assert result.clone_tree.count("_amplification") == 1


def test_clones_are_matched_from_directories_and_objects(finished, demo_result):
    sheet = pd.DataFrame({"sample": ["cells", "again"], "patient": "P7"})
    table, trees = sctumor.tl.match_clones({"cells": finished / "cells", "again": demo_result.adata}, sheet=sheet)
    identities = table.pivot(index="clone", columns="sample", values="patient_clone")
    assert identities["cells"].tolist() == identities["again"].tolist() == [f"P{n + 1}" for n in range(len(identities))]
    assert trees["P7"].endswith("diploid;")


def test_erbb2_is_amplified_on_a_her2_positive_slide(shared):
    result = sctumor.run(shared / "spatial/her2st_B1.h5ad", max_epochs=5)
    assert result.genes.query("gene == 'ERBB2'")["state"].unique().tolist() == ["amplification"]
    assert "ERBB2" in result.summary["clones"][0]["amplified_drivers"]
