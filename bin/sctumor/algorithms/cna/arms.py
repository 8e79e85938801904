"""The test for copy-number changes in a group of cells.

Under the null, an arm's mean log ratio is normal about zero, with the variance that the group's own scatter
from gene to gene implies, plus a floor that depth does not reduce. Under the alternative, some share of the
arms (or of their halves) is gained or lost by about one copy. The Bayes factor between the two is an e-value:
under the null it exceeds t with probability at most 1/t.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sctumor.schema.types import Floats, Ints

# SD in log2 of arm-level differences between diploid cell types that no number of genes averages out.
ARM_FLOOR = 0.05
# Observed log2 ratio of a one-copy loss and gain: (mean, SD). Ambient RNA and ploidy pull both toward zero.
CHANGES = ((-0.6, 0.22), (0.45, 0.18))
CHANGED_SHARES = (0.03, 0.1, 0.3)
HALF_ARM_PRIOR = 0.1
# These are reported but are no evidence. Chromosome 19 is the most GC-rich, and whole platforms shift it by a copy.
# The expression of X also follows sex and its inactivation.
X_ARMS = ("Xp", "Xq", "X")
UNTESTED_ARMS = ("19p", "19q", *X_ARMS)
# A null's tails are never exactly normal, so the thresholds are well above what the error rate alone requires.
ANEUPLOID = 5.0  # log10 Bayes factor
SUSPECT = 3.0
FLAT = 1.0
MIN_GENE_COUNT = 3000  # with fewer informative genes an arm has a few dozen, and real tumors test flat


@dataclass(frozen=True)
class Profile:
    """A group's log2 ratio in each bin, the precision of each, and each bin's floor variance for arm means."""

    ratio: Floats
    precision: Floats
    floor: Floats

    def add_floor(self, extra: Floats | float) -> Profile:
        return replace(self, floor=self.floor + extra)


class Arms:
    """Which bins make up each arm and each half of an arm."""

    def __init__(self, bins: pd.DataFrame) -> None:
        self.of_bin, self.names = pd.factorize(bins["arm"].to_numpy())
        self.chromosome_of_bin = pd.factorize(bins["chromosome"].to_numpy())[0]
        by_arm = bins.groupby(self.of_bin)["arm"]
        self.half_of_bin = 2 * self.of_bin + (2 * by_arm.cumcount() >= by_arm.transform("size")).to_numpy()
        self.tested, self.is_autosomal = ~np.isin(self.names, UNTESTED_ARMS), ~np.isin(self.names, X_ARMS)

    def compute_means(self, profile: Profile) -> tuple[Floats, Floats]:
        """Each arm's mean log2 ratio and its variance under the null."""
        return compute_region_means(profile, self.of_bin, len(self.names))

    def compute_log_bayes_factor(self, profile: Profile) -> float:
        mean, variance = self.compute_means(profile)
        half_mean, half_variance = compute_region_means(profile, self.half_of_bin, 2 * len(self.names))
        center = np.average(mean[self.tested], weights=1 / variance[self.tested])
        whole_arms = _compute_log_likelihood_ratio(mean - center, variance)
        halves = _compute_log_likelihood_ratio(half_mean - center, half_variance).reshape(-1, 2)
        changed = np.logaddexp(
            whole_arms + np.log(1 - HALF_ARM_PRIOR), np.logaddexp.reduce(halves, axis=1) + np.log(HALF_ARM_PRIOR / 2)
        )[self.tested]
        by_fraction = [
            np.logaddexp(np.log1p(-fraction), np.log(fraction) + changed).sum() for fraction in CHANGED_SHARES
        ]
        return float((np.logaddexp.reduce(by_fraction) - np.log(len(by_fraction))) / np.log(10))

    def estimate_noise_scale(self, ratio: Floats, precision: Floats) -> float:
        """Variance between neighboring bins over what `precision` predicts. Real steps are too few to move it."""
        pairs = (np.diff(self.chromosome_of_bin) == 0) & (precision[1:] > 0) & (precision[:-1] > 0)
        if not pairs.any():
            return 1.0
        squares = np.diff(ratio)[pairs] ** 2 / (1 / precision[1:][pairs] + 1 / precision[:-1][pairs])
        return float(np.pi / 2 * np.sqrt(squares).mean() ** 2) + 1e-9

    def compute_doses(self, profile: Profile, clones: Sequence[Profile]) -> Floats:
        """How much of each clone's arm-level changes the profile carries: 0 for none, 1 for all."""
        mean, variance = self.compute_means(profile)
        weight = self.tested / variance
        clone_means = np.array([self.compute_means(clone)[0] for clone in clones]).reshape(len(clones), len(mean))
        clone_means = clone_means - np.average(clone_means, axis=1, weights=weight)[:, None]
        return clone_means @ (weight * mean) / np.maximum(clone_means**2 @ weight, 1e-12)

    def compute_amplitude(self, profile: Profile) -> float:
        """The mean square of the arm means, less what noise explains."""
        mean, variance = self.compute_means(profile)
        return float(np.average(mean**2 - variance, weights=self.tested / variance**2))


def compute_region_means(profile: Profile, region: Ints, region_count: int) -> tuple[Floats, Floats]:
    precision = np.bincount(region, profile.precision, region_count) + 1e-9
    floor = np.bincount(region, profile.floor, region_count) / np.maximum(
        np.bincount(region, minlength=region_count), 1
    )
    return np.bincount(region, profile.ratio * profile.precision, region_count) / precision, 1 / precision + floor


def _compute_log_likelihood_ratio(mean: Floats, variance: Floats) -> Floats:
    """Log likelihood ratio of 'gained or lost' to 'unchanged'."""

    def compute_log_density(center: float, spread: Floats) -> Floats:
        return -0.5 * ((mean - center) ** 2 / spread + np.log(spread))

    changed = np.logaddexp.reduce([compute_log_density(center, variance + sd**2) for center, sd in CHANGES])
    return changed - np.log(len(CHANGES)) - compute_log_density(0, variance)
