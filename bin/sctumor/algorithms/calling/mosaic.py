"""Copy-number clones that are not the tumor's.

Normal stroma has clones with one or two changed chromosomes, most often trisomy 7 (Zhou et al. 2020).
"""

from collections.abc import Sequence

import numpy as np

from sctumor.algorithms.calling.evidence.base import EvidenceContext, Group
from sctumor.algorithms.calling.segments import compute_median_level, segment_profile
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.cna.arms import Arms, Profile
from sctumor.algorithms.near_diploid.lineages import NONTUMOR_LINEAGES
from sctumor.schema.constants import MESENCHYMAL
from sctumor.schema.types import Floats

TUMOR, AMBIGUOUS, STROMAL = 1.0, 0.5, 0.05  # probabilities of malignancy


def count_changed_chromosomes(profile: Profile, arms: Arms, thresholds: Thresholds) -> int:
    """Of the autosomes. Normal cells of older people often lack an X or a Y."""
    mean, variance = arms.compute_means(profile)
    z = (mean - compute_median_level(profile, segment_profile(profile, arms))) / np.sqrt(variance)
    is_changed = (np.abs(z) >= thresholds.mosaic_min_arm_z) & arms.is_autosomal
    return len(set(arms.chromosome_of_bin[is_changed[arms.of_bin]]))


def has_unrelated_tumors(profiles: Sequence[Profile], sizes: Sequence[int], arms: Arms, thresholds: Thresholds) -> bool:
    """Whether two large clones with more than mosaic changes share none, as those of one tumor would."""
    tumors = [
        profile
        for profile, size in zip(profiles, sizes, strict=True)
        if size >= thresholds.unrelated_min_fraction * sum(sizes)
        and count_changed_chromosomes(profile, arms, thresholds) > thresholds.mosaic_max_chromosomes
    ]
    doses = np.array([arms.compute_doses(profile, tumors) for profile in tumors])
    return bool((np.maximum(doses, doses.T) < thresholds.unrelated_max_dose).any())


def estimate_clone_malignancy(context: EvidenceContext, arms: Arms, clones: Sequence[Group[Profile]]) -> Floats:
    """For each clone: TUMOR, unless it has few changes and the sample has a tumor with more.

    Then it is STROMAL if it is stroma and the tumor lacks its changes, and AMBIGUOUS if it differs from the tumor
    only in changes, or only in lineage. The latter needs a sample with normal cells, since tumor cells get any lineage.
    With no such tumor, a rare stromal clone with few changes is STROMAL, unless
    `tumor_lineage` is stromal.
    """
    thresholds = context.thresholds
    chromosome_counts = np.array([count_changed_chromosomes(clone.summary, arms, thresholds) for clone in clones])
    is_simple = chromosome_counts <= thresholds.mosaic_max_chromosomes
    fractions = np.array([context.estimate_sample_fraction(clone.members) for clone in clones])
    is_rare = fractions < thresholds.mosaic_rare_fraction
    if is_simple.all():
        is_stromal = np.array([context.find_lineage(clone.members) in MESENCHYMAL for clone in clones])
        expects_stromal_tumor = context.tumor_lineage in (*MESENCHYMAL, "mesenchymal")
        return np.where(is_stromal & is_rare & (not expects_stromal_tumor), STROMAL, TUMOR)

    sizes = np.array([clone.members.sum() for clone in clones])
    main_index = int(np.argmax(sizes * ~is_simple))
    main_clone, probabilities = clones[main_index], np.full(len(clones), TUMOR)
    # If the main clone has few changes too, a larger simple clone may be the tumor.
    if chromosome_counts[main_index] <= 2 * thresholds.mosaic_max_chromosomes:
        is_simple &= is_rare | (sizes < sizes[main_index])
    for index in np.flatnonzero(is_simple).tolist():
        clone = clones[index]
        is_unrelated = arms.compute_doses(main_clone.summary, [clone.summary])[0] < thresholds.mosaic_related_dose
        if is_unrelated and context.has_other_lineage(clone.members, main_clone.members, MESENCHYMAL):
            probabilities[index] = STROMAL
        elif is_unrelated or (
            context.copy_number.record.reference.cells
            and context.has_other_lineage(clone.members, main_clone.members, (*MESENCHYMAL, *NONTUMOR_LINEAGES))
        ):
            probabilities[index] = AMBIGUOUS
    return probabilities
