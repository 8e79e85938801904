"""Copy number from the sample's counts: a group's summed expression, regressed on the normal baseline."""

import numpy as np

from sctumor.algorithms.calling.evidence.base import EvidenceContext
from sctumor.algorithms.calling.evidence.copy_number import SELECTION_SHIFT, CopyNumberSource
from sctumor.algorithms.cna.arms import Profile
from sctumor.schema.types import Bools, Floats


class ExpressionSource(CopyNumberSource):
    @classmethod
    def is_available(cls, context: EvidenceContext) -> bool:
        return context.copy_number.record.cna.engine == "sctumor"

    def summarize_group(self, members: Bools, is_selected_by_cna: bool) -> Profile:
        profile = self.expression.fit_members(members).profile
        return profile.add_floor(self.compute_selection_floor(members)) if is_selected_by_cna else profile

    def compute_selection_floor(self, members: Bools) -> Floats:
        """For each bin, the null variance that selecting `members` by copy number adds."""
        cell_variance: Floats = np.median(self.arm_variance[members], axis=0) / np.log(2) ** 2
        return SELECTION_SHIFT**2 * cell_variance[self.arms.of_bin]

    def convert_to_deviations(self, log_ratio: Floats) -> Floats:
        return 2**log_ratio - 1

    def calibrate_residual_precision(self, residual: Floats, precision: Floats) -> Floats:
        """Related cells deviate from the panel in the same genes, so their difference has less noise than either."""
        return precision / self.arms.estimate_noise_scale(residual, precision)
