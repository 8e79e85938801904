import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixtures import create_hexagonal_grid, simulate_smooth_fields
from scipy import stats
from scipy.spatial.distance import cdist

from sctumor.algorithms.spatial.communication import build_communication_tables, sum_flows_by_spot
from sctumor.algorithms.spatial.conditions import SlideSignaling, compare_conditions
from sctumor.algorithms.spatial.distance_kernel import DistanceKernel
from sctumor.algorithms.spatial.preference import compute_sender_preference
from sctumor.algorithms.spatial.transport import Transport

ONE_PAIR = np.zeros((2, 1), int)


@given(st.integers(0, 999), st.integers(30, 160))
def test_the_tiled_kernel_is_the_dense_one(seed, spot_count):
    rng = np.random.default_rng(seed)
    points, values = rng.uniform(0, 1000, (spot_count, 2)), rng.random((spot_count, 3))
    distance = cdist(points, points)
    expected = np.exp(-10 * distance / distance[distance <= 300].max()) * (distance <= 300)
    np.testing.assert_allclose(DistanceKernel(points, 300).multiply(values), expected @ values)


@given(st.integers(0, 999))
def test_flows_are_bounded_by_each_spots_levels_and_sum_to_the_smaller_total(seed):
    rng = np.random.default_rng(seed)
    kernel, (ligand, receptor) = (
        DistanceKernel(create_hexagonal_grid(25), 1000),
        rng.random((2, 25, 1)) * (rng.random((2, 25, 1)) < 0.7),
    )
    flow = Transport(kernel, ligand, receptor, *ONE_PAIR).compute_flows(slice(None))[:, 0]
    assert (np.bincount(kernel.sender, flow) <= ligand[:, 0] + 0.01).all()
    assert (np.bincount(kernel.receiver, flow) <= receptor[:, 0] + 0.01).all()
    assert flow.sum() == pytest.approx(min(ligand.sum(), receptor.sum()), rel=0.01)


def test_every_plan_is_within_a_percent_of_the_commot_packages(root, find_environment, rng, tmp_path):
    python = find_environment("commot") / "bin/python"
    points = create_hexagonal_grid(100) + rng.normal(0, 5, (100, 2))
    ligands, receptors = np.maximum(
        simulate_smooth_fields(points, 8, 200, rng) + rng.normal(0, 1, (100, 8)), 0
    ).T.reshape(2, 4, -1)
    signals = {"ligands": ligands.T, "receptors": 2 * receptors.T, "ligand_of": np.array([0, 0, 1, 1, 2, 3])}
    signals["receptor_of"] = np.array([0, 1, 1, 2, 2, 3])
    kernel = DistanceKernel(points, 300)
    np.savez(
        tmp_path / "in.npz", **signals, sender=kernel.sender, receiver=kernel.receiver, positions=points, limit=300
    )
    subprocess.run([python, root / "bin/sctumor-cli", "commot", "in.npz", "--output=out.npy"], cwd=tmp_path, check=True)
    expected, actual = np.load(tmp_path / "out.npy"), Transport(kernel, **signals).compute_flows(slice(None))
    assert (np.linalg.norm(actual - expected, axis=0) / np.linalg.norm(expected, axis=0)).max() < 0.01


def test_scores_are_block_means_and_p_is_uniform_for_random_types(rng):
    kernel, pair_count = DistanceKernel(create_hexagonal_grid(90), 250), 200
    values = rng.exponential(size=(len(kernel.sender), pair_count)).astype(np.float32) ** 4
    types = pd.Categorical(rng.choice(["a", "b"], 90, p=[0.3, 0.7]))
    pairs = pd.DataFrame({"ligand": range(pair_count), "receptor": "R", "pathway": np.arange(pair_count) % 2})
    table, pathways = build_communication_tables(kernel, lambda edges: values[edges], pairs, types, 99, 0)
    plan = np.zeros((90, 90, pair_count))
    plan[kernel.sender, kernel.receiver] = values
    expected = plan[types == "a"][:, types == "b"].mean(axis=(0, 1))
    np.testing.assert_allclose(table.query("sender == 'a' and receiver == 'b'")["score"], expected, rtol=1e-4)
    np.testing.assert_allclose(pathways["score"][2:4], [expected[::2].sum(), expected[1::2].sum()], rtol=1e-4)
    sums = sum_flows_by_spot(kernel, lambda edges: values[edges], pair_count, types.codes.astype(int), np.array([3, 8]))
    np.testing.assert_allclose(sums.from_type[:, 0], plan[types == "a"][:, [3, 8]].sum(axis=0), rtol=1e-4)
    np.testing.assert_allclose(sums.sent, plan.sum(axis=1), rtol=1e-4)
    assert 0.01 < (table["p"] <= 0.05).mean() < 0.1


def test_preference_is_calibrated_on_autocorrelated_data_and_detects_a_simulated_effect(rng):
    positions, null, naive, detections = create_hexagonal_grid(400), [], [], []
    for _ in range(20):
        field, proximity, *signals = simulate_smooth_fields(positions, 52, 300, rng).T
        tumor, received = field > np.quantile(field, 0.75), np.exp(np.transpose(signals) + proximity[:, None])
        received[:, 0] *= np.where(tumor, 30, 1)
        table = compute_sender_preference(received, np.exp(proximity), tumor, rng.uniform(1000, 2000, 400), positions)
        detections.append(table["p"][0] < 0.05 and table["correlation"][0] > 0)
        null += list(table["p"][1:])
        naive += list(stats.mannwhitneyu(received[tumor, 1:], received[~tumor, 1:]).pvalue)
    assert 0.02 < np.mean(np.array(null) < 0.05) < 0.08 < 0.4 < np.mean(np.array(naive) < 0.05)
    assert np.mean(detections) >= 0.9


def test_proximity_and_depth_do_not_confound_preference(rng):
    tumor = rng.random(400) < 0.4
    proximity, depth = np.exp(rng.normal(tumor, 1, (2, 400)))
    received = (proximity * depth)[:, None] * rng.lognormal(0, 1, (400, 100))
    assert (
        compute_sender_preference(received, proximity, tumor, depth, create_hexagonal_grid(400))["p"] < 0.05
    ).mean() < 0.12


def build_slides(values, conditions, patients):
    row = {"sender": ["a"], "receiver": "a", "ligand": "L", "receptor": "R"}
    tables = [pd.DataFrame(row | {"per_sender_spot": value}) for value in values]
    return list(map(SlideSignaling, conditions, patients, tables, strict=True))


def test_patients_and_not_slides_are_the_replicates():
    values = np.array([1.0, 2, 4, 9, 7, 20])
    log_values = np.log2(values + 0.1 * values.mean())
    paired = compare_conditions(build_slides(values, "xxxyyy", "pqrpqr")).iloc[0]
    assert (paired["test"], paired["p"]) == (
        "paired t",
        pytest.approx(stats.ttest_rel(log_values[:3], log_values[3:]).pvalue),
    )
    unpaired = compare_conditions(build_slides(values, "xxxyyy", "ppqrst")).iloc[0]
    assert unpaired["p"] == pytest.approx(
        stats.ttest_ind([log_values[:2].mean(), log_values[2]], log_values[3:], equal_var=False).pvalue
    )
    assert unpaired["log2_fold_change"] > 0
    assert np.isnan(compare_conditions(build_slides(values, "xxxyyy", "pppqqq"))["p"][0])
