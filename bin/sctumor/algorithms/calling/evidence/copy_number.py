"""What the two copy-number sources share: the arm-level test, the mixture of clones, and the doses of cells."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.algorithms.calling.doses import (
    MIN_AMPLITUDE,
    Doses,
    compute_log_likelihoods,
    estimate_cell_noise,
    measure_doses,
)
from sctumor.algorithms.calling.evidence.base import (
    Abstention,
    CellModel,
    CellScores,
    EvidenceContext,
    EvidenceSource,
    Group,
    Rows,
)
from sctumor.algorithms.calling.mosaic import estimate_clone_malignancy
from sctumor.algorithms.calling.segments import denoise_profile, segment_profile
from sctumor.algorithms.cna.arms import Arms, Profile
from sctumor.algorithms.near_diploid.lineages import NONTUMOR_LINEAGES, select_tumor_lineage_cells
from sctumor.schema.summary import CopyNumberRecord
from sctumor.schema.types import Bools, Floats

# Cells grouped by their CNA also share its noise: the selection shifts arm means by a fraction of one cell's SD,
# whatever the number of cells. This fraction is added to the null of every group that was selected that way.
SELECTION_SHIFT = 0.25


def fit_nonnegative_doses(mean: Floats, variance: Floats, clone_means: Floats) -> Floats:
    """Weighted least squares of `mean` on the rows of `clone_means` and an intercept, with no negative coefficient.

    The clone with the most negative coefficient is dropped until none is left. That approximates NNLS, and equals it
    unless a dropped clone would enter again. scipy.optimize.nnls is not used: its import takes 0.13 to 0.16 s of CPU
    for every sample, and nothing else in the call step needs that package.
    """
    is_active = np.ones(len(clone_means), bool)
    while True:
        doses = np.zeros(len(clone_means))
        design = np.column_stack([clone_means[is_active].T, np.ones(len(mean))]) / np.sqrt(variance)[:, None]
        doses[is_active] = np.linalg.lstsq(design, mean / np.sqrt(variance))[0][:-1]
        if doses.min() >= 0:
            return doses
        is_active[doses.argmin()] = False


def find_copy_number_abstention(
    record: CopyNumberRecord, in_tumor_lineage: Bools, units: str, min_gene_count: int
) -> Abstention | None:
    """The first reason why flat copy number would not rule out a tumor."""
    all_cells = np.ones(len(in_tumor_lineage), bool)
    cells = in_tumor_lineage if in_tumor_lineage.any() else all_cells
    if record.cna.engine != "file" and (gene_count := record.cna.genes) < min_gene_count:
        why = f"Only {gene_count:,} genes inform copy number, and {min_gene_count:,} are needed to rule out a tumor."
        return Abstention(cells, "too few genes", "weak_signal", why)
    reference = record.reference
    advice = f"Name normal {units}, or give a normal reference from this platform."
    # A shift that T or NK cells share with a distant lineage is not a clone. Without them it may be one.
    if reference.grounds == "shared_bias" and not {"t", "nk"} & set(reference.lineages):
        why = f"All {units} differ from the normal panel alike, by a clone's changes or the platform's bias. {advice}"
        return Abstention(all_cells, "no normal baseline", "no_reference", why)
    if reference.grounds == "none":
        why = f"No group of {units} is clearly diploid or clearly changed, so there is no normal baseline. {advice}"
        return Abstention(all_cells, "no normal baseline", "no_reference", why)
    if record.power is not None and record.power.min_cells is None:
        why = f"The {units} are too few or too shallow: three planted arm-level changes are not found in them."
        return Abstention(cells, "too shallow", "weak_signal", why)
    return None


class CopyNumberSource(EvidenceSource[Profile]):
    """Exactly one subclass is available for a sample. It defines a group's profile and the scale of a cell's values."""

    signal_name = "copy-number changes"
    name = "copy_number"

    def __init__(self, context: EvidenceContext) -> None:
        super().__init__(context)
        copy_number, subset, groups = context.copy_number, context.subset, context.subset_groups
        self.arms = Arms(copy_number.bins)
        self.deviations = copy_number.get_deviations(subset.rows)
        self.weights = copy_number.weights[groups]

        bins_to_arms = build_indicator_matrix(self.arms.of_bin, len(self.arms.names)).T.toarray()
        arm_weights = self.weights @ bins_to_arms + 1e-9
        self.arm_means = (self.deviations * self.weights) @ bins_to_arms / arm_weights
        independent_variance = estimate_cell_noise(self.deviations, self.weights)[:, None] / arm_weights
        # Adjacent bins are correlated, strongly so in a smoothed matrix. The variance of arm means measures that.
        residuals = self.arm_means.copy()
        for group in np.unique(groups):
            residuals[groups == group] -= residuals[groups == group].mean(axis=0)
        self.noise_inflation = max(float(np.median((residuals**2 / independent_variance).mean(axis=1))), 1.0)
        self.arm_variance = independent_variance * self.noise_inflation

        self.expression = context.expression
        self.normal_sums = [self.expression.sum_molecules(groups == group) for group in self.expression.normal_groups]

    @abstractmethod
    def convert_to_deviations(self, log_ratio: Floats) -> Floats:
        """A log2 profile on the scale of the cells' deviations."""

    def calibrate_residual_precision(self, residual: Floats, precision: Floats) -> Floats:
        """The precision of a difference between profiles, from the one that independent errors would give."""
        return precision

    def compute_log_bayes_factor(self, summary: Profile) -> float:
        return self.arms.compute_log_bayes_factor(summary)

    def _is_diluted(self, members: Bools, clone_members: Bools, dose: float) -> bool:
        """Whether `members` are normal cells with some of the clone's RNA, and not a clone with smaller changes.

        Doublets and ambient RNA dilute a clone's expression as much as its copy number.
        """
        if self.context.is_mixture or self.context.has_other_lineage(members, clone_members, NONTUMOR_LINEAGES):
            return True
        observed, tumor, *normals = (
            counts / counts.sum()
            for counts in (*map(self.expression.sum_molecules, (members, clone_members)), *self.normal_sums)
        )

        def compute_hellinger_distance(expected: Floats) -> float:
            return float(np.square(np.sqrt(observed) - np.sqrt(expected)).sum())

        tumor_distance = compute_hellinger_distance(tumor)
        mixtures = (dose * tumor + (1 - dose) * normal for normal in normals)
        return any(compute_hellinger_distance(mixture) < tumor_distance for mixture in mixtures)

    def compute_residual_log_bayes_factor(self, group: Group[Profile], clones: Sequence[Group[Profile]]) -> float:
        """The clones may be mixed with each other or with normal cells."""
        profile, clone_profiles = group.summary, [clone.summary for clone in clones]
        clone_means = np.array([self.arms.compute_means(clone)[0] for clone in clone_profiles])
        doses = fit_nonnegative_doses(*self.arms.compute_means(profile), clone_means)
        is_partial = 0 < doses.sum() < self.context.thresholds.full_dose
        if is_partial and not self._is_diluted(group.members, clones[int(doses.argmax())].members, doses.sum()):
            doses = doses / doses.sum()
        residual = profile.ratio - doses @ np.array([clone.ratio for clone in clone_profiles])
        variances = np.array([1 / (each.precision + 1e-9) for each in (profile, *clone_profiles)])
        precision = self.calibrate_residual_precision(residual, 1 / (variances[0] + doses**2 @ variances[1:]))
        floors = [profile.floor, *(clone.floor for clone, dose in zip(clone_profiles, doses, strict=True) if dose > 0)]
        return self.compute_log_bayes_factor(Profile(residual, precision, np.max(floors, axis=0)))

    def _build_templates(self, clones: Sequence[Group[Profile]]) -> Floats:
        profiles = (denoise_profile(clone.summary, segment_profile(clone.summary, self.arms)) for clone in clones)
        return np.array([self.convert_to_deviations(profile) for profile in profiles])

    def _measure_rows(self, rows: Rows, templates: Floats) -> Doses:
        copy_number = self.context.copy_number
        weights = copy_number.weights[copy_number.group[rows]]
        return measure_doses(copy_number.get_deviations(rows), weights, templates, self.noise_inflation)

    def _find_representative(self, clone: Group[Profile], clones: Sequence[Group[Profile]]) -> Group[Profile]:
        """The largest clone with the same copy number. Templates that differ by noise would outweigh other sources."""
        threshold = self.context.thresholds.flat_log_bayes_factor
        for other in sorted(clones, key=lambda other: -other.members.sum()):
            if other is clone or all(
                self.compute_residual_log_bayes_factor(first, [second]) < threshold
                for first, second in ((clone, other), (other, clone))
            ):
                break
        return other

    def fit_cell_model(self, clones: Sequence[Group[Profile]]) -> CellModel:
        """Each template is scaled so that the median cell of its clone has dose 1."""
        clones = [self._find_representative(clone, clones) for clone in clones]
        templates = self._build_templates(clones)
        subset_doses = measure_doses(self.deviations, self.weights, templates, self.noise_inflation)
        medians = [np.median(subset_doses.dose[clone.members, index]) for index, clone in enumerate(clones)]
        amplitude = np.array([max(median, MIN_AMPLITUDE) for median in medians])
        scaled_templates = templates * amplitude[:, None]
        sizes = np.array([clone.members.sum() for clone in clones])
        fractions = sizes / sizes.sum()
        # The dose of a clone that only another source detects is a slope on noise.
        threshold = self.context.thresholds.flat_log_bayes_factor
        is_flat = np.array([clone.log_bayes_factor <= threshold for clone in clones])

        def score_doses(doses: Doses) -> Floats:
            log_likelihoods = compute_log_likelihoods(doses, fractions)
            log_likelihoods[:, 1:][:, is_flat] = log_likelihoods[:, :1]
            return log_likelihoods

        def score_cells(rows: Rows) -> CellScores:
            doses = self._measure_rows(rows, scaled_templates)
            return CellScores(score_doses(doses), np.where(is_flat, np.nan, doses.dose))

        return CellModel(score_cells, score_doses(subset_doses.divide_by(amplitude)))

    def estimate_doses(self, clones: Sequence[Group[Profile]]) -> Doses:
        return self._measure_rows(slice(None), self._build_templates(clones))

    def estimate_malignancy(self, clones: Sequence[Group[Profile]]) -> Floats:
        return estimate_clone_malignancy(self.context, self.arms, clones)

    def find_abstention(self) -> Abstention | None:
        context = self.context
        return find_copy_number_abstention(
            context.copy_number.record,
            select_tumor_lineage_cells(context.sample.cells["lineage"], context.tumor_lineage),
            context.units,
            context.thresholds.min_gene_count,
        )
