"""The expression programs that vary within tumors and recur between patients."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.blocks import log_normalize, sample_rows, take_rows
from sctumor.algorithms.programs.consensus import MIN_PATIENTS, Factor, Program, find_consensus_programs
from sctumor.algorithms.programs.factors import MAX_CELLS, MIN_CELLS, find_robust_factors
from sctumor.algorithms.programs.names import name_programs
from sctumor.algorithms.programs.scores import score_gene_sets
from sctumor.algorithms.qc.units import detect_units
from sctumor.algorithms.survival.cells import find_malignant_rows
from sctumor.io.h5ad import make_storable
from sctumor.runtime.threads import limit_blas_threads, map_in_threads, track_progress
from sctumor.schema import keys
from sctumor.schema.cohort_data import Cohort
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.program_data import Programs
from sctumor.schema.slots import add_obsm, update_state
from sctumor.schema.types import Floats, Ints

BACKGROUND_GENES = 10_000  # for names: a program can have only well-expressed genes
PROGRAM_COLUMNS = ["program", "name", "patients", "samples", "gene_set", "fdr", "genes"]
SAMPLE_COLUMNS = ["program", keys.SAMPLE, keys.PATIENT, keys.CONDITION, "malignant_cells", "found", "mean_score"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _TumorResult:
    factors: list[Factor]
    mean_expression: Floats


def _group_malignant_rows(cohort: Cohort) -> dict[str, Ints]:
    rows = find_malignant_rows(cohort.cells)
    groups = cohort.cells.iloc[rows].groupby(keys.SAMPLE, observed=True).indices
    return {name: rows[groups[name]] for name in cohort.samples.index if name in groups}


def _factorize_tumors(cohort: Cohort, tumors: dict[str, Ints], seed: int) -> list[_TumorResult]:
    totals, genes = cohort.totals, cohort.genes.index

    def factorize_tumor(name: str) -> _TumorResult:
        rows = tumors[name][sample_rows(len(tumors[name]), MAX_CELLS, seed)]
        counts, patient = take_rows(cohort.counts, rows), cohort.samples[keys.PATIENT][name]
        factors = [Factor(name, patient, members) for members in find_robust_factors(counts, totals[rows], genes, seed)]
        return _TumorResult(factors, log_normalize(counts, totals[rows]).mean(axis=0))

    return list(track_progress(map_in_threads(factorize_tumor, tumors), "Factorizing tumors", len(tumors)))


def _build_program_table(cohort: Cohort, programs: dict[str, Program], mean_expression: Floats) -> pd.DataFrame:
    symbols = cohort.genes["human_symbol"].astype(str)
    members = {name: set(symbols[list(program.genes)]) - {""} for name, program in programs.items()}
    background = set(symbols.iloc[np.argsort(-mean_expression)[:BACKGROUND_GENES]]).union(*members.values())
    return name_programs(members, background).assign(
        program=list(programs),
        patients=[len(program.patients) for program in programs.values()],
        samples=[len(program.samples) for program in programs.values()],
        genes=[" ".join(program.genes) for program in programs.values()],
    )[PROGRAM_COLUMNS]


def _build_sample_table(
    cohort: Cohort, programs: dict[str, Program], scores: pd.DataFrame, tumors: dict[str, Ints]
) -> pd.DataFrame:
    records = []
    for name, program in programs.items():
        for sample, rows in tumors.items():
            design = cohort.samples.loc[sample, [keys.PATIENT, keys.CONDITION]]
            mean_score = scores[name].iloc[rows].mean()
            records.append([name, sample, *design, len(rows), sample in program.samples, mean_score])
    return pd.DataFrame(records, columns=SAMPLE_COLUMNS)


@limit_blas_threads()
def add_programs(cohort: Cohort, seed: int) -> Programs:
    sample_indices = cohort.sample_indices
    all_tumors = _group_malignant_rows(cohort)
    tumors = {name: rows for name, rows in all_tumors.items() if len(rows) >= MIN_CELLS}
    patient_count = cohort.samples[keys.PATIENT][list(tumors)].nunique()
    results = _factorize_tumors(cohort, tumors, seed) if patient_count >= MIN_PATIENTS else []
    consensus = find_consensus_programs([factor for result in results for factor in result.factors], patient_count)
    programs = {f"program_{number}": program for number, program in enumerate(consensus, 1)}

    scores, table = pd.DataFrame(index=cohort.cells.index), pd.DataFrame(columns=PROGRAM_COLUMNS)
    if programs:
        measured = cohort.measured
        tumor_counts = measured[list(tumors)].sum(axis=1).to_numpy().clip(min=1)
        mean_expression = sum(result.mean_expression for result in results) / tumor_counts
        sets = [cohort.genes.index.isin(program.genes) for program in consensus]
        scores[list(programs)] = score_gene_sets(
            cohort.counts, cohort.totals, sets, mean_expression, measured.to_numpy(), sample_indices
        )
        table = _build_program_table(cohort, programs, mean_expression)
    why = f"{len(tumors)} sample(s) of {patient_count} patient(s) have {MIN_CELLS} malignant cells or more. " + (
        f"{len(programs)} program(s) recur between patients."
        if results
        else f"A recurrent program needs {MIN_PATIENTS} patients."
    )
    by_sample = _build_sample_table(cohort, programs, scores, all_tumors)
    result = Programs(make_storable(table.reset_index(drop=True)), make_storable(by_sample), why)
    add_obsm(cohort.adata, keys.PROGRAM_SCORES, scores)
    update_state(cohort.adata, {keys.PROGRAMS: result.to_entries()})
    return result


def find_programs(cohort: AnnData, *, seed: int = Options.seed) -> pd.DataFrame:
    """Find the programs that vary among a tumor's malignant cells in several patients (Gavish et al. 2023).

    It adds `obsm["program_scores"]`, a data frame with every cell's score for each program, and
    `uns["sctumor"]["programs"]`, with `table`, `by_sample` and `why`.

    Parameters
    ----------
    cohort
        A result of `integrate_samples`, or the content of `cohort/cohort.h5ad`, with its counts in X. Samples that its
        sheet gives one patient count as one.
    seed
        Seed of every random choice.

    Returns
    -------
    The table `cohort/programs.tsv`. It has no rows if no program recurs.
    """
    view = Cohort(cohort)
    if cohort.X is None or detect_units(view.counts).name in ("log", "scaled"):
        raise InputError("cohort.X is missing, logged or scaled. Pass the counts that integrate_samples returned.")
    result = add_programs(view, Options(seed=seed).seed)
    logger.log(logging.INFO if len(result.table) else logging.WARNING, "%s", result.why)
    return result.table.copy()
