"""The clones that a patient's samples share."""

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.clones.events import call_arm_levels
from sctumor.algorithms.clones.tree import build_tree
from sctumor.schema.types import Ints

# Samples differ in their normal cells, ambient RNA and batch. That scales all changes, and shifts single arms.
BETWEEN_SAMPLE_SD = 0.05
MAX_SCALE = 1.6
MIN_RELATED_CORRELATION = 0.6


def _align_samples(arms: pd.DataFrame) -> pd.DataFrame:
    """Each sample's ratios on the scale and zero of the first sample, where they have related clones."""
    ratios = arms.pivot(index=["sample", "clone"], columns="arm", values="log2_ratio").dropna(axis=1)
    first, *others = arms["sample"].unique()
    aligned = arms.copy()
    for sample in others:
        own, target = ratios.loc[sample].to_numpy(), ratios.loc[first].to_numpy()
        correlations = np.corrcoef(own, target)[: len(own), len(own) :]
        if correlations.max() >= MIN_RELATED_CORRELATION:
            own_index, target_index = np.unravel_index(correlations.argmax(), correlations.shape)
            x, y = own[own_index], target[target_index]
            scales = np.geomspace(1 / MAX_SCALE, MAX_SCALE, 41)[:, None]
            offsets = np.median(y - scales * x, axis=1, keepdims=True)
            best = (np.abs(y - scales * x - offsets) / np.sqrt(scales)).sum(axis=1).argmin()
            rows = arms["sample"] == sample
            aligned.loc[rows, "log2_ratio"] = arms["log2_ratio"][rows] * scales[best, 0] + offsets[best, 0]
    return aligned.assign(standard_error=np.hypot(arms["standard_error"], BETWEEN_SAMPLE_SD))


def _assign_identities(levels: pd.DataFrame, samples: pd.Series) -> Ints:
    """Clones with equal levels share an identity, unless their sample distinguishes them by something else."""
    profiles = np.unique(levels.to_numpy(), axis=0, return_inverse=True)[1]
    ranks = samples.groupby([samples.to_numpy(), profiles]).cumcount().to_numpy()
    return pd.factorize(profiles * len(profiles) + ranks)[0]


def match_patient_clones(clones: pd.DataFrame, arms: pd.DataFrame) -> tuple[list[str], str]:
    """Each clone's identity, P1, P2, ... in descending order of cells, and the identities' tree in Newick.

    `clones` has sample, clone and cells, in descending order of cells. `arms` has their rows of arms.tsv, in
    that order, with sample.
    """
    levels = call_arm_levels(_align_samples(arms).assign(clone=arms["sample"] + "/" + arms["clone"]), Thresholds())
    identities = _assign_identities(levels, clones["sample"])
    ranks = np.argsort(np.argsort(-np.bincount(identities, clones["cells"]), kind="stable"))[identities]
    names = [f"P{rank + 1}" for rank in ranks]
    first_rows = np.unique(ranks, return_index=True)[1]
    return names, build_tree(levels.set_axis(names).iloc[first_rows]).format_newick()
