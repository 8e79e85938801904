"""The moderated t test of two conditions (Smyth 2004), by weighted least squares.

Arrays are features x observations, and an observation is one patient in one condition. A weight of 0 marks a missing
value. Both designs have a closed form, so time is linear in patients.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from sctumor.schema.types import Floats

MIN_VARIANCE = 1e-8  # the logarithm of a residual variance of 0 would dominate the prior
MAX_PRIOR_DEGREES = 1e4


@dataclass(frozen=True)
class Layout:
    """The first `first_count` observations are the reference condition's. If paired, the rest are in their order."""

    first_count: int
    is_paired: bool

    def split_conditions(self, values: Floats) -> tuple[Floats, Floats]:
        return values[..., : self.first_count], values[..., self.first_count :]


@dataclass(frozen=True)
class LinearFit:
    effect: Floats  # the second condition minus the first
    unscaled_variance: Floats  # of `effect`, at a residual variance of 1
    residual_variance: Floats
    degrees: Floats  # of freedom of the residuals
    fitted: Floats


def _compute_weighted_means(values: Floats, weights: Floats) -> Floats:
    return np.asarray((values * weights).sum(axis=1) / weights.sum(axis=1))


@np.errstate(divide="ignore", invalid="ignore")
def fit_linear_model(values: Floats, weights: Floats, layout: Layout) -> LinearFit:
    """A mean for each condition or, if paired, one for each patient and a shared difference."""
    (first, second), (first_weights, second_weights) = map(layout.split_conditions, (values, weights))
    if layout.is_paired:
        second_share = np.nan_to_num(second_weights / (first_weights + second_weights))
        pair_weights = first_weights * second_share  # the precision of a patient's difference
        effect, unscaled_variance = _compute_weighted_means(second - first, pair_weights), 1 / pair_weights.sum(axis=1)
        baseline = first + second_share * (second - effect[:, None] - first)
        fitted = np.hstack([baseline, baseline + effect[:, None]])
        degrees = (pair_weights > 0).sum(axis=1) - 1
    else:
        means = _compute_weighted_means(first, first_weights), _compute_weighted_means(second, second_weights)
        effect = means[1] - means[0]
        unscaled_variance = 1 / first_weights.sum(axis=1) + 1 / second_weights.sum(axis=1)
        fitted = np.repeat(np.column_stack(means), [first.shape[1], second.shape[1]], axis=1)
        degrees = (weights > 0).sum(axis=1) - 2
    residual_variance = (weights * np.square(values - fitted)).sum(axis=1) / degrees
    return LinearFit(effect, unscaled_variance, residual_variance, degrees, fitted)


def estimate_variance_prior(variances: Floats, degrees: Floats) -> tuple[float, float]:
    """The scale and the degrees of freedom of a scaled inverse chi-squared prior, from the moments of log variances."""
    logs = np.log(np.maximum(variances, MIN_VARIANCE)) - special.digamma(degrees / 2) + np.log(degrees / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, degrees / 2).mean()
    excess = max(excess, special.polygamma(1, MAX_PRIOR_DEGREES / 2))
    half = optimize.brentq(lambda half: special.polygamma(1, half) - excess, 1e-3, MAX_PRIOR_DEGREES)
    return float(np.exp(logs.mean() + special.digamma(half) - np.log(half))), 2 * half


def compute_moderated_p(fit: LinearFit, max_prior_degrees: float) -> Floats:
    """Two-sided. Every feature of `fit` must have a residual degree of freedom."""
    scale, prior_degrees = 0.0, 0.0
    if len(fit.effect) > 1:
        scale, prior_degrees = estimate_variance_prior(fit.residual_variance, fit.degrees)
    prior_degrees = min(prior_degrees, max_prior_degrees)
    variance = (prior_degrees * scale + fit.degrees * fit.residual_variance) / (prior_degrees + fit.degrees)
    t = fit.effect / np.sqrt(np.maximum(variance, MIN_VARIANCE) * fit.unscaled_variance)
    return np.asarray(2 * special.stdtr(np.minimum(prior_degrees + fit.degrees, fit.degrees.sum()), -np.abs(t)))
