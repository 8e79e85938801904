"""Discovering a sample's evidence sources, and adding their results."""

import importlib
import inspect
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np

from sctumor.algorithms.calling import evidence as source_package
from sctumor.algorithms.calling.doses import Doses
from sctumor.algorithms.calling.evidence.allele import AlleleSource
from sctumor.algorithms.calling.evidence.base import (
    Abstention,
    CellModel,
    CellScores,
    EvidenceContext,
    EvidenceSource,
    Group,
    Rows,
)
from sctumor.algorithms.calling.evidence.copy_number import CopyNumberSource
from sctumor.algorithms.cna.arms import Profile
from sctumor.schema.types import Bools, Floats, Ints


def discover_source_classes() -> list[type[EvidenceSource[Any]]]:
    """In the order of their modules' names."""
    classes: list[type[EvidenceSource[Any]]] = []
    for name in sorted(module.name for module in pkgutil.iter_modules(source_package.__path__)):
        module = importlib.import_module(f"{source_package.__name__}.{name}")
        defined = [cls for _, cls in inspect.getmembers(module, inspect.isclass) if cls.__module__ == module.__name__]
        classes += [cls for cls in defined if issubclass(cls, EvidenceSource) and not inspect.isabstract(cls)]
    return classes


@dataclass(frozen=True)
class Population:
    """A group of the subset's cells, as every source has measured it."""

    members: Bools
    is_selected_by_cna: bool
    by_source: tuple[Group[Any], ...]  # in the order of CombinedEvidence.sources

    @property
    def log_bayes_factor(self) -> float:
        return sum(group.log_bayes_factor for group in self.by_source)

    @property
    def profile(self) -> Profile:
        """Its copy number."""
        profile: Profile = self.by_source[0].summary
        return profile


class CombinedEvidence:
    """The sources that are available for a sample, with its copy-number source first."""

    def __init__(self, context: EvidenceContext) -> None:
        self.context = context
        sources = [cls(context) for cls in discover_source_classes() if cls.is_available(context)]
        (self.copy_number_source,) = (source for source in sources if isinstance(source, CopyNumberSource))
        self.allele_source = next((source for source in sources if isinstance(source, AlleleSource)), None)
        self.sources = sorted(sources, key=lambda source: source is not self.copy_number_source)

    def _split_by_source(self, clones: Sequence[Population]) -> list[tuple[EvidenceSource[Any], list[Group[Any]]]]:
        return [(source, [clone.by_source[index] for clone in clones]) for index, source in enumerate(self.sources)]

    def _find_supporting_sources(self, clones: Sequence[Population]) -> Bools:
        """Sources x clones: those that find the clone at least suspect or, if none does, the strongest."""
        factors = np.array([[group.log_bayes_factor for group in clone.by_source] for clone in clones]).T
        return np.asarray(factors >= np.minimum(factors.max(axis=0), self.context.thresholds.suspect_log_bayes_factor))

    def measure_population(self, members: Bools, *, is_selected_by_cna: bool) -> Population:
        groups = []
        for source in self.sources:
            summary = source.summarize_group(members, is_selected_by_cna)
            groups.append(Group(members, summary, source.compute_log_bayes_factor(summary)))
        return Population(members, is_selected_by_cna, tuple(groups))

    def propose_populations(self) -> list[Population]:
        """The sources' own groups. Like the embedding's, they are no expression clusters, and get that wider null."""
        populations = []
        for index, source in enumerate(self.sources):
            for group in source.propose_groups():
                population = self.measure_population(group.members, is_selected_by_cna=True)
                by_source = (*population.by_source[:index], group, *population.by_source[index + 1 :])
                populations.append(replace(population, by_source=by_source))
        return populations

    def compute_residual_log_bayes_factor(self, population: Population, clones: Sequence[Population]) -> float:
        return sum(
            source.compute_residual_log_bayes_factor(group, clone_groups)
            for group, (source, clone_groups) in zip(population.by_source, self._split_by_source(clones), strict=True)
        )

    def fit_cell_model(self, clones: Sequence[Population]) -> CellModel:
        """Its log likelihoods are the sources' sum, and its doses are those of copy number."""
        models = [source.fit_cell_model(groups) for source, groups in self._split_by_source(clones)]

        def score_cells(rows: Rows) -> CellScores:
            scores = [model.score_cells(rows) for model in models]
            return CellScores(reduce(np.add, (score.log_likelihoods for score in scores)), scores[0].doses)

        subset = self.context.subset
        return CellModel(score_cells, reduce(np.add, (model.get_subset_log_likelihoods(subset) for model in models)))

    def estimate_doses(self, clones: Sequence[Population]) -> Doses:
        estimates = (source.estimate_doses(groups) for source, groups in self._split_by_source(clones))
        return reduce(Doses.combine_with, estimates)

    def estimate_malignancy(self, clones: Sequence[Population]) -> Floats:
        """For each clone, the highest estimate among the sources that support it."""
        estimates = np.array([source.estimate_malignancy(groups) for source, groups in self._split_by_source(clones)])
        estimates = np.where(np.isnan(estimates), estimates[0], estimates)
        return (estimates * self._find_supporting_sources(clones)).max(axis=0)

    def describe_signals(self, clones: Sequence[Population]) -> str:
        """The `signal_name` of each source that supports a clone."""
        if not clones:
            return self.copy_number_source.signal_name
        indices = np.flatnonzero(self._find_supporting_sources(clones).any(axis=1))
        return " or ".join(dict.fromkeys(self.sources[index].signal_name for index in indices))

    def _join_names(self, is_included: Bools) -> list[str]:
        """For each column of a sources x items mask, the text of the evidence column."""
        names = [source.name or type(source).__module__.rpartition(".")[2] for source in self.sources]
        return [";".join(dict.fromkeys(compress(names, column))) for column in is_included.T]

    def name_supporting_sources(self, populations: Sequence[Population]) -> list[str]:
        return self._join_names(self._find_supporting_sources(populations)) if populations else []

    def name_deciding_sources(self) -> Ints:
        """For each cell, the sources that could have shown a clone: copy number, and others that do not abstain."""
        has_power = np.ones((len(self.sources), len(self.context.sample.cells)), bool)
        for index, source in enumerate(self.sources[1:], 1):
            abstention = source.find_abstention()
            has_power[index] = abstention is None or ~abstention.cells
        _, first, inverse = np.unique(2 ** np.arange(len(has_power)) @ has_power, True, True)
        return np.array(self._join_names(has_power[:, first]), object)[inverse]

    def find_abstention(self) -> Abstention | None:
        """The cells on which every source abstains, with the first source's reason."""
        abstentions = [abstention for source in self.sources if (abstention := source.find_abstention())]
        if len(abstentions) < len(self.sources):
            return None
        cells = np.all([abstention.cells for abstention in abstentions], axis=0)
        return replace(abstentions[0], cells=cells) if cells.any() else None
