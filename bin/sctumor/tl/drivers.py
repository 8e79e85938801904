"""The copy number of known driver genes, by sample and clone."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from anndata import AnnData

from sctumor.io.design import read_sheet_argument
from sctumor.io.tables import read_result_table
from sctumor.schema import keys
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import get_state
from sctumor.schema.types import FilePath
from sctumor.tl.integration import find_slide_reason, name_cohort_samples
from sctumor.tl.sample_sources import NamedSources, SampleSource, iterate_usable_samples

COLUMNS = [
    keys.SAMPLE, keys.PATIENT, keys.CONDITION, keys.CLONE, "cells", "clone_fraction", "gene", "human_symbol",
    "chromosome", "driver_role", "log2_ratio", "state", "matches_role",
]  # fmt: skip
# A gain of a tumor suppressor, or a loss of an oncogene, is a passenger of its arm.
PASSENGER_STATES = {"oncogene": ("loss", "deep_loss"), "tumor_suppressor": ("gain", "amplification")}

logger = logging.getLogger(__name__)


def _read_gene_table(source: AnnData | Path) -> pd.DataFrame | None:
    if isinstance(source, Path):
        return read_result_table(path) if (path := source / f"{keys.GENES}.tsv").exists() else None
    return get_state(source).get(keys.GENES)


def _select_drivers(genes: pd.DataFrame, results: SampleResults) -> pd.DataFrame:
    table = genes[genes["driver_role"].notna() & (genes["driver_role"] != "")]
    table = table.astype(dict.fromkeys([keys.CLONE, "gene", "chromosome", "driver_role", "state"], str))
    sizes = pd.Series({clone.name: clone.cells for clone in results.summary.clones})
    is_passenger = table["state"] == "neutral"
    for role, states in PASSENGER_STATES.items():
        is_passenger |= (table["driver_role"] == role) & table["state"].isin(states)
    return table.assign(
        cells=table[keys.CLONE].map(sizes),
        clone_fraction=table[keys.CLONE].map(sizes / sizes.sum()).round(3),
        human_symbol=table["gene"].map(results.genes["human_symbol"].astype(str)),
        matches_role=~is_passenger,
    )


def build_driver_table(sources: NamedSources, left_out: dict[str, str]) -> pd.DataFrame:
    """A sample without clones has no rows. A tumor without gene-level copy number is added to `left_out`."""
    parts, sources_by_name = [], dict(sources)
    for name, results in iterate_usable_samples(sources, left_out, find_slide_reason):
        if not results.summary.clones:
            continue
        if (genes := _read_gene_table(sources_by_name[name])) is None:
            left_out[name] = "Its results are of an earlier release, without genes.tsv. Run it again."
            logger.warning("The sample %s has no drivers. %s", name, left_out[name])
        else:
            parts.append(_select_drivers(genes, results).assign(sample=name).reindex(columns=COLUMNS))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)


def add_design_columns(table: pd.DataFrame, design: pd.DataFrame) -> pd.DataFrame:
    """`design` has patient and condition by sample."""
    return table.assign(**{name: table[keys.SAMPLE].map(design[name]) for name in (keys.PATIENT, keys.CONDITION)})


def tabulate_drivers(
    samples: SampleSource | Sequence[SampleSource] | Mapping[str, SampleSource],
    *,
    sheet: pd.DataFrame | FilePath | None = None,
) -> pd.DataFrame:
    """List the copy number of every known driver gene in each clone of the single-cell samples.

    Parameters
    ----------
    samples
        As for `integrate_samples`. One sample will do.
    sheet
        As for `integrate_samples`.

    Returns
    -------
    The table `cohort/drivers.tsv`, which `pl.plot_oncoprint` draws.
    """
    table = build_driver_table(name_cohort_samples(samples), {})
    return add_design_columns(table, read_sheet_argument(sheet, list(table[keys.SAMPLE].unique())))
