"""Dividing cells into clones by copy number: add the best-supported change, reassign the cells, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.clones.contrast import CellRatios, Contrast, Residuals, compare_clones
from sctumor.algorithms.clones.mixture import Mixture, find_nearest_clones, fit_mixture
from sctumor.algorithms.cna.arms import Arms
from sctumor.schema.types import Bools, Floats, Ints

SEED_LOG_RATIOS = (-0.9, 0.55)  # the loss and the gain of one copy
FOLLOWED_SEED_COUNT = 4
TEMPLATE_ITERATIONS = 5
MIN_SEED_Z = 2.5


@dataclass(frozen=True)
class CloneSearch:
    cells: CellRatios
    groups: Ints  # the cells' expression groups
    group_count: int
    proposals: Sequence[Bools]  # sets of cells that may be a clone
    arms: Arms
    thresholds: Thresholds

    def _list_seeds(self, residuals: Residuals) -> Floats:
        """Templates: a change of each arm and of each chromosome, and each proposal's changed arms."""
        arms = self.arms
        regions = np.vstack([np.eye(of_bin.max() + 1)[:, of_bin] for of_bin in (arms.of_bin, arms.chromosome_of_bin)])
        regions = np.unique(regions * arms.tested[arms.of_bin], axis=0)
        seeds = [regions * log_ratio for log_ratio in SEED_LOG_RATIOS]
        for members in self.proposals:
            mean, variance = arms.compute_means(residuals.measure_members(members))
            seeds.append((mean * (mean**2 > MIN_SEED_Z**2 * variance))[arms.of_bin])
        log_ratios = np.unique(np.vstack(seeds), axis=0)
        return residuals.build_templates(log_ratios[log_ratios.any(axis=1)])

    def _follow_seed(self, residuals: Residuals, template: Floats) -> Contrast | None:
        """The change that `template` converges to, if it is significant."""
        for iteration in range(TEMPLATE_ITERATIONS):
            contrast = residuals.measure_contrast(template)
            log_bayes_factor = self.arms.compute_log_bayes_factor(contrast.profile)
            if iteration and log_bayes_factor < self.thresholds.flat_log_bayes_factor:
                break
            template = residuals.fit_template(contrast.profile)
        return contrast if log_bayes_factor >= self.thresholds.clone_log_bayes_factor else None

    def _fit_distinct_clones(self, labels: Ints) -> tuple[Mixture, Ints]:
        """Refit, and merge the least distinct pair of nearest clones, until each differs from its nearest."""
        cells, arms = self.cells, self.arms
        while True:
            labels = np.unique(labels, return_inverse=True)[1]
            mixture, labels = fit_mixture(
                cells, labels, self.groups, self.group_count, arms, self.thresholds.min_group_cells
            )
            if not labels.any():
                return mixture, labels
            pairs = sorted({(min(pair), max(pair)) for pair in enumerate(find_nearest_clones(cells, labels, arms))})
            factors = [arms.compute_log_bayes_factor(compare_clones(cells, labels, *pair, arms)) for pair in pairs]
            if min(factors) >= self.thresholds.subclone_log_bayes_factor:
                return mixture, labels
            first, second = pairs[np.argmin(factors)]
            labels = np.where(labels == second, first, labels)

    def _add_change(self, labels: Ints) -> tuple[Mixture, Ints] | None:
        """One change may divide several clones, so that it is tested on all its cells."""
        residuals = Residuals(self.cells, labels, self.arms)
        seeds = self._list_seeds(residuals)
        for seed in seeds[np.argsort(-residuals.score_templates(seeds), kind="stable")[:FOLLOWED_SEED_COUNT]]:
            if (contrast := self._follow_seed(residuals, seed)) is None:
                continue
            is_changed = contrast.probability > 0.5
            changed_counts, sizes = np.bincount(labels, is_changed), np.bincount(labels)
            is_divided = np.minimum(changed_counts, sizes - changed_counts) >= self.thresholds.min_group_cells
            if is_divided.any():
                mixture, new_labels = self._fit_distinct_clones(2 * labels + (is_changed & is_divided[labels]))
                if labels.max() < new_labels.max() < self.thresholds.max_clone_count:
                    return mixture, new_labels
        return None

    def find_clones(self) -> Mixture | None:
        """None if the cells are one clone."""
        mixture, labels = None, np.zeros(len(self.groups), int)
        while (result := self._add_change(labels)) is not None:
            mixture, labels = result
        return mixture
