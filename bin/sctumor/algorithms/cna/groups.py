"""The groups of cells that copy number is first measured in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import sum_by_group
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats, Ints

HELD_OUT_SHARE = 0.2
MIN_NAMED_CELLS = 10  # fewer named cells of a cluster are too few for a group of their own
MIN_REFERENCE_CELLS = 8
MAX_DOUBLET_SHARE = 0.5


@dataclass(frozen=True)
class Groups:
    """Expression clusters, with the cells that the user named normal split off, as sums on the gene axis."""

    cell_group: Ints
    held_out: Bools  # cells left out of `training_sums`, to measure false positives on
    all_sums: Floats
    training_sums: Floats
    all_totals: Floats  # molecules of all genes
    training_totals: Floats
    table: pd.DataFrame  # n_cells, lineage, named, doublet_share
    mixtures: bool  # a slide's spots

    @property
    def usable(self) -> Bools:
        """Those that are large and pure enough to serve as a reference."""
        table = self.table
        return ((table["n_cells"] >= MIN_REFERENCE_CELLS) & (table["doublet_share"] < MAX_DOUBLET_SHARE)).to_numpy()


def group_cells(sample: Sample, columns: Ints, seed: int) -> Groups:
    cells = sample.cells
    named = cells["named_normal"].to_numpy()
    named_in_cluster = np.bincount(sample.clusters, named)[sample.clusters]
    others_in_cluster = np.bincount(sample.clusters, ~named)[sample.clusters]
    is_split = named & (named_in_cluster >= MIN_NAMED_CELLS) & (others_in_cluster >= MIN_NAMED_CELLS)
    cell_group = np.unique(2 * sample.clusters + is_split, return_inverse=True)[1]
    group_count = cell_group.max() + 1
    held_out = np.random.default_rng(seed).random(len(cells)) < HELD_OUT_SHARE
    is_excluded = held_out | cells["doublet"].to_numpy()
    part = cell_group + group_count * is_excluded
    sums = sum_by_group(sample.counts, part, 2 * group_count, sample.to_molecules)[:, columns]
    totals = np.bincount(part, sample.totals * sample.to_molecules, 2 * group_count)
    table = cells.groupby(cell_group).agg(
        n_cells=("doublet", "size"),
        lineage=("lineage", "first"),
        named=("named_normal", "mean"),
        doublet_share=("doublet", "mean"),
    )
    return Groups(
        cell_group,
        held_out,
        sums[:group_count] + sums[group_count:],
        sums[:group_count],
        totals[:group_count] + totals[group_count:],
        totals[:group_count],
        table.assign(named=table["named"] > 0.5),
        sample.is_slide,
    )
