"""Differences between a cohort's conditions, with patients as the replicates."""

import logging

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.cohort.comparisons import ComparisonInput, ConditionTables, compare_contrasts
from sctumor.algorithms.cohort.design import list_contrasts
from sctumor.algorithms.cohort.pseudobulk import OBSERVATION_COLUMNS, compute_pseudobulk, list_cell_type_groups
from sctumor.algorithms.qc.units import detect_units
from sctumor.algorithms.spatial.conditions import MAX_CONDITIONS
from sctumor.io.design import unify_labels
from sctumor.io.gene_sets import read_pathways
from sctumor.io.h5ad import make_storable
from sctumor.reference.gene_sets import match_genes
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata, check_choice, check_path
from sctumor.schema.cohort_data import Cohort
from sctumor.schema.disk_matrix import wrap_matrix
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label
from sctumor.schema.options import Options
from sctumor.schema.slots import get_state, list_owned_columns, update_state
from sctumor.schema.types import FilePath, Matrix

logger = logging.getLogger(__name__)


def _get_column(adata: AnnData, parameter: str, name: str) -> pd.Series:
    if name not in list(adata.obs):
        hint = " Pass a sheet with that column to integrate_samples, or name another." * (name == keys.CONDITION)
        raise InputError(f"{parameter} is {name!r}, which is no column of obs ({', '.join(adata.obs)}).{hint}")
    return adata.obs[name].reset_index(drop=True)


def _order_conditions(conditions: pd.Series, labels: pd.Series, reference: str | None) -> list[str]:
    """The reference first. `labels` are `conditions` unified; the order is that of the categories, or of the cells."""
    if isinstance(conditions.dtype, pd.CategoricalDtype):
        labels = labels[conditions.cat.codes.drop_duplicates().sort_values().index]
    names = [name for name in labels.unique() if name]
    if len(names) < 2:
        raise InputError(f"The cells have {len(names)} condition(s), and a comparison needs 2.")
    if len(names) > MAX_CONDITIONS:
        raise InputError(f"The cells have {len(names)} conditions, and at most {MAX_CONDITIONS} are compared.")
    if reference is None:
        return names
    if not (matches := [name for name in names if normalize_label(name) == normalize_label(reference)]):
        raise InputError(f"reference_condition is {reference!r}; use one of {', '.join(names)}.")
    return [*matches, *(name for name in names if name not in matches)]


def _describe_cells(adata: AnnData, conditions: pd.Series, patients: pd.Series) -> pd.DataFrame:
    """OBSERVATION_COLUMNS and is_counts of the cells that are compared, and `column`: their sample's in `measured`."""
    cells = pd.DataFrame({"organism": "", "patient": patients, "condition": conditions, "is_counts": True, "column": 0})
    if keys.COHORT_SAMPLES in get_state(adata):
        samples, columns = Cohort(adata).samples, Cohort(adata).sample_indices
        by_cell = samples.iloc[columns].reset_index()
        cells = cells.assign(organism=by_cell["organism"], is_counts=by_cell["units"] == "counts", column=columns)
    is_used, owned = (conditions != "").to_numpy(), list_owned_columns(adata)
    if (patients[is_used] == "").any():
        raise InputError("Some cells have a condition and no patient. Name their patient, or remove them.")
    if keys.CALL in owned:
        is_used = is_used & (adata.obs[keys.CALL].isin(["malignant", "normal"]) & ~adata.obs[keys.DOUBLET]).to_numpy()
    return cells[is_used]


@limit_blas_threads()
def add_condition_tables(
    adata: AnnData,
    counts: Matrix,
    conditions: pd.Series,
    patients: pd.Series,
    cell_types: pd.Series,
    gene_sets: dict[str, list[str]],
    options: Options,
) -> ConditionTables:
    """The series have a value for each cell, and a range index."""
    labels, reference = unify_labels(conditions), options.reference_condition
    contrasts = list_contrasts(_order_conditions(conditions, labels, reference), reference is not None)
    if (cells := _describe_cells(adata, labels, unify_labels(patients))).empty:
        raise InputError("Every cell with a condition is uncertain or a doublet, so there is nothing to compare.")
    grouped, indices = cells.groupby(OBSERVATION_COLUMNS), np.full(adata.n_obs, -1)
    indices[cells.index] = grouped.ngroup()
    observations = grouped["is_counts"].all().reset_index()
    by_sample = (
        adata.varm[keys.MEASURED] if keys.COHORT_SAMPLES in get_state(adata) else np.ones((adata.n_vars, 1), bool)
    )
    measured = np.column_stack([by_sample[:, columns].all(axis=1) for columns in grouped["column"].unique()])
    types = pd.Categorical(unify_labels(cell_types).replace("", None))
    groups = list_cell_type_groups(list(types.categories), cell_types.name == keys.PREDICTED_CELL_TYPE)
    genes = adata.var if "human_symbol" in adata.var else adata.var.assign(human_symbol="")
    memberships = pd.DataFrame(
        {name: match_genes(genes, symbols) for name, symbols in gene_sets.items()}, genes.index
    ).T
    pseudobulk = compute_pseudobulk(counts, observations, indices, types)
    tables = compare_contrasts(ComparisonInput(pseudobulk, groups, measured, memberships, options.seed), contrasts)
    update_state(adata, {name: make_storable(table) for name, table in tables._asdict().items()})
    return tables


def describe_untested_contrasts(comparisons: pd.DataFrame) -> str:
    """The reason for the first contrast that has no p-value at all, or ""."""
    untested = comparisons[comparisons.groupby("contrast")["tested"].transform("sum") == 0].drop_duplicates("contrast")
    if untested.empty:
        return ""
    row, others = untested.iloc[0], f"{len(untested) - 1} other contrast(s) have none either." * (len(untested) > 1)
    return " ".join(filter(None, [f"{row['contrast']} has no p-values.", row["reason"], row["note"], others]))


def compare_conditions(
    cohort: AnnData,
    *,
    condition: str = keys.CONDITION,
    patient: str | None = None,
    cell_type: str = keys.PREDICTED_CELL_TYPE,
    reference_condition: str | None = None,
    pathways: FilePath | None = None,
    layer: str | None = None,
    seed: int = Options.seed,
) -> None:
    """Compare conditions in each cell type's genes and pathways, and in the cell types' abundance.

    Patients are the replicates, and are paired where most have both conditions. Doublets and uncertain cells are left
    out. Adds the tables `differential_expression`, `pathway_enrichment`, `differential_abundance` and `comparisons` to
    `cohort.uns["sctumor"]`. The last has each test's design and, where there are no p-values, the reason.

    Parameters
    ----------
    cohort
        A result of `integrate_samples`, the content of `cohort/cohort.h5ad` (which may be backed), or any AnnData of
        counts with the three columns below.
    condition
        The obs column with the conditions. Cells without a value are left out.
    patient
        The obs column with the replicates. Default: `patient` if there is one, and otherwise `sample`.
    cell_type
        The obs column with the groups to compare.
    reference_condition
        Compare each other condition with this one. Default: every two of up to five conditions, each against the
        earlier one in the sheet; of more, each against the first.
    pathways
        A GMT file of gene sets to test. Default: MSigDB's Hallmark sets.
    layer
        The layer with the counts. Default: X.
    seed
        Seed of every random choice.
    """
    check_anndata("cohort", cohort)
    options = Options(seed=seed, reference_condition=reference_condition)
    check_choice("layer", layer, [name for name in cohort.layers if name])
    patient = patient or (keys.PATIENT if keys.PATIENT in cohort.obs else keys.SAMPLE)
    names = {"condition": condition, "patient": patient, "cell_type": cell_type}
    conditions, patients, cell_types = (_get_column(cohort, parameter, name) for parameter, name in names.items())
    counts = wrap_matrix(cohort.X if layer is None else cohort.layers[layer])
    if counts is None or detect_units(counts).name in ("log", "scaled"):
        raise InputError("The matrix is missing, logged or scaled. Name the layer that has the counts with layer=.")
    gene_sets = read_pathways(check_path("pathways", pathways))
    tables = add_condition_tables(cohort, counts, conditions, patients, cell_types, gene_sets, options)
    if problem := describe_untested_contrasts(tables.comparisons):
        logger.warning(problem)
