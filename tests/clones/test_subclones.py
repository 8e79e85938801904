import numpy as np
import pandas as pd
import pytest

from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.clones.contrast import CellRatios, compare_clones
from sctumor.algorithms.clones.search import CloneSearch
from sctumor.algorithms.cna.arms import Arms

ARM_BINS, BIN_MOLECULES = 8, 6
ARM_NAMES = [f"{number}{arm}" for number in range(1, 13) for arm in "pq"]
BINS = pd.DataFrame({"arm": np.repeat(ARM_NAMES, ARM_BINS)}).assign(chromosome=lambda table: table["arm"].str[:-1])
ARMS = Arms(BINS)
TRUNK = {"1q": 1.5, "3p": 0.5, "8q": 2.0, "9p": 0.5}


def expand_ratios(ratios):
    return BINS["arm"].map(ratios).fillna(1).to_numpy(float)


def simulate_cells(means, rng):
    counts = rng.poisson(BIN_MOLECULES * means)
    ratio = (counts / counts.mean(axis=1, keepdims=True)).astype(np.float32)
    return CellRatios.from_weights(ratio, np.full(ratio.shape, 1 / len(BINS), np.float32), ARMS)


def find_labels(cells, proposals=()):
    groups = np.zeros(len(cells.ratio), int)
    mixture = CloneSearch(cells, groups, 1, proposals, ARMS, Thresholds()).find_clones()
    return groups if mixture is None else mixture.assign_cells(cells, groups)


@pytest.mark.parametrize("seed", range(3))
def test_a_division_of_noise_tests_flat_although_its_groups_differ(seed):
    cells = simulate_cells(np.tile(expand_ratios(TRUNK), (400, 1)), np.random.default_rng(seed))
    arm_means = cells.ratio[:, BINS["arm"] == "5q"].mean(axis=1)
    labels = (arm_means > np.quantile(arm_means, 0.8)).astype(int)
    assert np.log2(arm_means[labels == 1].mean() / arm_means[labels == 0].mean()) > 0.3
    assert ARMS.compute_log_bayes_factor(compare_clones(cells, labels, 0, 1, ARMS)) < 1
    assert not find_labels(cells, [labels == 1]).any()


def test_neither_an_expression_program_nor_dilution_divides_a_clone(rng):
    has_program, is_doublet = rng.random((2, 400, 1)) < 0.3
    means = expand_ratios(TRUNK) * np.where(has_program, rng.lognormal(0, 0.2, len(BINS)), 1)
    cells = simulate_cells(np.where(is_doublet, (means + 1) / 2, means), rng)
    assert not find_labels(cells, [has_program[:, 0], is_doublet[:, 0]]).any()


@pytest.mark.parametrize("sizes", [(200, 100, 60), (15, 300, 15), (300, 12, 12)])
def test_nested_clones_of_any_size_are_found(sizes, rng):
    second = TRUNK | {"2p": 0.5, "2q": 0.5}
    genotypes = np.array([expand_ratios(ratios) for ratios in (TRUNK, second, second | {"6p": 0.5, "7q": 1.5})])
    expected = np.repeat(range(3), sizes)
    table = pd.crosstab(expected, find_labels(simulate_cells(genotypes[expected], rng)))
    assert table.shape == (3, 3)
    assert (table.max(axis=1) >= 0.8 * np.array(sizes)).all()
    assert table.idxmax(axis=1).is_unique
