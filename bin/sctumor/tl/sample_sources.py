"""The samples of an analysis of several: called AnnData objects or result directories."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path

import pandas as pd
from anndata import AnnData

from sctumor.io.results import list_sample_directories, open_results, read_sample_failure, read_summary
from sctumor.pp.in_place import open_called_sample, select_results
from sctumor.schema.arguments import check_path
from sctumor.schema.errors import InputError
from sctumor.schema.sample import SampleResults
from sctumor.schema.types import FilePath

DUPLICATE_NAME_HINT = "List each sample once, or rerun `sctumor run` with a distinct --sample for each."

type SampleSource = AnnData | FilePath
type NamedSources = list[tuple[str, AnnData | Path]]

logger = logging.getLogger(__name__)


def check_unique_names(names: Iterable[str], hint: str) -> None:
    index = pd.Index(list(names))
    if index.has_duplicates:
        raise InputError(f"More than one sample is named '{index[index.duplicated()][0]}'. {hint}")


def _get_sample_name(source: AnnData | Path, parameter: str) -> str:
    if isinstance(source, Path):
        return (read_sample_failure(source) or read_summary(source)).sample
    return select_results(source, parameter).summary.sample


def name_samples(samples: SampleSource | Sequence[SampleSource] | Mapping[str, SampleSource]) -> NamedSources:
    """Each sample's name, and its called AnnData or its result directory."""
    entries: list[tuple[str, str | None, SampleSource]]
    if isinstance(samples, AnnData | str | PathLike):
        entries = [("samples", None, samples)]
    elif isinstance(samples, Mapping):
        entries = [(f"samples[{name!r}]", str(name), source) for name, source in samples.items()]
    elif isinstance(samples, Sequence):
        entries = [(f"samples[{index}]", None, source) for index, source in enumerate(samples)]
    else:
        raise InputError(
            f"samples is a {type(samples).__name__}; it must be an AnnData or a result directory, or a sequence or "
            "mapping of them."
        )
    named: NamedSources = []
    for parameter, name, source in entries:
        members = (
            list_sample_directories(check_path(parameter, source)) if isinstance(source, str | PathLike) else [source]
        )
        if name is not None and len(members) > 1:
            raise InputError(f"{parameter} has {len(members)} samples; a value of the mapping must be one sample.")
        for member in members:
            recorded_name = _get_sample_name(member, parameter)  # it also checks that the sample is called
            named.append((name or recorded_name, member))
    return named


def open_sample_source(source: AnnData | Path) -> AbstractContextManager[SampleResults]:
    return open_results(source) if isinstance(source, Path) else open_called_sample(source)


def iterate_usable_samples(
    sources: NamedSources, left_out: dict[str, str], find_exclusion_reason: Callable[[SampleResults], str | None]
) -> Iterator[tuple[str, SampleResults]]:
    """Each sample without an exclusion reason, open until the next. The others are added to `left_out`."""
    for name, source in sources:
        if isinstance(source, Path) and (failure := read_sample_failure(source)):
            left_out[name] = f"It failed. {failure.why}"
        else:
            with open_sample_source(source) as results:
                if (reason := find_exclusion_reason(results)) is None:
                    yield name, results
                    continue
            left_out[name] = reason
        logger.warning("The sample %s is left out. %s", name, left_out[name])
