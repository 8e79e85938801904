import itertools
import re

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from simulate import call_unlabelled, score_against_truth, select_cells, simulate_arm_changes, thin_counts

import sctumor
from sctumor.algorithms.blocks import sample_stratified_rows
from sctumor.algorithms.calling.doses import (
    DOSE_SD,
    MIXED_DOSE,
    MIXED_FRACTION,
    Doses,
    compute_log_likelihoods,
    measure_doses,
)
from sctumor.algorithms.calling.observation.cells import compute_posterior, fit_priors
from sctumor.algorithms.calling.segments import find_optimal_partition
from sctumor.io.gene_sets import read_signatures
from sctumor.tl.summary import compute_wilson_upper_bound

pytestmark = pytest.mark.integration


@given(seed=st.integers(0, 1000), bin_count=st.integers(1, 8))
def test_the_partition_has_the_lowest_cost(seed, bin_count):
    rng = np.random.default_rng(seed)
    values, precision = rng.normal(size=bin_count), rng.uniform(1, 20, bin_count)

    def compute_cost(labels):
        means = np.bincount(labels, values * precision) / np.bincount(labels, precision)
        return precision @ (values - means[labels]) ** 2 + 3 * len(means)

    best = min(compute_cost(np.cumsum([0, *cuts])) for cuts in itertools.product([0, 1], repeat=bin_count - 1))
    assert compute_cost(find_optimal_partition(values, precision, 3)) == pytest.approx(best)


def test_a_dose_is_a_weighted_slope_and_its_variance_is_calibrated(rng):
    template, weight = np.repeat(rng.normal(0, 0.3, 20), 20), rng.dirichlet(np.full(400, 5))
    cells = 0.7 * template + 0.1 + rng.normal(size=(3000, 400)) * np.sqrt(1e-3 / weight)
    doses = measure_doses(cells, np.tile(weight, (3000, 1)), template[None], 1.0)
    np.testing.assert_allclose(doses.dose[:5, 0], np.polyfit(template, cells[:5].T, 1, w=np.sqrt(weight))[0], rtol=1e-4)
    assert doses.variance.mean() == pytest.approx(doses.dose.var(), rel=0.1)


def test_posteriors_are_calibrated_on_cells_drawn_from_the_model(rng):
    group = np.repeat([0, 1], 20_000)
    is_tumor = rng.random(len(group)) < np.array([0.1, 0.7])[group]
    variance = rng.uniform(0.05, 0.4, len(group))
    is_mixed = ~is_tumor & (rng.random(len(group)) < MIXED_FRACTION)
    dose = rng.normal(is_tumor + MIXED_DOSE * is_mixed, np.sqrt(variance + DOSE_SD**2))
    likelihood = compute_log_likelihoods(Doses(dose[:, None], variance[:, None]), np.ones(1))
    priors = fit_priors(likelihood, group, np.array([False, True]))
    np.testing.assert_allclose(priors[:, 1], [0.1, 0.7], atol=0.015)
    probability = compute_posterior(likelihood, priors[group])[:, 1]
    curve = pd.DataFrame({"p": probability, "tumor": is_tumor}).groupby(np.floor(probability * 5)).mean()
    np.testing.assert_allclose(curve["p"], curve["tumor"], atol=0.03)


@given(st.integers(1, 500).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials))))
def test_wilson_bound_equals_scipy(trial):
    assert compute_wilson_upper_bound(*trial) == pytest.approx(
        stats.binomtest(*trial).proportion_ci(method="wilson").high
    )


def test_the_subset_keeps_a_rare_group_whole(rng):
    group = rng.permutation(np.repeat([0, 1, 2], [5000, 3000, 20]))
    assert list(np.bincount(group[sample_stratified_rows(group, 420, rng)])) == [200, 200, 20]


def test_signatures_are_nine_groups_or_the_users_own(small, tmp_path):
    assert len(read_signatures(None)) == 9
    genes = list(small.var_names[np.argsort(-np.asarray(small.X.sum(axis=0)).ravel())[:300]])
    (tmp_path / "custom.gmt").write_text("\t".join(["set", "", *map(str.lower, genes)]) + "\r\n")
    assert sctumor.run(small, signatures=tmp_path / "custom.gmt").summary["model"]["features"] == pytest.approx(
        300, abs=3
    )
    (tmp_path / "few.txt").write_text("TP53\nMYC\n")
    with pytest.raises(sctumor.InputError, match="of the 2 signature genes"):
        sctumor.run(small, signatures=tmp_path / "few.txt")


def test_the_demo_is_called_as_labelled(demo, demo_result):
    scores = score_against_truth(demo.obs["malignant"], demo_result.cells["call"])
    assert scores["f1"] > 0.97
    assert scores["uncertain"] < 0.01


@pytest.mark.slow
def test_cells_outside_the_training_subset_are_called_as_well(demo, rng):
    large = thin_counts(select_cells(demo, rng.integers(demo.n_obs, size=4500)), 0.7, rng)
    result = sctumor.run(large)
    assert result.summary["model"]["training_cells"] == 2000
    assert score_against_truth(large.obs["malignant"], result.cells["call"])["f1"] > 0.97
    tumor_fraction = (
        (large.obs["malignant"] == "malignant").groupby(result.cells["cluster"], observed=True).transform("mean")
    )
    assert ((tumor_fraction > 0.5) == (large.obs["malignant"] == "malignant")).mean() > 0.92


def test_a_subclone_that_expression_does_not_show_is_found_and_described(demo, rng):
    is_subclone = (demo.obs["malignant"] == "malignant").to_numpy() & (rng.random(demo.n_obs) < 0.35)
    result = sctumor.run(simulate_arm_changes(demo, is_subclone, dict.fromkeys(["6p", "6q", "12p", "12q"], 0.5), rng))
    name = result.cells["clone"][is_subclone].mode()[0]
    assert ((result.cells["clone"] == name) != is_subclone).sum() <= 0.2 * is_subclone.sum()
    assert {"6q", "12q"} <= set(result.arms.query("clone == @name and change == 'loss'")["arm"])
    assert next(clone["support"] for clone in result.summary["clones"] if clone["name"] == name) > 0.9
    events = re.search(rf"{name}:\d+\[&&NHX:events=(.*?)\]", result.clone_tree)[1].split("|")
    assert sorted(events) == ["12p_loss", "12q_loss", "6p_loss", "6q_loss"]
    markers = result.clone_markers.query("clone == @name and kind == 'gene' and log2_fold_change < 0")
    is_lost = markers["name"].map(result.genes.groupby("gene")["chromosome"].first()).isin(["chr6", "chr12"])
    assert is_lost.sum() >= 5
    assert (markers["explained_by_copy_number"] == is_lost).mean() > 0.9


@pytest.mark.parametrize(
    ("cell_type", "ratios", "call"),
    [
        ("Endothelial", {"12p": 1.5, "12q": 1.5, "6q": 0.5}, "normal"),
        ("Endothelial", {"7p": 1.5, "7q": 1.5, "4q": 0.5}, "uncertain"),  # the tumor has these too
        ("Macrophage", {"12p": 1.5, "12q": 1.5}, "uncertain"),
    ],
)
def test_a_simple_clone_beside_the_tumor_is_not_called_malignant(cell_type, ratios, call, demo, rng):
    is_changed = (demo.obs["cell_type"] == cell_type).to_numpy()
    result = sctumor.run(simulate_arm_changes(demo, is_changed, ratios, rng))
    assert (result.cells["call"][is_changed] == call).mean() > 0.9
    assert result.cells["reason"][is_changed].mode()[0] == "a changed chromosome or two, as normal tissue can have"
    assert score_against_truth(demo.obs["malignant"], result.cells["call"])["f1"] > 0.95


@pytest.mark.slow
def test_a_rare_simple_clone_in_stroma_is_a_tumor_only_if_one_is_expected_there(healthy, rng):
    endothelial = (healthy.obs["cell_type"] == "Endothelial").to_numpy()
    adata = healthy[~endothelial | (endothelial.cumsum() <= 17)].copy()
    adata = simulate_arm_changes(
        adata, (adata.obs["cell_type"] == "Endothelial").to_numpy(), {"7p": 1.5, "7q": 1.5, "6q": 0.5}, rng
    )
    summary = sctumor.run(adata).summary
    assert (summary["verdict"], summary["counts"]["malignant"]) == ("none_detected", 0)
    assert "stromal cells" in summary["why"]
    assert sctumor.run(adata, tumor_lineage="endothelial").summary["counts"]["malignant"] == pytest.approx(17, abs=2)


def test_an_aneuploid_minority_leaves_the_rest_of_a_leukemia_uncertain(healthy, rng):
    myeloid = (healthy.obs["cell_type"] == "Macrophage").to_numpy()
    subclone = myeloid & (rng.random(len(myeloid)) < 0.3)
    adata = simulate_arm_changes(healthy, subclone, dict.fromkeys(["5q", "7p", "7q", "17p", "12p"], 0.5), rng)
    calls = sctumor.run(adata, tumor_lineage="myeloid").cells["call"]
    assert (calls[subclone] == "malignant").mean() > 0.8
    assert (calls[myeloid & ~subclone] == "uncertain").mean() > 0.9
    assert (calls[~myeloid] == "normal").mean() > 0.95


def test_too_few_genes_is_a_weak_signal_even_when_cells_are_filtered_for_it_too(healthy):
    result = sctumor.run(healthy[:, ::4].copy(), min_genes=300)
    assert result.summary["verdict"] == "weak_signal"
    assert "genes inform copy number" in result.summary["why"]
    assert {"filtered", "uncertain"} <= set(result.cells["call"])


def test_copies_of_a_few_normal_cells_are_not_a_clone(healthy, rng):
    shallow = thin_counts(healthy[:40].copy(), 0.12, rng)
    result = sctumor.run(thin_counts(select_cells(shallow, np.repeat(np.arange(40), 15)), 0.8, rng))
    assert result.summary["counts"]["malignant"] == 0


@pytest.mark.integration
def test_two_patients_tumors_in_one_object_are_recognized(small, small_result, root):
    other = anndata.read_h5ad(root / "assets/demo/OV12.h5ad")[::5]
    summary = call_unlabelled(anndata.concat([small, other], index_unique="_")).summary
    assert (summary["merged_signs"], small_result.summary["merged_signs"]) == (["it has unrelated tumors"], [])
    assert "Set split_by" in summary["why"]
