"""Focal amplifications and deletions, which show a clone that has no arm-level change of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from sctumor.algorithms.blocks import build_indicator_matrix, read_block, scale_rows
from sctumor.algorithms.calling.evidence.base import CellModel, CellScores, EvidenceContext, EvidenceSource, Group, Rows
from sctumor.algorithms.cna.ambient import subtract_ambient
from sctumor.algorithms.cna.baseline import Fit
from sctumor.algorithms.cna.focal import ABSENT_LOG_RATIO, FocalEvent, GeneScores
from sctumor.algorithms.cna.focal_carriers import Window, compute_fold_log_ratios, find_covarying_window
from sctumor.schema.types import Bools, Floats, Ints

LOG_EVENT_PRIOR = -1.0  # log10, that a clone has an event
MIN_SCANNED_CELLS = 30
FOLLOWED_WINDOW_COUNT = 2
MIN_CONTROL_RATIO = 0.25  # of a group's molecules outside a clone to those inside
PRIOR_CELLS = 5
NEAR_DISTANCE_RATIO = 2  # to the distance of the nearest clone
MAX_LOG_RATIO = 8.0  # of one event in one cell


@dataclass(frozen=True)
class FocalSummary:
    sums: Floats
    fit: Fit
    events: list[FocalEvent]  # some of the sample's cells lack each, so none is the platform's


class FocalSource(EvidenceSource[FocalSummary]):
    signal_name = "copy-number changes"
    name = "copy_number"

    @classmethod
    def is_available(cls, context: EvidenceContext) -> bool:
        return not context.is_mixture and context.copy_number.built_in

    def __init__(self, context: EvidenceContext) -> None:
        super().__init__(context)
        self.expression, self.scanner = context.expression, context.expression.focal_scanner

    @cached_property
    def _group_scores(self) -> list[GeneScores]:
        groups = (self.context.subset_groups == group for group in range(self.context.group_count))
        return [self.scanner.score_genes(self.expression.fit_members(members)) for members in groups]

    def _sum_controls(self, members: Bools) -> Floats | None:
        """The other cells of the members' expression groups, in the members' proportions, if there are enough."""
        groups, totals, group_count = self.context.subset_groups, self.expression.totals, self.context.group_count
        inside, outside = (np.bincount(groups, totals * mask, group_count) for mask in (members, ~members))
        has_controls = outside >= MIN_CONTROL_RATIO * inside
        if inside[has_controls].sum() < inside.sum() / 2:
            return None
        weights = (has_controls * inside / np.maximum(outside, 1e-9))[groups] * ~members
        return subtract_ambient(weights @ self.expression.molecules, weights @ totals, self.context.copy_number.ambient)

    def _find_control_events(self, members: Bools, sums: Floats, fit: Fit) -> list[FocalEvent]:
        """A difference from the controls is an event of these cells only if the baseline agrees."""
        if (controls := self._sum_controls(members)) is None:
            return []
        threshold = self.context.thresholds.suspect_log_bayes_factor
        events = self.scanner.find_events(self.scanner.compare_genes(sums, controls, fit), threshold)
        return [event for event in events if self.scanner.score_genes(fit).score_event(event) >= -ABSENT_LOG_RATIO]

    def summarize_group(self, members: Bools, is_selected_by_cna: bool) -> FocalSummary:
        sums, fit = self.expression.sum_molecules(members), self.expression.fit_members(members)
        threshold = self.context.thresholds.suspect_log_bayes_factor
        events = self.scanner.find_events(self.scanner.score_genes(fit), threshold)
        events = [event for event in events if any(scores.lacks_event(event) for scores in self._group_scores)]
        return FocalSummary(sums, fit, events + self._find_control_events(members, sums, fit))

    def _select_private_events(self, group: Group[FocalSummary], clone: Group[FocalSummary]) -> list[FocalEvent]:
        """The group's events in which it differs from the clone's other cells."""
        summary, others, thresholds = group.summary, clone.members & ~group.members, self.context.thresholds
        if not summary.events or others.sum() < thresholds.min_group_cells:
            return []
        scores = self.scanner.compare_genes(summary.sums, self.expression.sum_molecules(others), summary.fit)
        return [event for event in summary.events if scores.score_event(event) >= thresholds.suspect_log_bayes_factor]

    def _combine_events(self, events: Sequence[FocalEvent]) -> float:
        return max((event.log_bayes_factor + LOG_EVENT_PRIOR for event in events), default=0.0)

    def compute_log_bayes_factor(self, summary: FocalSummary) -> float:
        return self._combine_events(summary.events)

    def compute_residual_log_bayes_factor(
        self, group: Group[FocalSummary], clones: Sequence[Group[FocalSummary]]
    ) -> float:
        """Against the clones of the most similar copy number. The arm test tells the group from the others."""
        ratio = group.summary.fit.profile.ratio
        distances = np.array([np.var(clone.summary.fit.profile.ratio - ratio) for clone in clones])
        nearest = compress(clones, distances <= NEAR_DISTANCE_RATIO * distances.min())
        return min(self._combine_events(self._select_private_events(group, clone)) for clone in nearest)

    def _test_window(self, rows: Ints, window: Window) -> Iterator[Group[FocalSummary]]:
        """Both sides of the division. Each of the window's genes is summed over the cells that the others chose."""
        is_higher, is_higher_by_gene = window.assign_cells()
        for is_chosen, by_gene in ((is_higher, is_higher_by_gene), (~is_higher, ~is_higher_by_gene)):
            if min(is_chosen.sum(), by_gene.sum(axis=0).min()) < self.context.thresholds.min_group_cells:
                continue
            members = np.isin(np.arange(len(self.context.subset.rows)), rows[is_chosen])
            sums, depth = self.expression.sum_molecules(members), self.expression.totals[rows]
            sums[window.genes] = (window.counts * by_gene).sum(axis=0) * (depth @ is_chosen) / (depth @ by_gene)
            fit = self.expression.baseline.fit(sums, self.expression.select_references(members))
            events = self._find_control_events(members, sums, fit)
            if self._combine_events(events) >= self.context.thresholds.clone_log_bayes_factor:
                yield Group(members, FocalSummary(sums, fit, events), self._combine_events(events))

    def propose_groups(self) -> list[Group[FocalSummary]]:
        """From a scan of each lineage."""
        context, windows = self.context, []
        lineages = context.sample.cells["lineage"].cat.codes.to_numpy()[context.subset.rows]
        for lineage in np.flatnonzero(np.bincount(lineages) >= MIN_SCANNED_CELLS):
            rows = np.flatnonzero(lineages == lineage)
            molecules, groups = self.expression.molecules[rows], context.subset_groups[rows]
            if window := find_covarying_window(molecules, groups, self.scanner.chromosomes, self.scanner.gene_weights):
                windows.append((rows, window))
        windows.sort(key=lambda pair: -pair[1].z)
        return [group for rows, window in windows[:FOLLOWED_WINDOW_COUNT] for group in self._test_window(rows, window)]

    def _read_molecules(self, rows: Rows, genes: Ints) -> Floats:
        sample, subset = self.context.sample, self.context.subset
        if not isinstance(rows, slice):
            return self.expression.molecules[np.searchsorted(subset.rows, rows)][:, genes].toarray()
        counts = read_block(sample.counts, rows)[:, self.expression.baseline.axis.columns[genes]]
        return scale_rows(counts, sample.to_molecules[rows]).toarray()

    def _measure_gene_fractions(self, clone_members: list[Bools], genes: Ints) -> tuple[Floats, Floats]:
        """Each gene's fraction of the molecules in each group's normal cells, and in each clone.

        A group's baseline counts as PRIOR_CELLS normal cells, and is all that a group of clonal cells has.
        """
        context, counts, totals = self.context, self.expression.molecules[:, genes].toarray(), self.expression.totals
        is_outside = ~np.any(clone_members, axis=0)
        indicator = build_indicator_matrix(context.subset_groups, context.group_count, is_outside)
        prior_total, axis_fraction = PRIOR_CELLS * np.median(totals), self.expression.molecules.sum() / totals.sum()
        baseline = np.array([scores.expected[genes] for scores in self._group_scores]) / self.expression.baseline.scale
        normal = indicator @ counts + prior_total * axis_fraction * baseline
        normal /= (indicator @ totals + prior_total)[:, None]
        return normal, (np.array(clone_members) @ counts + 0.5) / (np.array(clone_members) @ totals)[:, None]

    def _have_same_arms(self, first: Fit, second: Fit) -> bool:
        precision = 1 / (1 / (first.profile.precision + 1e-9) + 1 / (second.profile.precision + 1e-9))
        difference = replace(first.profile, ratio=first.profile.ratio - second.profile.ratio, precision=precision)
        log_bayes_factor = self.expression.baseline.arms.compute_log_bayes_factor(difference)
        return log_bayes_factor < self.context.thresholds.clone_log_bayes_factor

    def fit_cell_model(self, clones: Sequence[Group[FocalSummary]]) -> CellModel:
        """An aneuploid clone's events only tell it from clones with its arms. Ambient RNA has them too."""
        context, baseline = self.context, self.expression.baseline
        profiles, threshold = [clone.summary.fit.profile for clone in clones], context.thresholds.clone_log_bayes_factor
        is_aneuploid = np.array([baseline.arms.compute_log_bayes_factor(profile) >= threshold for profile in profiles])
        events = list[FocalEvent]()
        for clone, has_arm_changes in zip(clones, is_aneuploid, strict=True):
            others = (other for other in clones if self._have_same_arms(clone.summary.fit, other.summary.fit))
            private = (event for other in others for event in self._select_private_events(clone, other))
            for event in private if has_arm_changes else clone.summary.events:
                if not any(map(event.overlaps, events)):
                    events.append(event)
        groups, depth = context.copy_number.group, context.sample.totals * context.sample.to_molecules
        if not events:
            return CellModel(lambda rows: CellScores(np.zeros((len(groups[rows]), 1 + len(clones)), np.float32)))

        genes = np.concatenate([np.r_[event.genes] for event in events])
        sizes = [event.genes.stop - event.genes.start for event in events]
        normal_fractions, clone_fractions = self._measure_gene_fractions([clone.members for clone in clones], genes)
        by_event = np.repeat(np.eye(len(events)), sizes, axis=0) * self.scanner.gene_weights[genes, None]

        def score_cells(rows: Rows) -> CellScores:
            counts, normal = self._read_molecules(rows, genes), normal_fractions[groups[rows]]
            expected = normal * depth[rows, None]
            log_ratios = np.array([compute_fold_log_ratios(counts, expected, own / normal) for own in clone_fractions])
            log_ratios = log_ratios @ by_event  # clones x cells x events
            if is_aneuploid.any():
                log_ratios[is_aneuploid] -= log_ratios[is_aneuploid].max(axis=0)
            scores = log_ratios.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO).sum(axis=2).T
            if is_aneuploid.any():
                scores[:, is_aneuploid] -= scores[:, is_aneuploid].max(axis=1, keepdims=True)
            return CellScores(np.column_stack([np.zeros(len(scores)), scores]))

        return CellModel(score_cells)

    def estimate_malignancy(self, clones: Sequence[Group[FocalSummary]]) -> Floats:
        return np.full(len(clones), np.nan)
