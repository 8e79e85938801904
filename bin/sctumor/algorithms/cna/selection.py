"""Choosing the cells of a sample's baseline: flat once ambient RNA is removed, and under no other suspicion."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from sctumor.algorithms.cna.ambient import Ambient, estimate_ambient, find_tumor_groups, remove_ambient
from sctumor.algorithms.cna.arms import FLAT, MIN_GENE_COUNT, SUSPECT
from sctumor.algorithms.cna.baseline import Baseline, Fit
from sctumor.algorithms.cna.focal import FocalScanner
from sctumor.algorithms.cna.groups import Groups, group_cells
from sctumor.algorithms.cna.reference import Reference, choose_reference
from sctumor.algorithms.near_diploid.ambiguity import find_ambiguity
from sctumor.algorithms.near_diploid.lineages import select_tumor_lineage_cells
from sctumor.algorithms.near_diploid.restriction import compute_cluster_log_ratios, compute_restriction_log_bayes_factor
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.copy_number import ReferenceProfiles
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools

# The second round takes the tumor's profile from all groups that are aneuploid after the first.
AMBIENT_ROUNDS = 2


@dataclass(frozen=True)
class Selection:
    groups: Groups  # without ambient RNA
    reference: Reference
    ambient: Ambient | None
    is_normal: Bools  # the flat groups that may serve as the baseline


def _find_focal_groups(baseline: Baseline, fits: Sequence[Fit]) -> Bools:
    """Those with a focal event that another of them lacks."""
    scanner = FocalScanner(baseline.axis)
    scores = list(map_in_threads(scanner.score_genes, fits))
    events = (scanner.find_events(group_scores, SUSPECT) for group_scores in scores)
    return np.array([any(other.lacks_event(event) for event in own for other in scores) for own in events], bool)


def select_normal_groups(
    sample: Sample,
    baseline: Baseline,
    seed: int,
    external_profiles: Sequence[ReferenceProfiles] = (),
    tumor_lineage: str | None = None,
) -> Selection:
    groups = raw_groups = group_cells(sample, baseline.axis.columns, seed)
    reference, raw_profiles = choose_reference(baseline, groups, external_profiles)
    is_tumor, ambient = find_tumor_groups(baseline, groups, raw_profiles, strongest=True), None
    for _ in range(AMBIENT_ROUNDS):
        estimate = estimate_ambient(baseline, raw_groups, raw_profiles, is_tumor)
        if estimate is None or not estimate.removed_profile.any():
            ambient = ambient or estimate
            break
        ambient, groups = estimate, remove_ambient(raw_groups, estimate)
        reference, profiles = choose_reference(baseline, groups, external_profiles)
        is_tumor = find_tumor_groups(baseline, groups, profiles, strongest=False)

    is_aneuploid = find_tumor_groups(baseline, groups, reference.profiles, strongest=False)
    restriction = np.array([compute_restriction_log_bayes_factor(row) for row in compute_cluster_log_ratios(sample)])
    is_named = sample.cells["named_normal"].to_numpy()
    is_restricted = (restriction > FLAT)[sample.clusters] & ~is_named
    ambiguity = find_ambiguity(
        sample,
        is_aneuploid[groups.cell_group],
        tumor_lineage,
        is_contaminated=groups is not raw_groups,
    )
    is_ambiguous = ambiguity.cells | is_restricted
    if len(baseline.axis.bin) < MIN_GENE_COUNT and not is_aneuploid.any():  # the caller abstains on these
        is_ambiguous |= select_tumor_lineage_cells(sample.cells["lineage"], tumor_lineage) & ~is_named
    is_suspect = 2 * np.bincount(groups.cell_group, is_ambiguous) > groups.table["n_cells"].to_numpy()
    is_normal = reference.groups & ~is_suspect
    if not sample.is_slide:
        is_normal[is_normal] = ~_find_focal_groups(baseline, list(compress(reference.fits, is_normal)))
    return Selection(groups, reference, ambient, is_normal)
