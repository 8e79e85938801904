"""The statistics behind the comparison of conditions, against general least squares and SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sctumor.algorithms.cohort.comparisons import compute_screened_fdr
from sctumor.algorithms.cohort.design import Contrast, choose_design, list_contrasts
from sctumor.algorithms.cohort.linear_model import (
    Layout,
    compute_moderated_p,
    estimate_variance_prior,
    fit_linear_model,
)
from sctumor.algorithms.cohort.permutation import compute_permutation_fdr, count_assignments, draw_permutations


@pytest.mark.parametrize("layout", [Layout(3, False), Layout(4, True)])
def test_the_closed_forms_equal_weighted_least_squares_with_a_missing_value(layout, rng):
    values, weights = rng.normal(size=(1, 8)), rng.uniform(0.2, 3, (1, 8))
    weights[0, 5] = 0
    baselines = np.tile(np.eye(4), (2, 1)) if layout.is_paired else np.ones((8, 1))
    design = np.column_stack([np.arange(8) >= layout.first_count, baselines]) * np.sqrt(weights.T)
    coefficients, squares, rank, _ = np.linalg.lstsq(design, (values * np.sqrt(weights))[0])
    fit = fit_linear_model(values, weights, layout)
    expected = [coefficients[0], np.linalg.inv(design.T @ design)[0, 0], squares[0] / (7 - rank), 7 - rank]
    assert np.ravel([fit.effect, fit.unscaled_variance, fit.residual_variance, fit.degrees]) == pytest.approx(expected)


@pytest.mark.parametrize(("is_paired", "oracle"), [(False, stats.ttest_ind), (True, stats.ttest_rel)])
def test_without_a_prior_the_p_is_that_of_students_t(is_paired, oracle, rng):
    values = rng.normal(size=(20, 8))
    fit = fit_linear_model(values, np.ones_like(values), Layout(4, is_paired))
    assert compute_moderated_p(fit, 0) == pytest.approx(oracle(values[:, :4], values[:, 4:], axis=1).pvalue)


def test_the_prior_of_simulated_variances_is_recovered(rng):
    variances = 0.5 * stats.f.rvs(4, 6, size=20_000, random_state=rng)
    assert estimate_variance_prior(variances, np.full(len(variances), 4)) == pytest.approx((0.5, 6), rel=0.08)


def test_screening_keeps_a_clear_familys_fdr_and_limits_false_hits_over_all_families(rng):
    families = np.repeat(np.arange(10), 20)
    draws = rng.uniform(size=(60, 200))
    assert sum((compute_screened_fdr(p, families) <= 0.05).any() for p in draws) <= 6  # 24 without screening
    p = np.concatenate([[1e-9], draws[0, 1:]])
    assert compute_screened_fdr(p, families)[1:20] == pytest.approx(stats.false_discovery_control(p[:20])[1:])


@pytest.mark.parametrize(
    ("layout", "size", "expected"),
    [(Layout(2, False), 4, 2), (Layout(2, False), 5, 9), (Layout(3, False), 6, 9), (Layout(3, True), 6, 3)],
)
def test_every_other_assignment_is_drawn_once(layout, size, expected):
    orders = draw_permutations(layout, size, 0)
    partitions = {
        frozenset(map(frozenset, np.split(order, [layout.first_count]))) for order in [np.arange(size), *orders]
    }
    assert len(orders) == len(partitions) - 1 == count_assignments(layout, size) == expected
    assert not layout.is_paired or all((order % 3 == np.arange(6) % 3).all() for order in orders)


def test_the_permutation_fdr_is_the_expected_over_the_observed_count():
    null_p = np.array([0.05, 0.6, 0.7, 0.8, 0.9, 1.0])  # two permutations
    expected = [(0.5 + 0.1) / 3, 0.1 / 2, 0.1 / 2]
    assert compute_permutation_fdr(np.array([0.5, 0.001, 0.01]), null_p, 10) == pytest.approx(expected)


def build_observations(first, second):
    return pd.DataFrame({"patient": [*first, *second], "condition": ["a"] * len(first) + ["b"] * len(second)})


@pytest.mark.parametrize(
    ("first", "second", "is_paired", "patient_counts"),
    [
        ("123", "321", True, (3, 3)),
        ("1234", "125", True, (2, 2)),
        ("1234", "156", False, (3, 3)),
        ("12", "34", False, (2, 2)),
    ],
)
def test_the_design_is_paired_where_most_patients_have_both_conditions(first, second, is_paired, patient_counts):
    design = choose_design(build_observations(first, second), Contrast("a", "b"))
    assert (design.layout.is_paired, design.patient_counts, design.reason) == (is_paired, patient_counts, "")


@given(st.sets(st.integers(0, 6)), st.sets(st.integers(0, 6)))
def test_a_patient_is_one_replicate_and_too_few_give_a_reason(first, second):
    observations = build_observations(first, second)
    design = choose_design(observations, Contrast("a", "b"))
    selected = observations.loc[design.rows]
    sides = [list(side) for side in design.layout.split_conditions(selected["patient"].to_numpy())]
    assert list(selected["condition"]) == ["a"] * len(sides[0]) + ["b"] * len(sides[1])
    assert sides[0] == sides[1] if design.layout.is_paired else selected["patient"].is_unique
    assert bool(design.reason) == (min(map(len, sides)) < 2)


def test_many_conditions_are_compared_with_the_first_only():
    assert [contrast.name for contrast in list_contrasts("abc", False)] == ["b_vs_a", "c_vs_a", "c_vs_b"]
    assert {contrast.first for contrast in list_contrasts("abcdef", False)} == {"a"}
