import numpy as np
import pandas as pd
import pytest
from mixtures import simulate_spots
from scipy import integrate, optimize, stats

from sctumor.algorithms.spatial.deconvolution import Likelihood, deconvolve_counts, fit_weights
from sctumor.schema.errors import InputError


def integrate_log_density(count, mean, sigma):
    def compute_joint_density(error):
        return stats.poisson.pmf(count, mean * np.exp(error)) * stats.norm.pdf(error, -(sigma**2) / 2, sigma)

    return np.log(integrate.quad(compute_joint_density, -6, 6, points=[np.log((count + 0.5) / mean)])[0])


@pytest.mark.parametrize(("count", "mean"), [(0, 0.2), (1, 0.05), (3, 9.0), (60, 25.0)])
def test_the_tabulated_score_is_the_integrals_slope(count, mean):
    table = Likelihood(0.7)
    slope = (integrate_log_density(count, mean * 1.01, 0.7) - integrate_log_density(count, mean / 1.01, 0.7)) / (
        2 * np.log(1.01)
    )
    assert table.look_up_values(table.score, np.array([count]), np.array([mean]))[0] == pytest.approx(slope, abs=0.03)


def test_weights_maximize_the_likelihood(rng):
    profiles, errors = rng.dirichlet(np.full(150, 0.3), 3).astype(np.float32), np.linspace(-3, 3, 121)
    counts = rng.poisson(np.array([400, 0, 150]) @ profiles * rng.lognormal(0, 0.5, 150))

    def compute_loss(weights):
        probabilities = stats.poisson.pmf(counts[:, None], (weights @ profiles + 1e-9)[:, None] * np.exp(errors))
        return -np.log(probabilities @ stats.norm.pdf(errors, -0.125, 0.5)).sum()

    optimum = optimize.minimize(compute_loss, [200, 200, 200], bounds=[(1e-3, None)] * 3).x
    np.testing.assert_allclose(
        fit_weights(counts[None].astype(np.float32), profiles, Likelihood(0.5))[0], optimum, atol=6
    )


def test_held_out_cells_on_another_platform(demo, rng):
    cells = demo[demo.obs.groupby("cell_type", observed=True)["cell_type"].transform("size") >= 30]
    type_codes, is_held_out = pd.factorize(cells.obs["cell_type"])[0], np.arange(cells.n_obs) % 2 == 0
    spots, truth = simulate_spots(
        cells[is_held_out],
        type_codes[is_held_out],
        rng.dirichlet(np.full(type_codes.max() + 1, 0.4), 300),
        3000,
        0.7,
        rng,
    )
    profiles = cells[~is_held_out].to_df().groupby(type_codes[~is_held_out]).sum().to_numpy(float)
    profiles /= profiles.sum(axis=1, keepdims=True)
    weights = deconvolve_counts(spots, np.arange(cells.n_vars), profiles).weights
    nnls_weights = np.array([optimize.nnls(profiles.T, spot)[0] for spot in spots.toarray()])
    assert np.corrcoef(weights.ravel(), truth.ravel())[0, 1] >= 0.9
    assert (
        np.abs(weights - truth).mean() < np.abs(nnls_weights / nnls_weights.sum(axis=1, keepdims=True) - truth).mean()
    )
    with pytest.raises(InputError, match="genes in common"):
        deconvolve_counts(spots, np.arange(100), profiles[:, :100])
