"""The summed expression of any group of the subset's cells, and its fit to the diploid baseline."""

from functools import cached_property, lru_cache

import numpy as np

from sctumor.algorithms.blocks import scale_rows
from sctumor.algorithms.calling.subset import Subset
from sctumor.algorithms.cna.ambient import subtract_ambient
from sctumor.algorithms.cna.baseline import Fit
from sctumor.algorithms.cna.focal import FocalScanner
from sctumor.algorithms.cna.inference import build_sample_baseline
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats

CACHED_FIT_COUNT = 128  # of about 0.3 MB each


class SubsetExpression:
    def __init__(self, sample: Sample, copy_number: CopyNumber, subset: Subset, max_reference_overlap: float) -> None:
        self.copy_number, self.max_reference_overlap = copy_number, max_reference_overlap
        self.baseline = build_sample_baseline(sample, copy_number.bias)
        self.molecules = scale_rows(subset.counts[:, self.baseline.axis.columns], sample.to_molecules[subset.rows])
        self.totals = (sample.totals * sample.to_molecules)[subset.rows]
        self.groups = copy_number.group[subset.rows]
        self.normal_groups = np.unique(self.groups[copy_number.cells["reference"].to_numpy()[subset.rows]])
        self._fit_mask = lru_cache(CACHED_FIT_COUNT)(self._fit_uncached)

    @cached_property
    def focal_scanner(self) -> FocalScanner:
        return FocalScanner(self.baseline.axis)

    def sum_molecules(self, members: Bools) -> Floats:
        """On the axis's genes, without ambient RNA."""
        sums = self.molecules[np.flatnonzero(members)].sum(axis=0)
        return subtract_ambient(sums, self.totals[members].sum(), self.copy_number.ambient)

    def select_references(self, members: Bools) -> Floats:
        """The references that share few cells with `members`, so that no group is its own baseline."""
        group_count = len(self.copy_number.weights)
        group_sizes = np.bincount(self.groups, minlength=group_count)
        overlap = np.bincount(self.groups[members], minlength=group_count) / np.maximum(group_sizes, 1)
        origin = self.copy_number.reference_group
        return self.copy_number.references[(origin < 0) | (overlap[origin] <= self.max_reference_overlap)]

    def _fit_uncached(self, mask: bytes) -> Fit:
        members = np.frombuffer(mask, bool)
        return self.baseline.fit(self.sum_molecules(members), self.select_references(members))

    def fit_members(self, members: Bools) -> Fit:
        return self._fit_mask(members.tobytes())
