"""The caller's decision thresholds. Parameters of a noise model are beside that model."""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.cna.arms import ANEUPLOID, FLAT, MIN_GENE_COUNT, SUSPECT
from sctumor.schema.types import Bools, Floats


@dataclass(frozen=True)
class Thresholds:
    """Every value at which the caller decides one way or the other. Bayes factors are in log10."""

    # Calls. A call is made where it is at least four times as likely as the opposite call.
    malignant_probability: float = 0.8
    normal_probability: float = 0.2
    # The lowest p_malignant allows for a tumor that no source can see. It is lower once a tumor has been found.
    hidden_tumor_probability: float = 0.01
    missed_cell_probability: float = 0.002

    # Groups of cells.
    clone_log_bayes_factor: float = ANEUPLOID  # at or above it, a group that no known clone explains is a clone
    suspect_log_bayes_factor: float = SUSPECT  # at or above it, the cells of an unexplained group are not normal
    flat_log_bayes_factor: float = FLAT  # at or below it, a group has no signal for a clone to explain
    subclone_log_bayes_factor: float = 2.0  # between nearest clones, once a change that divides them is significant
    focal_log_bayes_factor: float = 0.5  # at or above it, a clone's focal event is reported
    min_group_cells: int = 5  # smaller groups are not tested
    max_clone_count: int = 20  # bounds the time of the pairwise comparisons
    full_dose: float = 0.75  # closer to all of a clone's changes than to half of them
    max_reference_overlap: float = 0.2  # a reference is not used for a group with a larger fraction of its cells

    # Power.
    min_gene_count: int = MIN_GENE_COUNT

    # A gain or a loss of an arm or a segment.
    min_arm_z: float = 3.0
    min_arm_log_ratio: float = 0.25  # one more copy in a tetraploid cell is 0.32

    # Mosaic clones: those with few changed chromosomes, as normal stroma has.
    mosaic_max_chromosomes: int = 2
    mosaic_min_arm_z: float = 4.0  # at min_arm_z, one clone in ten has a false changed arm
    mosaic_related_dose: float = 0.35  # with this dose of a clone's changes, the main tumor is related to it
    mosaic_rare_fraction: float = 0.05  # of the sample's cells

    # Two clones are different tumors if each has this fraction of the clonal cells, and under this dose of the other.
    unrelated_min_fraction: float = 0.1
    unrelated_max_dose: float = 0.2

    # Spots.
    spot_tumor_fraction: float = 0.5  # a spot is malignant if more of it than this is tumor
    # A nearly empty spot beside a tumor has mostly tumor RNA, but far fewer molecules of it than a tumor spot.
    spot_min_tumor_load: float = 0.25

    def find_changed_levels(self, log_ratios: Floats, variances: Floats) -> Bools:
        return np.abs(log_ratios) >= np.maximum(self.min_arm_log_ratio, self.min_arm_z * np.sqrt(variances))
