"""From clusters to clones: the populations whose evidence no other clone explains."""

from collections.abc import Iterable, Sequence

import numpy as np

from sctumor.algorithms.calling.combined_evidence import CombinedEvidence, Population
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.types import Ints


def measure_clusters(evidence: CombinedEvidence, labels: Ints, *, is_selected_by_cna: bool) -> dict[int, Population]:
    """By label, the subset's clusters that are large enough to test."""
    large_labels = np.flatnonzero(np.bincount(labels) >= evidence.context.thresholds.min_group_cells).tolist()
    populations = map_in_threads(
        lambda label: evidence.measure_population(labels == label, is_selected_by_cna=is_selected_by_cna), large_labels
    )
    return dict(zip(large_labels, populations, strict=True))


def _is_distinct(evidence: CombinedEvidence, population: Population, clones: Sequence[Population]) -> bool:
    threshold = evidence.context.thresholds.clone_log_bayes_factor
    return not clones or evidence.compute_residual_log_bayes_factor(population, clones) >= threshold


def select_distinct_clones(evidence: CombinedEvidence, populations: Iterable[Population]) -> list[Population]:
    """Each significant population that those before it do not explain: expression clusters first, then by evidence."""
    thresholds = evidence.context.thresholds
    clones: list[Population] = []
    for population in sorted(populations, key=lambda each: (each.is_selected_by_cna, -each.log_bayes_factor)):
        if population.log_bayes_factor < thresholds.clone_log_bayes_factor or len(clones) == thresholds.max_clone_count:
            continue
        if _is_distinct(evidence, population, clones):
            clones.append(population)
    return clones


def split_subclones(evidence: CombinedEvidence, clone: Population, clusters: Ints) -> list[Population]:
    """The clone without the embedding clusters that differ from the rest of it, followed by those clusters."""
    min_cells = evidence.context.thresholds.min_group_cells

    def find_subclone(label: int) -> Population | None:
        inside, outside = clone.members & (clusters == label), clone.members & (clusters != label)
        if not min_cells <= inside.sum() <= outside.sum():
            return None
        candidate = evidence.measure_population(inside, is_selected_by_cna=True)
        complement = evidence.measure_population(outside, is_selected_by_cna=False)
        return candidate if _is_distinct(evidence, candidate, [complement]) else None

    subclones = [subclone for subclone in map_in_threads(find_subclone, np.unique(clusters[clone.members])) if subclone]
    remainder = clone.members & ~np.any([subclone.members for subclone in subclones], axis=0)
    if not subclones or remainder.sum() < min_cells:
        return subclones or [clone]
    return [evidence.measure_population(remainder, is_selected_by_cna=clone.is_selected_by_cna), *subclones]
