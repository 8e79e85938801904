"""Cells whose flat copy number does not show that they are normal, since the sample suggests a near-diploid tumor.

They are `uncertain`, and are left out of the baseline. None of this is evidence of clonality.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from sctumor.algorithms.near_diploid.lineages import BLOOD_LINEAGES, select_tumor_lineage_cells
from sctumor.algorithms.near_diploid.restriction import select_polyclonal_cells
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools

# The largest fraction of a healthy cluster's cells that resemble tumor cells. Marrow progenitors reach a half.
HEALTHY_EPITHELIAL_FRACTION, HEALTHY_BLOOD_FRACTION = 0.5, 0.65
RESEMBLANCE_P_VALUE = 0.01
MIN_RESEMBLING_FRACTION = 0.75  # in a large cluster any excess is significant
MIN_BLAST_FRACTION = 0.2  # of the blood cells, as in the definition of acute leukemia
MIN_LINEAGE_FRACTION = 0.1  # of the clonal cells. Fewer of them in a lineage may be doublets


@dataclass(frozen=True)
class Ambiguity:
    """A mask over the cells for each cause. None includes a clonal, polyclonal or named normal cell."""

    tumor_lineage: Bools  # of the lineage that the user named, which has no clone
    blood_subclone: Bools  # of a blood lineage with a clone, which may be a subclone of a near-diploid tumor
    resemblance: Bools  # their expression is that of a tumor, or of the leukemia that they may descend from
    merged: Bools  # of a lineage that has a tumor in one patient of a merged object, and so may have in another

    @classmethod
    def create_empty(cls, cell_count: int) -> Self:
        return cls(*np.zeros((4, cell_count), bool))

    @property
    def cells(self) -> Bools:
        return self.tumor_lineage | self.blood_subclone | self.resemblance | self.merged


def _select_main_lineage_cells(lineage: pd.Series, members: Bools) -> tuple[str, Bools]:
    name = str(lineage[members].mode()[0])
    return name, select_tumor_lineage_cells(lineage, name)


def select_resembling_cells(sample: Sample, is_clonal: Bools) -> Bools:
    """The clusters without a clone in which more cells resemble tumor cells than in any healthy one.

    A leukemia's blasts mature into cells that look normal, so their whole lineage is included.
    """
    clusters, lineage = sample.clusters, sample.cells["lineage"]
    scored, positive = (
        np.bincount(clusters, mask) for mask in (np.isfinite(sample.resemblance), sample.resemblance > 0)
    )
    sizes = np.bincount(clusters)
    is_blood = (scored > 0) & (np.bincount(clusters, lineage == "epithelial") == 0)
    healthy_fraction = np.where(is_blood, HEALTHY_BLOOD_FRACTION, HEALTHY_EPITHELIAL_FRACTION)
    p_values = special.bdtrc(positive - 1, scored.astype(int), healthy_fraction)
    is_significant = (p_values <= RESEMBLANCE_P_VALUE) & (2 * np.bincount(clusters, is_clonal) < sizes)
    fractions = positive / scored.clip(min=1)
    is_significant &= fractions >= MIN_RESEMBLING_FRACTION
    cells: Bools = (is_significant & ~is_blood)[clusters]
    is_blast = is_significant & is_blood
    if is_blast.any() and np.average(fractions, weights=sizes * is_blood) >= MIN_BLAST_FRACTION:
        # Blasts are given any lineage or none, so the myeloid one is always included.
        cells |= select_tumor_lineage_cells(lineage, "myeloid") | (is_blood & (fractions > 0.5))[clusters]
        cells |= _select_main_lineage_cells(lineage, is_blast[clusters])[1]
    return cells


def find_ambiguity(sample: Sample, is_clonal: Bools, tumor_lineage: str | None, *, is_contaminated: bool) -> Ambiguity:
    """`is_contaminated`: by ambient tumor RNA, which makes any cell resemble a tumor."""
    lineage, no_cells = sample.cells["lineage"], np.zeros(len(is_clonal), bool)
    named_cells = blood_cells = merged_cells = no_cells
    tumor_lineages = []
    if tumor_lineage is not None:
        in_lineage = select_tumor_lineage_cells(lineage, tumor_lineage)
        # A spot's lineage says little of its tumor's.
        if is_clonal.any() and (sample.is_slide or in_lineage[is_clonal].mean() >= MIN_LINEAGE_FRACTION):
            tumor_lineages.append((tumor_lineage, in_lineage))
        else:
            named_cells = in_lineage
    if is_clonal.any() and not sample.is_slide:
        tumor_lineages.append(_select_main_lineage_cells(lineage, is_clonal))
    for name, in_lineage in tumor_lineages:
        if name in BLOOD_LINEAGES:
            blood_cells = blood_cells | in_lineage
    resembling_cells = no_cells if is_contaminated else select_resembling_cells(sample, is_clonal)
    if sample.record.merged_signs and (is_tumor := is_clonal | resembling_cells).any():
        merged_cells = _select_main_lineage_cells(lineage, is_tumor)[1] & ~resembling_cells
    is_undecided = ~(is_clonal | sample.cells["named_normal"].to_numpy() | select_polyclonal_cells(sample))
    return Ambiguity(*(cells & is_undecided for cells in (named_cells, blood_cells, resembling_cells, merged_cells)))
