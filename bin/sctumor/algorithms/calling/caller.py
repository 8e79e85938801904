"""The caller: from the clusters of an embedding to a call for every cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.clones import measure_clusters, select_distinct_clones
from sctumor.algorithms.calling.combined_evidence import CombinedEvidence, Population
from sctumor.algorithms.calling.evidence.base import EvidenceContext
from sctumor.algorithms.calling.mosaic import has_unrelated_tumors
from sctumor.algorithms.calling.observation.base import CloneAssignment, ObservationModel
from sctumor.algorithms.calling.observation.cells import CellObservations
from sctumor.algorithms.calling.observation.spots import SpotObservations
from sctumor.algorithms.calling.rules import Decision, RuleInputs, assign_calls
from sctumor.algorithms.calling.subset import choose_subset
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.near_diploid.ambiguity import find_ambiguity
from sctumor.schema import keys
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats, Ints


def name_clones(clone_index: Ints, is_malignant: Bools) -> pd.Categorical:
    """clone1, clone2, ... in descending order of their malignant cells. Other cells have no clone."""
    sizes = np.bincount(clone_index[is_malignant], minlength=clone_index.max() + 1)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    names = pd.Index([f"clone{number + 1}" for number in range((sizes > 0).sum())])
    return pd.Categorical.from_codes(np.where(is_malignant, rank[clone_index], -1), names)


class Caller:
    """Holds what does not depend on the embedding, so that many embeddings can be called, from any thread."""

    def __init__(
        self,
        sample: Sample,
        copy_number: CopyNumber,
        seed: int,
        tumor_lineage: str | None = None,
        thresholds: Thresholds | None = None,
    ) -> None:
        self.sample, self.copy_number, self.tumor_lineage = sample, copy_number, tumor_lineage
        self.thresholds = thresholds or Thresholds()
        self.subset = choose_subset(sample, copy_number.group, np.flatnonzero(copy_number.cells["measured"]), seed)
        self.observation_model: ObservationModel = SpotObservations() if sample.is_slide else CellObservations()
        units, is_mixture = self.observation_model.units, self.observation_model.is_mixture
        context = EvidenceContext(sample, copy_number, self.subset, self.thresholds, tumor_lineage, units, is_mixture)
        self.evidence = CombinedEvidence(context)
        self._expression_groups = measure_clusters(self.evidence, context.subset_groups, is_selected_by_cna=False)
        self._proposed_groups = self.evidence.propose_populations()

    def _compute_residual_log_bayes_factors(self, clones: Sequence[Population]) -> Floats:
        """For each cell, that of the signal of its expression group that no clone explains."""
        by_group = np.zeros(self.evidence.context.group_count)
        for group, population in self._expression_groups.items():
            by_group[group] = population.log_bayes_factor
            if clones and by_group[group] > self.thresholds.flat_log_bayes_factor:
                residual = self.evidence.compute_residual_log_bayes_factor(population, clones)
                by_group[group] = min(by_group[group], residual)
        return by_group[self.copy_number.group]

    def assign_clones(self, clusters: Ints) -> CloneAssignment:
        """`clusters` are of the subset's cells; the result is of all cells."""
        embedding_groups = measure_clusters(self.evidence, clusters, is_selected_by_cna=True)
        populations = [*self._expression_groups.values(), *embedding_groups.values(), *self._proposed_groups]
        clones = select_distinct_clones(self.evidence, populations)
        if not clones:
            return CloneAssignment.create_empty(len(self.sample.cells))
        return self.observation_model.assign_clones(self.evidence, clones, clusters)

    def _name_evidence(self, assignment: CloneAssignment, residual_log_bayes_factor: Floats) -> Ints:
        """For each cell, the sources that support its clone, or its suspect group, or else could have shown a clone."""
        names, thresholds = self.evidence.name_deciding_sources(), self.thresholds
        group_names = self.evidence.name_supporting_sources(list(self._expression_groups.values()))
        is_suspect = residual_log_bayes_factor >= thresholds.suspect_log_bayes_factor
        by_group = pd.Series(group_names, list(self._expression_groups), object)
        names[is_suspect] = by_group[self.copy_number.group[is_suspect]]
        in_clone = assignment.clone_probability > thresholds.normal_probability
        clone_names = np.array(self.evidence.name_supporting_sources(assignment.clones), object)
        names[in_clone] = clone_names[assignment.clone_index[in_clone]]
        return names

    def _list_merged_signs(self, clones: Sequence[Population]) -> list[str]:
        profiles, sizes = [clone.profile for clone in clones], [int(clone.members.sum()) for clone in clones]
        arms = self.evidence.copy_number_source.arms
        is_unrelated = not self.sample.is_slide and has_unrelated_tumors(profiles, sizes, arms, self.thresholds)
        source_signs = [sign for source in self.evidence.sources for sign in source.list_merged_signs()]
        return self.sample.record.merged_signs + source_signs + ["it has unrelated tumors"] * is_unrelated

    def build_rule_inputs(self, assignment: CloneAssignment) -> RuleInputs:
        cells, is_measured = self.sample.cells, self.copy_number.cells["measured"].to_numpy()
        probability = assignment.clone_probability * assignment.clone_malignancy
        is_clonal = (
            (probability >= self.thresholds.malignant_probability) & ~assignment.has_low_tumor_load & is_measured
        )
        residual_log_bayes_factor = self._compute_residual_log_bayes_factors(assignment.clones)
        return RuleInputs(
            clone_probability=assignment.clone_probability,
            clone_malignancy=assignment.clone_malignancy,
            residual_log_bayes_factor=residual_log_bayes_factor,
            has_low_tumor_load=assignment.has_low_tumor_load,
            is_named_normal=cells["named_normal"].to_numpy(),
            is_measured=is_measured,
            evidence=self._name_evidence(assignment, residual_log_bayes_factor),
            ambiguity=find_ambiguity(
                self.sample,
                is_clonal,
                self.tumor_lineage,
                is_contaminated=bool(self.copy_number.ambient.any()),
            ),
            merged_signs=self._list_merged_signs(assignment.clones),
            tumor_lineage=self.tumor_lineage,
            is_panel_only=self.copy_number.record.reference.sources == ["panel"],
            abstention=self.evidence.find_abstention(),
            wording=self.observation_model.create_wording(self.evidence.describe_signals(assignment.clones)),
            thresholds=self.thresholds,
        )

    def call(self, clusters: Ints) -> tuple[pd.DataFrame, Decision]:
        """`clusters` are of the subset's cells; the table is of all cells."""
        assignment = self.assign_clones(clusters)
        decision = assign_calls(self.build_rule_inputs(assignment))
        columns = {
            keys.CALL: decision.call,
            keys.P_MALIGNANT: decision.p_malignant,
            keys.CLONE: name_clones(assignment.clone_index, np.asarray(decision.call == "malignant")),
            keys.REASON: decision.reason,
            keys.EVIDENCE: decision.evidence,
            keys.CLONE_DOSE: assignment.dose.round(3),
            **self.observation_model.build_extra_columns(assignment, decision.call),
        }
        return pd.DataFrame(columns, index=self.sample.cells.index), decision
