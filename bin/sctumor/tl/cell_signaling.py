"""Ligand-receptor signaling between the cell types of a single-cell sample, or of a cohort."""

from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import scale_rows, take_rows
from sctumor.algorithms.cell_types.consensus import SampleSignaling, summarize_communication, summarize_preference
from sctumor.algorithms.cell_types.signaling import (
    MIN_TYPE_CELLS,
    GroupedCells,
    build_communication_table,
    build_preference_table,
)
from sctumor.algorithms.ligand_receptor import PairGenes
from sctumor.io.h5ad import make_storable
from sctumor.io.signaling_pairs import load_pairs
from sctumor.runtime.threads import map_in_threads, track_progress
from sctumor.schema import keys
from sctumor.schema.cell_types import EPITHELIAL, MALIGNANT, PARENT_TYPES, SUBTYPES, UNASSIGNED, list_ancestors
from sctumor.schema.cohort_data import Cohort
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import update_state
from sctumor.schema.types import Bools, Matrix
from sctumor.tl.cell_types import add_cell_types

MAX_TYPE_CELLS = 500  # in a sample; a random subset stands for a larger type
NO_SIGNAL_MESSAGE = f"No two cell types of {MIN_TYPE_CELLS} cells or more express the ligand and receptor of a pair."


def _match_pairs(path: Path | None, symbols: pd.Index, organism: str, options: Options) -> PairGenes:
    pairs = load_pairs(path, organism, options.signaling_kinds)
    if (genes := PairGenes(pairs, symbols, organism)).pairs.empty:
        raise InputError(f"None of the {len(pairs):,} pairs has all its genes among these {organism} gene symbols.")
    return genes


def _group_cells(
    counts: Matrix, cells: pd.DataFrame, genes: PairGenes, is_measured: Bools | bool, seed: int
) -> tuple[GroupedCells, GroupedCells]:
    """One sample's cells by type, and as malignant or normal epithelium. The index of `cells` is rows of `counts`."""
    cells = cells[(cells[keys.CALL] != "uncertain") & ~cells[keys.DOUBLET].to_numpy(bool)]
    shuffled = cells.iloc[np.random.default_rng(seed).permutation(len(cells))]
    cells = shuffled.groupby(keys.PREDICTED_CELL_TYPE, observed=True).head(MAX_TYPE_CELLS).sort_index()
    selected = take_rows(counts, cells.index.to_numpy())[:, genes.columns]
    values = scale_rows(selected, 1e4 / cells[keys.TOTAL_COUNTS].to_numpy(float)).toarray()
    values = np.where(is_measured, values, np.float32(np.nan))

    types = cells[keys.PREDICTED_CELL_TYPE].astype(object)
    is_epithelial = types.isin([name for name in types.unique() if EPITHELIAL in list_ancestors(name)])
    # The lineage says which of a user's labels are epithelial.
    is_epithelial |= ~types.isin([*PARENT_TYPES, *SUBTYPES]) & (cells[keys.LINEAGE] == "epithelial")
    receivers = types.mask(types != MALIGNANT, EPITHELIAL).where(is_epithelial | (types == MALIGNANT))
    return GroupedCells(values, types.where(types != UNASSIGNED), genes), GroupedCells(values, receivers, genes)


def _prepare_tables(**tables: pd.DataFrame) -> dict[str, dict[str, pd.DataFrame]]:
    return {keys.SIGNALING: {name: make_storable(table.reset_index(drop=True)) for name, table in tables.items()}}


def add_sample_signaling(results: SampleResults, pairs: Path | None, options: Options) -> None:
    genes = _match_pairs(pairs, results.genes.index, results.summary.organism, options)
    if keys.PREDICTED_CELL_TYPE not in results.cells:
        add_cell_types(results.adata, options.seed)
    types, receivers = _group_cells(results.counts, results.cells.reset_index(drop=True), genes, True, options.seed)
    communication = build_communication_table(types, options.permutations, options.seed)
    if communication.empty:
        raise InputError(NO_SIGNAL_MESSAGE)
    preference = build_preference_table(types.levels, receivers, options.permutations, options.seed)
    update_state(results.adata, _prepare_tables(communication=communication, preference=preference))


def add_cohort_signaling(cohort: Cohort, pairs: Path | None, options: Options) -> None:
    organism = "mouse" if set(cohort.samples["organism"]) == {"mouse"} else "human"
    genes = _match_pairs(pairs, cohort.genes.index, organism, options)
    columns = [keys.SAMPLE, keys.CALL, keys.DOUBLET, keys.LINEAGE, keys.PREDICTED_CELL_TYPE, keys.TOTAL_COUNTS]
    by_sample = dict(list(cohort.cells[columns].reset_index(drop=True).groupby(keys.SAMPLE, observed=True)))
    measured = cohort.measured.iloc[genes.columns]

    def measure_sample(name: str) -> SampleSignaling:
        types, receivers = _group_cells(cohort.counts, by_sample[name], genes, measured[name].to_numpy(), options.seed)
        table = build_communication_table(types, options.permutations, options.seed)
        table.insert(0, keys.SAMPLE, name)
        patient = cohort.samples["patient"][name]
        return SampleSignaling(patient, types.levels, types.compute_enrichment(), receivers.levels, table)

    samples = list(track_progress(map_in_threads(measure_sample, list(by_sample)), "Signaling", len(by_sample)))
    if all(sample.communication.empty for sample in samples):
        raise InputError(NO_SIGNAL_MESSAGE)
    tables = _prepare_tables(
        communication=summarize_communication(samples, genes.pairs),
        preference=summarize_preference(samples, genes.pairs),
        by_sample=pd.concat(sample.communication for sample in samples),
    )
    update_state(cohort.adata, tables)
