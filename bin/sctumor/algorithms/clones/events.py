"""Clones as levels in regions, from which their tree is built: arms, allelic losses and focal loci."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.segments import equalize_levels
from sctumor.algorithms.calling.thresholds import Thresholds

PRESENT_LEVEL = 0.5  # of an event that is present or absent: about one copy of an arm
MAX_LOCUS_GAP = 500_000
SELECTED_ROLES = {"amplification": ("oncogene", "both"), "deep_loss": ("tumor_suppressor", "both")}

# Each function returns clones x regions, with 0 for diploid. A column's label is a pair of event names: for a rise of
# the level, and for a fall.


def _pivot_arms(arms: pd.DataFrame, column: str) -> pd.DataFrame:
    return arms.pivot(index="clone", columns="arm", values=column).loc[arms["clone"].unique(), arms["arm"].unique()]


def _convert_presence(is_present: pd.DataFrame) -> pd.DataFrame:
    return PRESENT_LEVEL * is_present.set_axis([(name, f"{name}_absent") for name in is_present], axis=1).astype(float)


def call_arm_levels(arms: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """From rows of arms.tsv, for the arms that all have. Clones that do not differ significantly get one level."""
    means = _pivot_arms(arms, "log2_ratio").dropna(axis=1)
    variances = _pivot_arms(arms, "standard_error")[means.columns].to_numpy() ** 2
    levels = equalize_levels(means.to_numpy(), variances)
    # The clones share their genes' errors, so together they are only as precise as the best.
    best_variances = np.where(levels[:, None] == levels, variances, np.inf).min(axis=1)
    levels *= thresholds.find_changed_levels(levels, best_variances)
    return pd.DataFrame(levels, means.index, [(f"{arm}_gain", f"{arm}_loss") for arm in means])


def call_allelic_levels(arms: pd.DataFrame) -> pd.DataFrame:
    """Copy-neutral LOH. A clone with too few molecules to show it has it if its major allele is as frequent."""
    has_loh, fractions = _pivot_arms(arms, "copy_neutral_loh"), _pivot_arms(arms, "major_allele_fraction")
    is_imbalanced = ~(fractions < (fractions[has_loh].min() + 0.5) / 2) & (_pivot_arms(arms, "change") == "neutral")
    return _convert_presence((has_loh | is_imbalanced).loc[:, has_loh.any()].add_suffix("_loh"))


def _name_locus(locus: pd.DataFrame, genes: pd.DataFrame) -> str:
    """After its first driver gene of the role that the event would select, or else after its position."""
    chromosome, start, state = locus["chromosome"].iloc[0], locus["start"].min(), locus["state"].iloc[0]
    inside = genes[(genes["chromosome"] == chromosome) & genes["start"].between(start, locus["end"].max())]
    drivers = inside.index[inside["driver_role"].isin(SELECTED_ROLES[state])]
    return f"{drivers[0]}_{state}" if len(drivers) else f"{chromosome}_{start / 1e6:.1f}Mb_{state}"


def call_focal_levels(segments: pd.DataFrame, clone_names: Sequence[str], genes: pd.DataFrame) -> pd.DataFrame:
    """From rows of segments.tsv. Events of one kind that overlap or nearly adjoin are one locus."""
    focal = segments[segments["focal"]].sort_values(["state", "chromosome", "start"])
    previous_end = focal.groupby(["state", "chromosome"])["end"].transform(lambda ends: ends.cummax().shift())
    loci = focal.groupby((~(focal["start"] <= previous_end + MAX_LOCUS_GAP)).cumsum())
    presence = {_name_locus(locus, genes): np.isin(clone_names, locus["clone"]) for _, locus in loci}
    return _convert_presence(pd.DataFrame(presence, pd.Index(clone_names)))
