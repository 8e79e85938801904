"""Copy number from another tool's CNA matrix, which has its own scale and in which diploid cell types differ."""

import numpy as np

from sctumor.algorithms.calling.evidence.base import EvidenceContext
from sctumor.algorithms.calling.evidence.copy_number import SELECTION_SHIFT, CopyNumberSource
from sctumor.algorithms.cna.arms import Profile
from sctumor.schema.types import Bools, Floats, Ints

CELL_TYPE_SHIFT = 0.5  # diploid cell types differ by about this fraction of one cell's SD
MIN_NORMAL_GROUPS = 3  # with this many, that difference is measured
# The variance of a cell's log2 ratio over an arm is about ARM_NOISE / its molecules + ARM_NOISE_FLOOR.
ARM_NOISE, ARM_NOISE_FLOOR = 145.0, 0.02


class MatrixSource(CopyNumberSource):
    @classmethod
    def is_available(cls, context: EvidenceContext) -> bool:
        return context.copy_number.record.cna.engine != "sctumor"

    def __init__(self, context: EvidenceContext) -> None:
        """`scale` makes a cell's noise equal to that of counts, in which the test's effect sizes are stated.

        `floor` is the null variance of arm means: that between normal groups, and that of selecting cells by CNA.
        """
        super().__init__(context)
        means = [self.arm_means[context.subset_groups == group].mean(axis=0) for group in self.expression.normal_groups]
        within_variance = float(np.median(self.arm_variance))
        between_variance = CELL_TYPE_SHIFT**2 * within_variance
        if len(means) >= MIN_NORMAL_GROUPS:
            between_variance = float(np.mean(np.square(means))) * len(means) / (len(means) - 1)
        count_variance = ARM_NOISE / max(np.median(self.expression.molecules.sum(axis=1)), 1) + ARM_NOISE_FLOOR
        self.scale = np.sqrt(count_variance / within_variance)
        self.floor = (between_variance + SELECTION_SHIFT**2 * within_variance) * self.scale**2

    def summarize_group(self, members: Bools, is_selected_by_cna: bool) -> Profile:
        return self._build_profile(self.deviations[members], self.arm_variance[members])

    def summarize_rows(self, rows: Ints) -> Profile:
        """For rows of the sample, which the subset need not have."""
        return self._build_profile(self.context.copy_number.get_deviations(rows), self.arm_variance)

    def _build_profile(self, deviations: Floats, cell_variances: Floats) -> Profile:
        ratio = deviations.mean(axis=0) * self.scale
        arm_variance = cell_variances.mean(axis=0) * self.scale**2 / len(deviations)
        precision = 1 / ((arm_variance + self.floor / 2) * np.bincount(self.arms.of_bin))[self.arms.of_bin]
        return Profile(ratio, precision, np.full(len(ratio), self.floor / 2))

    def convert_to_deviations(self, log_ratio: Floats) -> Floats:
        return log_ratio / self.scale
