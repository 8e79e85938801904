import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge

from sctumor.algorithms.cna import arms as arm_test
from sctumor.algorithms.cna import baseline as regression
from sctumor.algorithms.cna.arms import Arms, Profile
from sctumor.algorithms.cna.smoothing import WINDOW_BINS, build_pyramid_kernel, smooth_log_ratios, smooth_rows


def bins_of(n_arms, bins_per_arm):
    arm = np.repeat(np.arange(n_arms), bins_per_arm)
    return pd.DataFrame({"chromosome": [f"chr{a}" for a in arm], "arm": [f"{a}x" for a in arm]})


def test_the_smoother_equals_infercnvpy_where_its_window_fits(rng, run_oracle):
    def smooth_with_infercnvpy(values, chromosome, window_size):
        import infercnvpy
        import pandas
        import scanpy

        pandas.set_option("mode.string_storage", "python")  # it indexes gene names in 2D, which Arrow refuses
        adata = scanpy.AnnData(values)
        adata.var["chromosome"] = [f"chr{index + 1}" for index in chromosome]
        adata.var["start"] = adata.var["end"] = np.arange(len(chromosome))
        options = {"lfc_clip": 100, "step": 1, "dynamic_threshold": None, "n_jobs": 1, "inplace": False}
        reference = np.zeros(len(chromosome))
        return infercnvpy.tl.infercnv(adata, reference=reference, window_size=int(window_size), **options)[1].toarray()

    sizes = [30, 21, 44]
    chromosome = np.repeat(np.arange(3), sizes)
    values = rng.normal(size=(6, len(chromosome))).astype(np.float32)
    expected = run_oracle(
        "infercnvpy", smooth_with_infercnvpy, values=values, chromosome=chromosome, window_size=WINDOW_BINS
    )
    rank, edge = np.concatenate([np.arange(size) for size in sizes]), WINDOW_BINS // 2
    inside = (rank >= edge) & (rank < np.repeat(sizes, sizes) - edge)
    actual = smooth_rows(values, np.ones_like(values), build_pyramid_kernel(chromosome))[:, inside]
    np.testing.assert_allclose(actual - np.median(actual, axis=1, keepdims=True), expected, atol=1e-5)


@given(seed=st.integers(0, 1000))
def test_smoothing_keeps_whole_chromosome_levels_exactly(seed):
    chromosome = np.repeat(np.arange(5), [3, 20, 1, 30, 9])
    ratio = np.array([0.5, 1, 1.5, 1, 2])[chromosome][None]
    weights = np.random.default_rng(seed).random(ratio.shape) + 0.01
    np.testing.assert_allclose(
        smooth_log_ratios(ratio, weights, build_pyramid_kernel(chromosome)), np.log2(ratio), atol=1e-5
    )


def test_ridge_equals_sklearn(rng, monkeypatch):
    monkeypatch.setattr(regression, "CLIP", np.inf)
    design, target = rng.normal(3, 1, (400, 12)).astype(np.float32), rng.normal(size=400)
    expected = Ridge(alpha=regression.PENALTY * 400).fit(design, target).predict(design)
    np.testing.assert_allclose(regression._Ridge(design).fit_clipped(target)[0], expected, atol=1e-4)


def test_the_bayes_factor_equals_a_sum_over_every_state_of_every_arm():
    ratio, variance = np.array([0.5, 0.4, -0.1, 0.05, -0.7, 0.1, 0.0, -0.25]), 0.02
    profile = Profile(ratio, np.full(8, 1 / variance), np.full(8, 0.003))
    halves = (ratio - ratio.mean()).reshape(4, 2)

    def likelihood_ratio(mean, noise):
        changed = np.mean([stats.norm.pdf(mean, mu, np.sqrt(noise + 0.003 + sd**2)) for mu, sd in arm_test.CHANGES])
        return changed / stats.norm.pdf(mean, 0, np.sqrt(noise + 0.003))

    total, half = 0, arm_test.HALF_ARM_PRIOR
    for share in arm_test.CHANGED_SHARES:
        states = [
            [
                1 - share,
                share * (1 - half) * likelihood_ratio(pair.mean(), variance / 2),
                *(share * half / 2 * likelihood_ratio(one, variance) for one in pair),
            ]
            for pair in halves
        ]
        total += sum(np.prod(combination) for combination in itertools.product(*states)) / 3
    assert Arms(bins_of(4, 2)).compute_log_bayes_factor(profile) == pytest.approx(np.log10(total), abs=1e-5)


def test_under_the_null_the_bayes_factor_is_an_e_value(rng):
    arms, precision = Arms(bins_of(39, 10)), np.full(390, 10.0)
    draws = [
        arms.compute_log_bayes_factor(Profile(rng.normal(0, 10**-0.5, 390), precision, np.zeros(390)))
        for _ in range(2000)
    ]
    assert np.mean(np.array(draws) > 1) <= 0.1
    assert np.mean(np.array(draws) > 2) <= 0.01


def test_noise_is_measured_through_real_steps(rng):
    ratio = rng.normal(0, 0.2, 4000) + np.repeat(rng.choice([-1, 0, 0.6], 40), 100)
    assert Arms(bins_of(20, 200)).estimate_noise_scale(ratio, np.ones(4000)) == pytest.approx(0.04, rel=0.12)
