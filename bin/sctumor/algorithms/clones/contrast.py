"""The copy-number difference between two sets of cells, measured so that choosing the sets does not bias it.

Cells that were grouped by their copy ratios differ by their noise alone. So each bin's difference is measured with the
cells assigned by all other bins. Under the null that is zero, however the sets were found, and the arm test applies.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.algorithms.calling.doses import estimate_cell_noise
from sctumor.algorithms.calling.segments import denoise_profile, segment_profile
from sctumor.algorithms.cna.arms import ARM_FLOOR, Arms, Profile
from sctumor.schema.types import Bools, Floats, Ints

MIN_RATIO = 0.1
CELL_ARM_SD = 0.08  # of an arm's ratio between the cells of one clone, which depth does not reduce
# Each pair of bins enters an arm's mean twice: either assigns the cells while the other is measured.
PAIR_VARIANCE_FACTOR = 2
FRACTION_ITERATIONS = 20
SCREENED_FRACTIONS = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9)
MAX_CELL_SCORE = 6.0  # so that one aberrant cell does not outrank a clone


@dataclass(frozen=True)
class CellRatios:
    """Cells x bins: observed over diploid molecules, and the precision of a ratio of 1."""

    ratio: Floats
    precision: Floats

    @classmethod
    def from_weights(cls, ratio: Floats, weights: Floats, arms: Arms) -> Self:
        variance = estimate_cell_noise(ratio, weights) + CELL_ARM_SD**2 / len(arms.names)
        return cls(ratio, (weights / variance[:, None]).astype(np.float32))

    def select_cells(self, rows: Ints | Bools) -> CellRatios:
        return CellRatios(self.ratio[rows], self.precision[rows])

    def average_clones(self, labels: Ints) -> tuple[Floats, Floats]:
        """Clones x bins: the mean ratio, and the summed precision."""
        indicator = build_indicator_matrix(labels, labels.max() + 1)
        precision = indicator @ self.precision + np.float32(1e-9)
        return np.maximum(indicator @ (self.ratio * self.precision) / precision, MIN_RATIO), precision


@dataclass(frozen=True)
class Contrast:
    probability: Floats  # that each cell has the change
    profile: Profile  # of the cells with the change against those without


def _build_profile(difference: Floats, precision: Floats) -> Profile:
    """From relative differences. They are linear in the counts, so their means over bins are unbiased."""
    return Profile(difference / np.log(2), precision * np.log(2) ** 2, np.full(len(difference), ARM_FLOOR**2))


class Residuals:
    """Each cell's relative deviation from its clone's mean."""

    def __init__(self, cells: CellRatios, labels: Ints, arms: Arms) -> None:
        """A cell's dose of its clone is regressed out, since doublets and ambient RNA dilute all changes alike."""
        self.labels, self.arms = labels, arms
        self.indicator = build_indicator_matrix(labels, labels.max() + 1)
        means, precisions = cells.average_clones(labels)
        self.precision = cells.precision * means[labels]
        halves = build_indicator_matrix(arms.half_of_bin, 2 * len(arms.names)).T
        smoothed = ((means * precisions) @ halves / (precisions @ halves + 1e-9))[:, arms.half_of_bin]
        dilution, values = 1 / np.maximum(smoothed, MIN_RATIO)[labels], cells.ratio / means[labels]
        dilution -= self._average_bins(dilution)
        values -= self._average_bins(values)
        values -= dilution * self._average_bins(dilution * values) / (self._average_bins(dilution**2) + 1e-3)
        self.weighted = self.precision * values

    def _average_bins(self, values: Floats) -> Floats:
        return (values * self.precision).sum(axis=1, keepdims=True) / self.precision.sum(axis=1, keepdims=True)

    def build_templates(self, log_ratios: Floats) -> Floats:
        """Changes as relative deviations about the genome's mean, which is all that a cell's counts show."""
        weights = self.precision.sum(axis=0)
        templates = 2 * np.tanh(np.log(2) * log_ratios / 2)
        return (templates - (templates @ weights / weights.sum())[..., None]).astype(np.float32)

    def fit_template(self, profile: Profile) -> Floats:
        return self.build_templates(denoise_profile(profile, segment_profile(profile, self.arms)))

    def measure_members(self, members: Bools) -> Profile:
        """The difference between `members` and the other cells of their clones, biased by any selection."""
        fractions = (np.bincount(self.labels, members) / np.bincount(self.labels))[self.labels]
        design = (members - fractions).astype(np.float32)
        precision = design**2 @ self.precision + 1e-9
        return _build_profile(design @ self.weighted / precision, precision / PAIR_VARIANCE_FACTOR)

    def score_templates(self, templates: Floats) -> Floats:
        """For each template, the log likelihood ratio that a fraction of some clones' cells has it, against none."""
        scores, information = self.weighted @ templates.T, self.precision @ (templates**2).T
        best = np.zeros((self.indicator.shape[0], len(templates)))
        for fraction in SCREENED_FRACTIONS:
            changed = np.log(fraction) + (1 - fraction) * (scores - (1 - fraction) * information / 2)
            unchanged = np.log1p(-fraction) - fraction * (scores + fraction * information / 2)
            best = np.maximum(best, self.indicator @ np.logaddexp(changed, unchanged).clip(max=MAX_CELL_SCORE))
        return best.sum(axis=0)

    def measure_contrast(self, template: Floats) -> Contrast:
        """Any fraction of each clone's cells may have the change `template`."""
        labels, sizes = self.labels, np.bincount(self.labels)
        bin_scores, bin_information = self.weighted * template, self.precision * template**2
        scores, information = bin_scores.sum(axis=1), bin_information.sum(axis=1)
        fractions = np.full(len(sizes), 0.3)
        for _ in range(FRACTION_ITERATIONS):
            log_odds = special.logit(fractions)[labels] + scores - (0.5 - fractions[labels]) * information
            probability = special.expit(log_odds)
            fractions = (np.bincount(labels, probability) + 0.1) / (sizes + 0.2)
        offsets = (0.5 - fractions[labels, None]).astype(np.float32)
        held_out = special.expit(log_odds[:, None].astype(np.float32) - bin_scores + offsets * bin_information)
        held_out -= (self.indicator @ (held_out * self.precision) / (self.indicator @ self.precision + 1e-9))[labels]
        precision = (held_out**2 * self.precision).sum(axis=0, dtype=float) + 1e-9
        slope = (held_out * self.weighted).sum(axis=0) / precision
        # Cells of another expression state differ in scattered genes, however many molecules those have.
        variance = PAIR_VARIANCE_FACTOR / precision
        excess = max(self.arms.estimate_noise_scale(slope, 1 / variance) - 1, 0) * np.median(variance)
        return Contrast(probability, _build_profile(slope, 1 / (variance + excess)))


def compare_clones(cells: CellRatios, labels: Ints, first: int, second: int, arms: Arms) -> Profile:
    """The unbiased profile of the smaller of two clones against the larger."""
    is_in_pair, smaller = (labels == first) | (labels == second), min(first, second, key=np.bincount(labels).item)
    residuals = Residuals(cells.select_cells(is_in_pair), np.zeros(is_in_pair.sum(), int), arms)
    template = residuals.fit_template(residuals.measure_members(labels[is_in_pair] == smaller))
    return residuals.measure_contrast(template).profile
