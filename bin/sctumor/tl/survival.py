"""Validating a risk model on a bulk cohort, and ranking groups of malignant cells with it."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from msgspec import UNSET
from sksurv.util import Surv

from sctumor.algorithms.blocks import scale_rows, stack_blocks
from sctumor.algorithms.survival.algebra import Algebra, PatientSpace
from sctumor.algorithms.survival.queries import parse_queries
from sctumor.algorithms.survival.risk import Outcomes, predict_survival_curves
from sctumor.algorithms.survival.validation import SIGNIFICANCE_LEVEL, cross_validate_models, run_permutation_test
from sctumor.pp.in_place import open_called_sample, select_results
from sctumor.runtime.software import require_gensim
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata, join_strings
from sctumor.schema.constants import FORMAT_VERSION
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.slots import update_state
from sctumor.schema.survival import GroupRecord, ValidationSummary
from sctumor.schema.survival_data import BulkCohort, MalignantCells, Ranking, check_cohort_size, is_malignant_cells
from sctumor.schema.types import FilePath, Floats
from sctumor.tl.malignant_cells import (
    extract_annotated_cells,
    find_exclusion_reason,
    is_marker_grouping,
    is_subpopulation_grouping,
    label_groups,
    subsample_groups,
)
from sctumor.tl.marker_groups import add_marker_groups

MIN_GROUP_CELLS, MAX_GROUPS = 5, 100
MIN_SHARED_GENES = 200
MAX_GROUP_P = 0.05
RISK_COLUMNS = ["query", "group", "cells", "rank", "risk_change", "lower", "upper", "p", "risk", "hazard_ratio"]

logger = logging.getLogger(__name__)


def get_outcomes(cohort: BulkCohort) -> Outcomes:
    return Surv.from_arrays(cohort.adata.obs[keys.EVENT] > 0, cohort.adata.obs[keys.MONTHS])


def fit_patient_space(cohort: BulkCohort, genes: pd.Index, seed: int) -> PatientSpace:
    """The patients' embedding, on those of `genes` that vary among them."""
    expression = cohort.expression
    shared = expression.columns[expression.columns.isin(genes) & (expression.var() > 1e-8)]
    if len(shared) < MIN_SHARED_GENES:
        raise InputError(
            f"The cells and the bulk cohort have only {len(shared)} varying genes in common, and {MIN_SHARED_GENES} "
            "are needed."
        )
    return PatientSpace.fit(expression[shared], seed)


def _select_groups(sizes: dict[str, int]) -> tuple[list[str], list[str]]:
    """The groups to score, and messages about the others."""
    names, problems = [name for name, size in sizes.items() if size >= MIN_GROUP_CELLS], []
    if small := [name for name, size in sizes.items() if size < MIN_GROUP_CELLS]:
        problems.append(f"Groups of under {MIN_GROUP_CELLS} cells are left out: {', '.join(small[:20])}.")
    if len(names) > MAX_GROUPS:
        problems.append(f"Only the largest {MAX_GROUPS} of {len(names)} groups are scored.")
    return names[:MAX_GROUPS], problems


def _create_algebra(subsample: MalignantCells, names: list[str], space: PatientSpace, options: Options) -> Algebra:
    columns, scale = subsample.genes.get_indexer(space.model.genes), 1e6 / subsample.totals
    per_million: Floats = stack_blocks(
        lambda block, rows: scale_rows(block[:, columns], scale[rows]).toarray(), subsample.counts, "Grouping"
    )
    codes = pd.Index(names).get_indexer(pd.Index(subsample.cells[keys.SURVIVAL_GROUP]))
    groups = pd.Categorical.from_codes(codes[codes >= 0], pd.Index(names))
    return Algebra(space, per_million[codes >= 0], groups, options.algebra, options.seed)


def rank_groups(risk: pd.DataFrame) -> pd.Series:
    """Each group's position in ascending order of risk_change, or missing unless its change differs from zero."""
    differs = ((risk["upper"] < 0) | (risk["lower"] > 0)) & (risk["p"] < MAX_GROUP_P)
    return risk["risk_change"].rank(method="first").astype("Int64").where(differs)


def _describe_ranks(risk: pd.DataFrame, group_count: int) -> str:
    changes = risk["risk_change"][risk["rank"].notna()]
    if changes.empty:
        return f"None of the {group_count} groups changes the risk more than a random removal does, so none has a rank."
    return (
        f"Of {group_count} groups, removing {(changes < 0).sum()} lowers the risk and removing {(changes > 0).sum()} "
        "raises it. Only those have a rank."
    )


@limit_blas_threads()
def compute_ranking(subsample: MalignantCells, cohort: BulkCohort, options: Options) -> Ranking:
    """`subsample` is from `subsample_groups`."""
    seed, outcomes, sizes = options.seed, get_outcomes(cohort), subsample.record.sizes or {}
    logger.info("Validating the risk model on %d patients.", len(outcomes))
    space = fit_patient_space(cohort, subsample.genes, seed)
    vectors = space.embed(space.expression)
    concordances, held_out_risk = cross_validate_models(vectors, space.expression, cohort.covariates, outcomes, seed)
    p, permutation_count = run_permutation_test(vectors, outcomes, seed)
    names, problems = _select_groups(sizes)
    problems += subsample.record.problems
    is_validated = bool(p < SIGNIFICANCE_LEVEL and concordances["model"].concordance > 0.5)
    risk, resampled_risk, curves = pd.DataFrame(columns=RISK_COLUMNS), pd.DataFrame(), pd.DataFrame()
    if len(names) < 2:
        reason = (
            f"The cells have {len(names)} group(s) of {MIN_GROUP_CELLS} cells or more, so there is nothing to rank."
        )
    else:
        claim = "predicts" if is_validated else "is not shown to predict"
        reason = f"The model {claim} held-out patients better than chance (p = {p:.2g}; a ranking needs under 0.01)."
        queries, query_problems = parse_queries(options.survival_queries, names)
        problems += query_problems
        logger.info("Scoring %d removals.", len(queries))
        risk, forest_risks = _create_algebra(subsample, names, space, options).score_queries(queries, vectors, outcomes)
        resampled_risk = pd.DataFrame(forest_risks, columns=["T", *risk["query"]])
        changes = pd.Series([0, *risk["risk_change"]], resampled_risk.columns)
        curves, slope = predict_survival_curves(held_out_risk, outcomes, changes)
        risk = risk.assign(
            group=[" + ".join(query) for query in queries],
            cells=[sum(sizes[name] for name in query) for query in queries],
            rank=rank_groups(risk[: len(names) * is_validated]),
            hazard_ratio=np.exp(slope * risk["risk_change"]),
        )[RISK_COLUMNS]
        if is_validated:
            order = [*risk["risk_change"][: len(names)].sort_values(kind="stable").index, *risk.index[len(names) :]]
            risk, reason = risk.loc[order].reset_index(drop=True), f"{reason} {_describe_ranks(risk, len(names))}"
    validation = ValidationSummary(
        format_version=FORMAT_VERSION,
        ranked=bool(risk["rank"].notna().any()),
        validated=is_validated,
        why=reason,
        concordance=concordances["model"].concordance,
        interval=concordances["model"].interval,
        p=p,
        permutations=permutation_count,
        baseline=concordances["baseline"],
        model_with_covariates=concordances.get("model_with_covariates", UNSET),
        baseline_with_covariates=concordances.get("baseline_with_covariates", UNSET),
        covariates=concordances.get("covariates", UNSET),
        genes=len(space.model.genes),
        groups=subsample.record.groups,
        problems=problems,
        cohort=cohort.summary,
        options=options.get_step_options("survival"),
        versions={name: version(name) for name in ("imbalanced-learn", "scikit-learn", "scikit-survival")},
    )
    return Ranking(validation, risk, resampled_risk, curves)


def _load_malignant_cells(adata: AnnData, options: Options) -> MalignantCells:
    if is_malignant_cells(adata):
        return MalignantCells(adata)
    results = select_results(adata)
    if (reason := find_exclusion_reason(results)) is not None:
        raise InputError(f"adata cannot be ranked. {reason}")
    if is_subpopulation_grouping(options.survival_groups) and keys.SUBPOPULATION not in results.cells:
        from sctumor.tl.subpopulations import find_subpopulations  # the pipeline's ranking task does not need it

        return MalignantCells(find_subpopulations(adata, seed=options.seed))
    with open_called_sample(adata) as results:
        return extract_annotated_cells(results, results.summary.sample)


def rank_survival_risk(
    adata: AnnData,
    cohort: AnnData,
    *,
    survival_groups: FilePath = Options.survival_groups,
    survival_queries: str | Sequence[str] | None = None,
    algebra: str = Options.algebra,
    seed: int = Options.seed,
) -> pd.DataFrame:
    """Rank groups of malignant cells by how much their removal lowers the risk that a bulk cohort predicts.

    It adds `uns["sctumor"]["survival"]`, with `validation` (JSON text), `risk`, `resampled_risk` and `curves`. The
    ranking is research evidence, not a clinical prediction.

    Parameters
    ----------
    adata
        The result of `tl.find_subpopulations`, or one called sample. If a sample's subpopulations are to be ranked and
        it has none, they are found first, with the defaults and this `seed`.
    cohort
        The result of `io.read_bulk_cohort`, or a subset of its patients.
    survival_groups
        The groups to rank: `subpopulation`, `clone`, an obs column, or a .gmt file of marker sets. With a file, the
        result of `tl.find_subpopulations` also gets `obs["marker_group"]`.
    survival_queries
        Removals to score beside each single group's, such as `"T - (S1 + S2)"`: a sequence, or one string with
        semicolons.
    algebra
        `subtract` subtracts a group's vector, as in the paper; `rebuild` embeds the tumor without the group.
    seed
        Seed of every random choice.

    Returns
    -------
    The table of risk.tsv. A group has a `rank` only if the model predicts held-out patients and the group's own change
    in risk differs from zero.
    """
    require_gensim()
    check_anndata("adata", adata)
    check_anndata("cohort", cohort)
    bulk_cohort = BulkCohort(cohort)
    check_cohort_size(bulk_cohort.summary)
    queries = join_strings("survival_queries", survival_queries, ";")
    options = Options(seed=seed, survival_groups=str(survival_groups), survival_queries=queries, algebra=algebra)
    cells = _load_malignant_cells(adata, options)
    try:
        if is_marker_grouping(options.survival_groups):
            record = add_marker_groups(cells, Path(options.survival_groups), options.seed)
            labels = cells.cells[keys.MARKER_GROUP]
        else:
            record, labels = GroupRecord(options.survival_groups), label_groups(cells, options.survival_groups)
    except InputError as error:
        raise InputError(f"survival_groups is '{options.survival_groups}'. {error}") from error
    subsample = subsample_groups(cells, labels, record, options.seed, None)
    ranking = compute_ranking(subsample, bulk_cohort, options)
    update_state(adata, {keys.SURVIVAL: ranking.to_entries()})
    logger.log(logging.INFO if ranking.validation.ranked else logging.WARNING, "%s", ranking.validation.why)
    for problem in ranking.validation.problems:
        logger.warning("%s", problem)
    return ranking.risk.copy()
