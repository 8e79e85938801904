"""The clone of each malignant cell, and each clone's support."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import sample_stratified_rows, split_row_blocks
from sctumor.algorithms.calling.caller import name_clones
from sctumor.algorithms.calling.combined_evidence import CombinedEvidence, Population
from sctumor.algorithms.calling.subset import MAX_CELLS
from sctumor.algorithms.clones.contrast import CellRatios, compare_clones
from sctumor.algorithms.clones.mixture import find_nearest_clones
from sctumor.algorithms.clones.search import CloneSearch
from sctumor.algorithms.cna.arms import Profile
from sctumor.algorithms.cna.cells import compute_cell_ratios
from sctumor.schema.types import Bools, Floats, Ints

BOOTSTRAP_REPLICATES = 100


class CloneAssigner:
    def __init__(self, evidence: CombinedEvidence, seed: int) -> None:
        self.evidence, self.context, self.seed = evidence, evidence.context, seed
        self.expression, self.copy_number = self.context.expression, self.context.copy_number
        self.arms = self.expression.baseline.arms

    @cached_property
    def _ratios_and_weights(self) -> tuple[Floats, Floats]:
        """Another tool's matrix is smoothed, so its bins cannot be held out, and the counts are used instead."""
        context, expression = self.context, self.expression
        if self.copy_number.built_in:
            return self.copy_number.values, self.copy_number.weights
        fits = (expression.fit_members(context.subset_groups == group) for group in range(context.group_count))
        expected, own_fraction = np.array([fit.expected for fit in fits]), np.ones(context.group_count)
        return compute_cell_ratios(
            context.sample, expression.baseline.axis, self.copy_number.group, expected, own_fraction
        )

    def _read_cells(self, rows: Ints) -> CellRatios:
        ratios, weights = self._ratios_and_weights
        return CellRatios.from_weights(ratios[rows], weights[self.copy_number.group[rows]], self.arms)

    def _choose_rows(self, rows: Ints, strata: Ints) -> Ints:
        return rows[sample_stratified_rows(strata[rows], MAX_CELLS, np.random.default_rng(self.seed))]

    def _measure_clones(self, labels: Ints) -> dict[int, Population]:
        """Those that have cells in the caller's subset."""
        subset_labels = labels[self.context.subset.rows]
        return {
            label: self.evidence.measure_population(subset_labels == label, is_selected_by_cna=False)
            for label in np.unique(subset_labels[subset_labels >= 0]).tolist()
        }

    def _compare_other_sources(self, first: Population, second: Population) -> float:
        """The log10 Bayes factor that two clones differ in anything but the copy ratios of their counts."""
        skipped_count = int(self.copy_number.built_in)
        pairs = list(zip(self.evidence.sources, first.by_source, second.by_source, strict=True))[skipped_count:]
        return sum(
            max(source.compute_residual_log_bayes_factor(a, [b]), source.compute_residual_log_bayes_factor(b, [a]), 0)
            for source, a, b in pairs
        )

    def _pool_clones(self, labels: Ints) -> Ints:
        """Merge the caller's clones that only copy ratios distinguish, since it did not hold out the bins."""
        pooled_labels, distinct = np.zeros(labels.max() + 1, int), list[Population]()
        for label, clone in self._measure_clones(labels).items():
            factors = [self._compare_other_sources(clone, other) for other in distinct]
            if min(factors, default=np.inf) >= self.context.thresholds.clone_log_bayes_factor:
                pooled_labels[label] = len(distinct)
                distinct.append(clone)
            else:
                pooled_labels[label] = np.argmin(factors)
        return np.where(labels >= 0, pooled_labels[labels], -1)

    def _divide_cells(self, rows: Ints, clusterings: list[Ints]) -> Ints:
        groups, thresholds = self.copy_number.group, self.context.thresholds
        fitted_rows = self._choose_rows(rows, groups)
        proposals = [
            members
            for clusters in clusterings
            for label in np.unique(clusters[fitted_rows])
            if (members := clusters[fitted_rows] == label).sum() >= thresholds.min_group_cells
        ]
        search = CloneSearch(
            self._read_cells(fitted_rows),
            groups[fitted_rows],
            self.context.group_count,
            proposals,
            self.arms,
            thresholds,
        )
        if (mixture := search.find_clones()) is None:
            return np.zeros(len(rows), int)
        blocks = (rows[block] for block in split_row_blocks(len(rows)))
        return np.concatenate([mixture.assign_cells(self._read_cells(block), groups[block]) for block in blocks])

    def assign_clones(self, called_clones: pd.Series, clusters: Ints) -> pd.Categorical:
        """From the caller's clones and the embedding's clusters, of all cells. A slide keeps the caller's clones."""
        called_labels = called_clones.cat.codes.to_numpy(int)
        if self.context.is_mixture or called_labels.max() < 0:
            return pd.Categorical(called_clones)
        labels, pooled_labels = np.full(len(called_labels), -1), self._pool_clones(called_labels)
        for pool in range(pooled_labels.max() + 1):
            rows, clusterings = np.flatnonzero(pooled_labels == pool), [self.copy_number.group, called_labels, clusters]
            labels[rows] = labels.max() + 1 + self._divide_cells(rows, clusterings)
        return name_clones(labels.clip(min=0), labels >= 0)

    def _bootstrap_bins(self, profile: Profile, other_log_bayes_factor: float) -> float:
        rng, bin_count = np.random.default_rng(self.seed), len(profile.ratio)
        multiplicities = rng.multinomial(bin_count, np.full(bin_count, 1 / bin_count), BOOTSTRAP_REPLICATES)
        factors = [
            self.arms.compute_log_bayes_factor(replace(profile, precision=profile.precision * multiplicity))
            for multiplicity in multiplicities
        ]
        is_supported: Bools = (
            np.add(factors, other_log_bayes_factor) >= self.context.thresholds.suspect_log_bayes_factor
        )
        return float(is_supported.mean())

    def measure_support(self, clone: pd.Series) -> list[float]:
        """For each clone, the fraction of resamples of the bins in which it differs from its nearest clone.

        A sample's only clone is compared with diploid. Other sources add their evidence to every resample.
        """
        labels = clone.cat.codes.to_numpy(int)
        clones = self._measure_clones(labels)
        if labels.max() <= 0:
            if not clones:
                return [0.0] * len(clone.cat.categories)
            other_factor = sum(group.log_bayes_factor for group in clones[0].by_source[1:])
            return [self._bootstrap_bins(self.expression.fit_members(clones[0].members).profile, other_factor)]
        rows = self._choose_rows(np.flatnonzero(labels >= 0), labels)
        cells, supports = self._read_cells(rows), []
        for label, nearest in enumerate(find_nearest_clones(cells, labels[rows], self.arms).tolist()):
            is_measured = label in clones and nearest in clones
            other_factor = self._compare_other_sources(clones[label], clones[nearest]) if is_measured else 0
            supports.append(
                self._bootstrap_bins(compare_clones(cells, labels[rows], label, nearest, self.arms), other_factor)
            )
        return supports
