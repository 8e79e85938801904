"""The interface of an evidence source. docs/contributing.md has a complete example."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.doses import Doses
from sctumor.algorithms.calling.subset import Subset
from sctumor.algorithms.calling.subset_expression import SubsetExpression
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats, Ints

type Rows = slice | Ints  # of the sample


class EvidenceContext:
    """What a source may read. Everywhere, `members` is a mask over the rows of `subset`."""

    def __init__(
        self,
        sample: Sample,
        copy_number: CopyNumber,
        subset: Subset,
        thresholds: Thresholds,
        tumor_lineage: str | None,
        units: str,
        is_mixture: bool,
    ) -> None:
        self.sample, self.copy_number, self.subset = sample, copy_number, subset
        self.thresholds, self.tumor_lineage = thresholds, tumor_lineage
        self.units, self.is_mixture = units, is_mixture  # the observation model's
        self.subset_groups: Ints = copy_number.group[subset.rows]
        self.group_count = len(copy_number.weights)
        self.expression = SubsetExpression(sample, copy_number, subset, thresholds.max_reference_overlap)
        self._subset_lineages = sample.cells["lineage"].to_numpy()[subset.rows]

    def find_lineage(self, members: Bools) -> str:
        """The most frequent lineage among `members`."""
        return str(pd.Series(self._subset_lineages[members]).mode()[0])

    def has_other_lineage(self, members: Bools, clone_members: Bools, lineages: tuple[str, ...]) -> bool:
        """Whether the lineage of `members` is in `lineages` and differs from that of `clone_members`."""
        lineage = self.find_lineage(members)
        return lineage in lineages and lineage != self.find_lineage(clone_members)

    def estimate_sample_fraction(self, members: Bools) -> float:
        """The fraction of the whole sample that `members` represent in the stratified subset."""
        sample_sizes, subset_sizes = np.bincount(self.copy_number.group), np.bincount(self.subset_groups)
        groups = self.subset_groups[members]
        return float((sample_sizes[groups] / subset_sizes[groups]).sum() / sample_sizes.sum())


@dataclass(frozen=True)
class Group[Summary]:
    """A group of the subset's cells, with one source's summary of it and that source's log10 Bayes factor."""

    members: Bools
    summary: Summary
    log_bayes_factor: float


@dataclass(frozen=True)
class Abstention:
    """A source's statement that it lacks the power to rule out a tumor in some cells."""

    cells: Bools  # of the sample
    reason: str  # for cells.tsv
    verdict: str
    why: str  # for summary.json


@dataclass(frozen=True)
class CellScores:
    # Cells x (normal, clone 1, clone 2, ...), in natural logs, up to a constant for each cell.
    log_likelihoods: Floats
    doses: Floats | None = None  # cells x clones, for the clone_dose column


@dataclass(frozen=True)
class CellModel:
    score_cells: Callable[[Rows], CellScores]  # called from several threads, with a block of rows each
    subset_log_likelihoods: Floats | None = None  # if fitting the model has computed them already

    def get_subset_log_likelihoods(self, subset: Subset) -> Floats:
        if self.subset_log_likelihoods is None:
            return self.score_cells(subset.rows).log_likelihoods
        return self.subset_log_likelihoods


class EvidenceSource[Summary](ABC):
    """One kind of data that distinguishes a clone from normal cells.

    The caller adds the log Bayes factors and the log likelihoods of all sources, so a source must use data that is
    independent of theirs. Its methods run in several threads, and must not modify it.
    """

    signal_name: ClassVar[str]  # a noun phrase that completes "carries a clone's ..."
    name: ClassVar[str] = ""  # in the evidence column. By default it is the name of the source's module

    def __init__(self, context: EvidenceContext) -> None:
        self.context = context

    @classmethod
    @abstractmethod
    def is_available(cls, context: EvidenceContext) -> bool:
        """Whether the sample has this source's data. If not, the source is not constructed."""

    @abstractmethod
    def summarize_group(self, members: Bools, is_selected_by_cna: bool) -> Summary:
        """The statistic that the other methods need. `is_selected_by_cna`: the group was formed from copy number."""

    @abstractmethod
    def compute_log_bayes_factor(self, summary: Summary) -> float:
        """log10 of the Bayes factor for a clone against normal cells.

        The alternative must include a clone without this signal. Otherwise its absence vetoes other sources' clones.
        """

    @abstractmethod
    def compute_residual_log_bayes_factor(self, group: Group[Summary], clones: Sequence[Group[Summary]]) -> float:
        """The same for the part of the group's signal that `clones`, which is not empty, leave unexplained."""

    @abstractmethod
    def fit_cell_model(self, clones: Sequence[Group[Summary]]) -> CellModel:
        """The model that scores single cells. `clones` may include some that only other sources detect."""

    def propose_groups(self) -> list[Group[Summary]]:
        """Groups that this source finds in its own data, to be tested beside the clusters. By default, none.

        The summary and the Bayes factor of each must allow for its selection, for example by using held-out data.
        """
        return []

    def list_merged_signs(self) -> list[str]:
        """Clauses that complete "This seems to be a merged object of several patients: ..."."""
        return []

    def find_abstention(self) -> Abstention | None:
        """The cells in which no signal does not imply no tumor, or None if there are none. By default, all cells."""
        all_cells = np.ones(len(self.context.sample.cells), bool)
        why = f"A tumor need not have {self.signal_name}."
        return Abstention(all_cells, f"no {self.signal_name}", "weak_signal", why)

    def estimate_malignancy(self, clones: Sequence[Group[Summary]]) -> Floats:
        """For each clone, the probability that its signal is a tumor's and not benign. NaN defers to copy number."""
        return np.ones(len(clones))

    def estimate_doses(self, clones: Sequence[Group[Summary]]) -> Doses:
        """For every row of the sample, the fraction of each clone's signal that it has. Mixtures are called from it.

        By default it is the log likelihood ratio, scaled to a mean of 0 outside the clones and 1 inside the clone.
        """
        log_likelihoods = self.fit_cell_model(clones).score_cells(slice(None)).log_likelihoods
        ratios = log_likelihoods[:, 1:] - log_likelihoods[:, :1]
        subset_ratios = ratios[self.context.subset.rows]
        is_outside = ~np.any([clone.members for clone in clones], axis=0)
        outside = subset_ratios[is_outside] if is_outside.any() else subset_ratios
        inside = [subset_ratios[clone.members, index] for index, clone in enumerate(clones)]
        contrast = np.maximum([values.mean() for values in inside] - outside.mean(axis=0), 1e-9)
        variance = (outside.var(axis=0) + [values.var() for values in inside]) / 2 + 1e-6
        return Doses(ratios - outside.mean(axis=0), np.broadcast_to(variance, ratios.shape)).divide_by(contrast)
