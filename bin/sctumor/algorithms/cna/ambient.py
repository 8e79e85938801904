"""Ambient tumor RNA: the part of every cell's molecules that came from lysed tumor cells.

It is measured twice in groups that are not tumor: as their dose of the tumor's copy-number profile, and as their
content of the tumor's most specific genes. Either can be too high, the first in a clone with fewer changes and the
second in a related cell type, so the lower one counts.
"""

from dataclasses import dataclass, replace

import numpy as np

from sctumor.algorithms.cna.arms import ANEUPLOID, Profile
from sctumor.algorithms.cna.baseline import Baseline
from sctumor.algorithms.cna.groups import Groups
from sctumor.algorithms.near_diploid.lineages import NONTUMOR_LINEAGES
from sctumor.schema.types import Bools, Floats

MIN_FRACTION = 0.1  # less is reported but not removed: a group with that dose tests diploid
MAX_HOST_DOSE = 0.65
MIN_HOST_GROUPS = 3  # if none has a lineage that the tumor cannot have
HOST_LINEAGES = (*NONTUMOR_LINEAGES, "oligodendrocyte")
ABUNDANT_GENES, SPECIFIC_QUANTILE = 1000, 0.05


@dataclass(frozen=True)
class Ambient:
    fraction: float  # of a cell's molecules
    profile: Floats  # for each gene of the axis, its fraction of the ambient molecules of all genes

    @property
    def removed_profile(self) -> Floats:
        """For each gene of the axis, the molecules to subtract for each molecule of a cell."""
        return self.profile * (self.fraction if self.fraction >= MIN_FRACTION else 0)


def subtract_ambient(sums: Floats, totals: Floats | float, removed_profile: Floats) -> Floats:
    """`sums` on the axis's genes, without the ambient molecules among their `totals` of all genes."""
    own: Floats = sums - np.multiply.outer(totals, removed_profile)
    return own.clip(min=0)


def remove_ambient(groups: Groups, ambient: Ambient) -> Groups:
    return replace(
        groups,
        all_sums=subtract_ambient(groups.all_sums, groups.all_totals, ambient.removed_profile),
        training_sums=subtract_ambient(groups.training_sums, groups.training_totals, ambient.removed_profile),
    )


def add_ambient(expected: Floats, own_profiles: Floats, removed_profile: Floats) -> tuple[Floats, Floats]:
    """Each group's diploid gene fractions with the ambient RNA that its cells have, and the part that is their own.

    `own_profiles`: groups x genes, on the scale of `removed_profile`. Genes with no `expected` value are not used.
    """
    is_fitted = expected > 0
    own_totals = (own_profiles * is_fitted).sum(axis=1, keepdims=True) + 1e-9
    combined = expected * own_totals + removed_profile * is_fitted
    totals = combined.sum(axis=1, keepdims=True)
    return combined / totals, (own_totals / totals)[:, 0]


def find_tumor_groups(baseline: Baseline, groups: Groups, profiles: list[Profile], *, strongest: bool) -> Bools:
    """The aneuploid groups. `strongest` leaves out those with under 70% of the largest changes, as contaminated."""
    arms = baseline.arms
    is_aneuploid = np.array([arms.compute_log_bayes_factor(profile) >= ANEUPLOID for profile in profiles])
    if not (strongest and is_aneuploid.any()):
        return is_aneuploid
    amplitude = np.array([arms.compute_amplitude(profile) for profile in profiles]) * is_aneuploid
    weights = groups.all_sums.sum(axis=1) * is_aneuploid
    return is_aneuploid & (amplitude >= 0.7**2 * np.quantile(amplitude, 0.9, weights=weights, method="inverted_cdf"))


def estimate_ambient(baseline: Baseline, groups: Groups, profiles: list[Profile], is_tumor: Bools) -> Ambient | None:
    """`profiles`: the groups' against the panel. None if the sample lacks a tumor, or other cells to measure it in."""
    if groups.mixtures or not is_tumor.any():
        return None
    tumor_sums, table = groups.all_sums[is_tumor].sum(axis=0), groups.table
    tumor_profile = baseline.fit(tumor_sums, np.zeros((0, len(tumor_sums)), np.float32)).profile
    doses = np.array([baseline.arms.compute_doses(profile, [tumor_profile])[0] for profile in profiles])
    hosts = groups.usable & ~is_tumor & (doses < MAX_HOST_DOSE)
    tumor_lineage = table[is_tumor].groupby("lineage", observed=True)["n_cells"].sum().idxmax()
    is_certain = (
        table["lineage"].isin(HOST_LINEAGES) & (table["lineage"] != tumor_lineage) | table["named"]
    ).to_numpy()
    if (hosts & is_certain).any():
        hosts &= is_certain
    elif hosts.sum() < MIN_HOST_GROUPS:
        return None
    profile = tumor_sums / groups.all_totals[is_tumor].sum()
    abundant = np.argsort(-profile, kind="stable")[: min(ABUNDANT_GENES, np.count_nonzero(profile))]
    host_profile = groups.all_sums[hosts][:, abundant].sum(axis=0) / groups.all_totals[hosts].sum()
    content = float(np.quantile(host_profile / profile[abundant], SPECIFIC_QUANTILE))
    return Ambient(max(min(content, float(np.median(doses[hosts]))), 0.0), profile.astype(np.float32))
