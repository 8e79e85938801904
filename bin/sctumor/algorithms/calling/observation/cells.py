"""Single cells: each is normal or belongs to one clone.

The sources' likelihoods are combined with a prior that is fitted to each expression group.
"""

import numpy as np

from sctumor.algorithms.blocks import build_indicator_matrix, stack_slices
from sctumor.algorithms.calling.clones import select_distinct_clones, split_subclones
from sctumor.algorithms.calling.combined_evidence import CombinedEvidence, Population
from sctumor.algorithms.calling.evidence.base import CellModel, EvidenceContext
from sctumor.algorithms.calling.observation.base import CloneAssignment, ObservationModel
from sctumor.algorithms.calling.rules import Wording
from sctumor.algorithms.near_diploid.lineages import NONTUMOR_LINEAGES
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.types import Bools, Floats, Ints

# Pseudo-counts of normal and of malignant cells in each group. A normal cell is misassigned to a tumor's cluster more
# often than the reverse.
PRIOR_NORMAL, PRIOR_MALIGNANT = 0.35, 0.05
# A droplet of a leukocyte or an endothelial cell that has a clone's changes is nearly always a doublet.
PRIOR_MALIGNANT_NONTUMOR = 0.005
EM_ITERATIONS, FINAL_EM_ITERATIONS = 60, 8
REFINEMENT_ITERATIONS = 2


def compute_posterior(log_likelihoods: Floats, prior: Floats) -> Floats:
    joint = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)) * prior
    return joint / joint.sum(axis=1, keepdims=True)


def fit_priors(log_likelihoods: Floats, groups: Ints, is_nontumor: Bools, start: Floats | None = None) -> Floats:
    """Each group's fractions of normal cells and of each clone, by expectation maximization.

    `is_nontumor` marks the groups of NONTUMOR_LINEAGES. `start` is the result on a subset of the cells, from which few
    iterations are needed.
    """
    clone_count = log_likelihoods.shape[1] - 1
    malignant = np.where(is_nontumor, PRIOR_MALIGNANT_NONTUMOR, PRIOR_MALIGNANT) / clone_count
    pseudo_counts = np.column_stack([np.full(len(malignant), PRIOR_NORMAL), *[malignant] * clone_count])
    indicator = build_indicator_matrix(groups, len(is_nontumor))
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    prior = pseudo_counts if start is None else start
    for _ in range(EM_ITERATIONS if start is None else FINAL_EM_ITERATIONS):
        joint = likelihoods * prior[groups]
        prior = indicator @ (joint / joint.sum(axis=1, keepdims=True)) + pseudo_counts
    return prior / prior.sum(axis=1, keepdims=True)


def _find_nontumor_groups(context: EvidenceContext) -> Bools:
    is_nontumor = context.sample.cells["lineage"].isin(NONTUMOR_LINEAGES).to_numpy()
    return np.bincount(context.copy_number.group, is_nontumor, context.group_count) > 0


def _fit_model(evidence: CombinedEvidence, clones: list[Population]) -> tuple[CellModel, Floats]:
    """The sources' model, and the log priors: groups x (normal, clones)."""
    context, model = evidence.context, evidence.fit_cell_model(clones)
    log_likelihoods = model.get_subset_log_likelihoods(context.subset)
    return model, np.log(fit_priors(log_likelihoods, context.subset_groups, _find_nontumor_groups(context)))


def _refine_clones(evidence: CombinedEvidence, clones: list[Population]) -> list[Population]:
    """Reassign the subset's cells and refit. That removes a mixed cluster's normal cells and adds unclustered ones."""
    if not clones:
        return []
    context, (model, log_priors) = evidence.context, _fit_model(evidence, clones)
    log_likelihoods = model.score_cells(context.subset.rows).log_likelihoods
    posterior = compute_posterior(log_likelihoods, np.exp(log_priors[context.subset_groups]))
    labels = np.where(posterior[:, 0] < 0.5, posterior[:, 1:].argmax(axis=1), -1)

    def measure_clone(index: int) -> Population:
        return evidence.measure_population(labels == index, is_selected_by_cna=clones[index].is_selected_by_cna)

    indices = [index for index in range(len(clones)) if (labels == index).sum() >= context.thresholds.min_group_cells]
    return select_distinct_clones(evidence, map_in_threads(measure_clone, indices))


def _score_cells(evidence: CombinedEvidence, clones: list[Population]) -> CloneAssignment:
    model, log_priors = _fit_model(evidence, clones)
    context = evidence.context
    groups, neighbors = context.copy_number.group, context.sample.neighbors

    def measure_block(rows: slice) -> Floats:
        scores = model.score_cells(rows)
        assert scores.doses is not None  # the copy-number source always has them
        return np.column_stack([scores.log_likelihoods, scores.doses])

    log_likelihoods, doses = np.hsplit(stack_slices(measure_block, len(groups)), [1 + len(clones)])
    if len(context.subset.rows) < len(groups):  # a prior from 100 cells of a group cannot be much under 1 in 100
        measured = context.copy_number.cells["measured"].to_numpy()
        priors = fit_priors(
            log_likelihoods[measured], groups[measured], _find_nontumor_groups(context), np.exp(log_priors)
        )
        log_priors = np.log(priors)

    def score_block(rows: slice) -> Floats:
        # The geometric mean over a cell's neighbors gives a cell between two clusters a prior between theirs.
        prior = np.exp(log_priors[groups[neighbors[rows]]].mean(axis=1))
        posterior = compute_posterior(log_likelihoods[rows], prior)
        best = posterior[:, 1:].argmax(axis=1)
        return np.column_stack([1 - posterior[:, 0], best, doses[rows][np.arange(len(best)), best]])

    probability, best, dose = stack_slices(score_block, len(groups)).T
    clone_index = best.astype(int)
    malignancy = evidence.estimate_malignancy(clones)[clone_index]
    return CloneAssignment(clones, clone_index, dose, probability, malignancy, np.zeros(len(groups), bool))


class CellObservations(ObservationModel):
    units = "cells"
    is_mixture = False

    def create_wording(self, signals: str) -> Wording:
        return Wording(
            units=self.units,
            malignant_reason=f"carries a clone's {signals}",
            normal_reason="no copy-number change",
            uncertain_reason="between normal and a clone",
            finding=f"carry clonal {signals}",
        )

    def assign_clones(self, evidence: CombinedEvidence, clones: list[Population], clusters: Ints) -> CloneAssignment:
        """The embedding's clusters divide the clones, so that a cell is compared with those most like it."""
        clones = [
            part for clone in _refine_clones(evidence, clones) for part in split_subclones(evidence, clone, clusters)
        ]
        clones = clones[: evidence.context.thresholds.max_clone_count]
        for _ in range(REFINEMENT_ITERATIONS):
            clones = _refine_clones(evidence, clones)
        if not clones:
            return CloneAssignment.create_empty(len(evidence.context.sample.cells))
        return _score_cells(evidence, clones)
