"""What an analysis of `sctumor integrate` receives and returns."""

from dataclasses import dataclass, field
from pathlib import Path

from sctumor.schema.cohort_data import Cohort
from sctumor.schema.options import Options
from sctumor.tl.sample_sources import NamedSources


@dataclass(frozen=True)
class CohortRun:
    cohort: Cohort  # its counts are on disk. What is added to its AnnData is written to cohort.h5ad
    sources: NamedSources  # the result directories of its samples, in its order
    directory: Path  # the staging directory of cohort/
    gene_sets: dict[str, list[str]]
    options: Options
    signaling_pairs: Path | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class AnalysisReport:
    html: str
    methods: str = ""  # a paragraph of the methods text
    problem: str = ""  # a sentence for the run's closing lines
