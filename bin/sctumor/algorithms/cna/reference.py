"""Which of a sample's cells are verified normal, and so may serve as its baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sctumor.algorithms.cna.arms import ANEUPLOID, FLAT, SUSPECT, Arms, Profile, compute_region_means
from sctumor.algorithms.cna.baseline import Baseline, Fit
from sctumor.algorithms.cna.groups import Groups
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.copy_number import ReferenceProfiles
from sctumor.schema.types import Bools, Floats, Ints

MAX_REFERENCE_DOSE = 0.35  # ambient tumor RNA gives normal cells up to about 0.25 of a clone's profile
# No one clone spans two of these. Fibroblasts are left out because tumor cells are often assigned that lineage.
DISTANT_LINEAGES = ({"t", "nk"}, {"myeloid"}, {"endothelial"}, {"epithelial"})
MIN_LINEAGE_SHARE = 0.02  # of the cells. A rarer one may be no more than a few doublets
# A lineage holds as much of another as it has of that one's least shared abundant genes.
ABUNDANT_GENES, MAX_FOREIGN_RNA = 200, 0.3


@dataclass(frozen=True)
class Reference:
    baseline: Baseline  # with any bias that normal cells share taken out
    fits: list[Fit]  # of the sample's groups, against it
    groups: Bools  # those that are flat
    external_residuals: Floats  # residuals of other samples' normal groups
    # verified: flat against the panel. named, borrowed, shared_bias: flat once the shift of the named cells, of the
    # external ones, or of the least shifted of several distant lineages is removed as bias. none: no normal cells.
    grounds: str

    @property
    def profiles(self) -> list[Profile]:
        return [fit.profile for fit in self.fits]


def fit_groups(baseline: Baseline, sums: Floats, references: Floats, own: Ints | None = None) -> list[Fit]:
    """Fit each group. `own` says which group each reference was made from: none is its own reference."""
    source = np.full(len(references), -1) if own is None else own
    return list(map_in_threads(lambda k: baseline.fit(sums[k], references[source != k]), range(len(sums))))


def fit_external_profiles(baseline: Baseline, external_profiles: Sequence[ReferenceProfiles]) -> list[Fit]:
    """Other samples' normal groups on this sample's genes. A gene that they lack has a residual of zero."""
    axis, fits = baseline.axis, []
    for profiles in external_profiles:
        column = profiles.symbols.get_indexer(axis.symbols)
        shared = column >= 0
        if shared.sum() < len(axis.bins):
            continue
        shared_baseline = Baseline(axis.select_genes(shared), baseline.bias)
        for fit in fit_groups(
            shared_baseline, profiles.molecules[:, column[shared]], stack_residuals([], shared.sum())
        ):
            residual = np.zeros(len(shared), np.float32)
            residual[shared] = fit.residual
            fits.append(replace(fit, residual=residual))
    return fits


def stack_residuals(fits: Sequence[Fit], gene_count: int) -> Floats:
    return np.array([fit.residual for fit in fits], np.float32).reshape(len(fits), gene_count)


def _find_flat_groups(arms: Arms, fits: list[Fit], usable: Bools, mixtures: bool) -> Bools:
    evidence = np.array([arms.compute_log_bayes_factor(fit.profile) for fit in fits])
    # Even the purest spots dilute a clone, and spots with part of it would hide it if they served as its reference.
    change_threshold = SUSPECT if mixtures else ANEUPLOID
    changed = [fit.profile for fit, estimate in zip(fits, evidence, strict=True) if estimate >= change_threshold]
    # A small part of a clone can test flat for lack of power, but its profile still correlates with the clone's.
    for threshold in (FLAT, SUSPECT):
        flat = usable & (evidence < threshold)
        flat[flat] = [
            arms.compute_doses(fits[k].profile, changed).max(initial=0) < MAX_REFERENCE_DOSE for k in flat.nonzero()[0]
        ]
        if flat.any():
            break
    return flat


def _remove_bias(baseline: Baseline, fit_normal_groups: Callable[[Baseline], list[Fit]]) -> Baseline:
    """A baseline on which the known normal groups are flat. Twice, since clipping hides part of a large shift."""
    arms = baseline.arms
    for _ in range(2):
        estimate = np.array(
            [
                compute_region_means(f.profile, arms.half_of_bin, 2 * len(arms.names))
                for f in fit_normal_groups(baseline)
            ]
        )
        shift, variance = np.median(estimate, axis=0)
        variance = variance.clip(max=1)  # a half arm with no fitted gene has no estimate
        total = baseline.bias[0] + (shift - np.median(shift))[arms.half_of_bin]
        baseline = Baseline(baseline.axis, np.array([total, variance[arms.half_of_bin] / 2]))
    return baseline


def _exclude_contaminated_lineages(lineages: list[Bools], sums: Floats) -> list[Bools]:
    """Without those that are mostly another's RNA. Doublets share a tumor's changes, and prove no bias by it."""
    fractions = [total / total.sum() for total in (sums[members].sum(axis=0) for members in lineages)]

    def compute_contained_fraction(own: Floats, other: Floats) -> float:
        abundant = np.argsort(-other)[:ABUNDANT_GENES]
        ratios: Floats = own[abundant] / other[abundant].clip(min=1e-12)
        return float(np.quantile(ratios, 0.1))

    return [
        members
        for members, own in zip(lineages, fractions, strict=True)
        if all(
            other is own
            or compute_contained_fraction(own, other) < max(MAX_FOREIGN_RNA, compute_contained_fraction(other, own))
            for other in fractions
        )
    ]


def choose_reference(
    baseline: Baseline, groups: Groups, external_profiles: Sequence[ReferenceProfiles] = ()
) -> tuple[Reference, list[Profile]]:
    """The reference, and the groups' profiles before any bias is removed."""
    arms, table, gene_count = baseline.arms, groups.table, len(baseline.axis.bin)
    usable = groups.usable

    def verify_groups(candidate: Baseline, grounds: str) -> tuple[Reference, list[Fit], list[Fit]]:
        external_fits = fit_external_profiles(candidate, external_profiles)
        residuals = stack_residuals(external_fits, gene_count)
        fits = fit_groups(candidate, groups.all_sums, residuals)
        is_flat = _find_flat_groups(arms, fits, usable, groups.mixtures)
        return Reference(candidate, fits, is_flat, residuals, grounds), fits, external_fits

    def fit_bias_corrected_reference(members: Bools, grounds: str) -> Reference:
        unbiased = _remove_bias(
            baseline, lambda b: fit_groups(b, groups.all_sums[members], stack_residuals([], gene_count))
        )
        return verify_groups(unbiased, grounds)[0]

    reference, fits, external_fits = verify_groups(baseline, "verified")
    if reference.groups.any():
        return reference, reference.profiles

    # Nothing is flat. Either all cells are tumor, or the platform or ambient RNA shifts them all alike.
    if (named := usable & table["named"].to_numpy()).any():
        return fit_bias_corrected_reference(named, "named"), reference.profiles
    shifted = [fit.profile for fit in external_fits if arms.compute_log_bayes_factor(fit.profile) >= SUSPECT]
    # A reference from another platform has a bias of its own, which these cells do not show.
    if (
        2 * len(shifted) > len(external_fits)
        and np.median([arms.compute_doses(f.profile, shifted) for f in fits]) > MAX_REFERENCE_DOSE
    ):
        corrected = _remove_bias(baseline, lambda candidate: fit_external_profiles(candidate, external_profiles))
        return verify_groups(corrected, "borrowed")[0], reference.profiles
    lineages = [usable & table["lineage"].isin(names).to_numpy() for names in DISTANT_LINEAGES]
    fractions = table["n_cells"] / table["n_cells"].sum()
    present = _exclude_contaminated_lineages(
        [members for members in lineages if fractions[members].sum() >= MIN_LINEAGE_SHARE], groups.all_sums
    )
    if len(present) >= 2 and not groups.mixtures:  # on a slide, one tumor does reach spots of every lineage
        amplitude = np.array([arms.compute_amplitude(fit.profile) for fit in fits])
        least_shifted = min(present, key=lambda members: np.median(amplitude[members]))
        return fit_bias_corrected_reference(least_shifted, "shared_bias"), reference.profiles
    return replace(reference, grounds="none"), reference.profiles
