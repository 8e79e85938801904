"""Each cell against each clone.

A cell's dose of a clone is the weighted least-squares slope of its deviations on the clone's profile: about 0 in a
normal cell and 1 in a cell of that clone.
"""

from dataclasses import dataclass

import numpy as np

from sctumor.schema.types import Floats

DOSE_SD = 0.15  # of the true dose among cells of one kind: ambient RNA, subclones, errors of the baseline
# This fraction of normal cells has tumor RNA in its droplet, at about this dose.
MIXED_FRACTION, MIXED_DOSE = 0.03, 0.45
# Lower limit of the median dose of a clone's own cells, where that is a divisor.
MIN_AMPLITUDE = 0.5


@dataclass(frozen=True)
class Doses:
    dose: Floats  # cells x clones
    variance: Floats

    def divide_by(self, amplitude: Floats) -> Doses:
        return Doses(self.dose / amplitude, self.variance / amplitude**2)

    def combine_with(self, other: Doses) -> Doses:
        """The inverse-variance weighted mean of two independent estimates."""
        variance = 1 / (1 / self.variance + 1 / other.variance)
        return Doses((self.dose / self.variance + other.dose / other.variance) * variance, variance)


def estimate_cell_noise(deviations: Floats, weights: Floats) -> Floats:
    """For each cell, s^2 such that a bin's variance is s^2 / weight, from differences between adjacent bins."""
    left, right = weights[:, :-1], weights[:, 1:]
    precision = left * right / (left + right + np.float32(1e-12))
    return (np.square(np.diff(deviations, axis=1)) * precision).mean(axis=1) + np.float32(1e-12)


def measure_doses(deviations: Floats, weights: Floats, templates: Floats, noise_inflation: float) -> Doses:
    """`weights`: cells x bins, each row summing to 1. `templates`: clones x bins."""
    templates = templates.T.astype(np.float32)
    center = weights @ templates
    information = np.maximum(weights @ templates**2 - center**2, 1e-12)
    weighted = deviations * weights
    dose = (weighted @ templates - weighted.sum(axis=1, keepdims=True) * center) / information
    return Doses(dose, noise_inflation * estimate_cell_noise(deviations, weights)[:, None] / information)


def compute_log_likelihoods(doses: Doses, clone_fractions: Floats) -> Floats:
    """Cells x (normal, clone 1, clone 2, ...), each relative to pure noise.

    A clone's cell has a dose of about 1 of it. A normal cell has a dose of about 0 of the clone that its ambient
    RNA comes from, and `clone_fractions` is the probability of each.
    """
    total_variance = doses.variance + DOSE_SD**2
    fit = (doses.dose**2 / doses.variance - np.log(total_variance / doses.variance)) / 2
    pure, mixed = (-((doses.dose - dose) ** 2) / total_variance / 2 for dose in (0, MIXED_DOSE))
    pure_or_mixed = np.logaddexp(pure + np.log1p(-MIXED_FRACTION), mixed + np.log(MIXED_FRACTION))
    normal = np.logaddexp.reduce(fit + pure_or_mixed + np.log(clone_fractions), axis=1)
    return np.column_stack([normal, fit - (doses.dose - 1) ** 2 / total_variance / 2])
