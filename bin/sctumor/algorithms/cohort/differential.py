"""Differences between two conditions in genes, pathways and cell numbers. Arrays are as in linear_model.py."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sctumor.algorithms.cohort.design import MIN_PATIENTS, Design
from sctumor.algorithms.cohort.linear_model import Layout, LinearFit, compute_moderated_p, fit_linear_model
from sctumor.algorithms.cohort.permutation import compute_permutation_fdr, count_assignments, draw_permutations
from sctumor.algorithms.statistics import compute_fdr
from sctumor.schema.types import Bools, Floats, Ints

PSEUDOCOUNT = 0.5
MIN_COUNT = 10  # at the median library size, as in edgeR's filterByExpr
MIN_GENES, MIN_PATHWAY_GENES = 50, 10
TREND_BINS, MIN_GENES_PER_BIN = 20, 50
LEADING_GENES = 8
# The most degrees of freedom that other features lend to a variance. Without a limit, the many genes whose variance is
# all sampling noise make the variable ones look precise. Cell types and pathways are too few to lend as much.
GENE_PRIOR_DEGREES, SMALL_FAMILY_PRIOR_DEGREES = 10.0, 4.0
MAX_CHECKED_FDR = 0.1  # permutations can only raise an FDR, so they are skipped if no gene is under this one
MIN_REFERENCE_TYPES = 3
ABUNDANCE_DISPERSION = 0.25  # the variance of a cell type's natural log count between patients, for its weights


@dataclass(frozen=True)
class GeneFit:
    genes: Ints  # the rows that passed the filter
    log_cpm: Floats
    log_millions: Floats  # of each observation's effective library size
    weights: Floats
    fit: LinearFit


def _estimate_log_sizes(log_counts: Floats) -> Floats:
    """Each observation's median log ratio to the features' means (Anders and Huber 2010)."""
    return np.asarray(np.median(log_counts - log_counts.mean(axis=1, keepdims=True), axis=0))


def _compute_voom_weights(fit: LinearFit, log_cpm: Floats, log_millions: Floats, is_measured: Bools) -> Floats:
    """The inverse of the variance that the trend gives each fitted count (Law et al. 2014)."""
    mean_log_counts = np.average(log_cpm + log_millions, axis=1, weights=is_measured)
    bin_count = np.clip(len(log_cpm) // MIN_GENES_PER_BIN, 1, TREND_BINS)
    bins = np.array_split(np.argsort(mean_log_counts, kind="stable"), bin_count)
    x, y = ([values[genes].mean() for genes in bins] for values in (mean_log_counts, fit.residual_variance**0.25))
    return np.asarray(is_measured / np.maximum(np.interp(fit.fitted + log_millions, x, y), 1e-2) ** 4)


def _fit_voom(log_cpm: Floats, log_millions: Floats, is_measured: Bools, layout: Layout) -> tuple[Floats, LinearFit]:
    unweighted_fit = fit_linear_model(log_cpm, is_measured.astype(float), layout)
    weights = _compute_voom_weights(unweighted_fit, log_cpm, log_millions, is_measured)
    return weights, fit_linear_model(log_cpm, weights, layout)


def fit_genes(counts: Floats, is_measured: Bools, design: Design) -> GeneFit | None:
    """limma-voom on pseudo-bulk `counts`. None if fewer than MIN_GENES expressed genes are measured in all."""
    layout, is_complete = design.layout, is_measured.all(axis=1)
    if layout.is_paired:
        is_measured = np.tile(np.logical_and(*layout.split_conditions(is_measured)), 2)
    library_sizes = np.maximum(counts[is_complete].sum(axis=0), 1)
    is_expressed = is_measured & (counts / library_sizes >= MIN_COUNT / np.median(library_sizes))
    is_kept = is_expressed.sum(axis=1) >= min(design.patient_counts)
    for side in layout.split_conditions(is_measured):
        is_kept &= side.sum(axis=1) >= min(MIN_PATIENTS, *design.patient_counts)
    if (is_kept & is_complete).sum() < MIN_GENES:
        return None
    log_counts = np.log2(counts[is_kept] + PSEUDOCOUNT)
    complete = log_counts[is_complete[is_kept]]
    means = complete.mean(axis=1)
    log_millions = _estimate_log_sizes(complete[means >= np.median(means)]) + np.log2(library_sizes / 1e6).mean()
    log_cpm, is_measured = log_counts - log_millions, is_measured[is_kept]
    if design.reason:  # there may be no residuals to fit a trend to
        weights = is_measured.astype(float)
        fit = fit_linear_model(log_cpm, weights, layout)
    else:
        weights, fit = _fit_voom(log_cpm, log_millions, is_measured, layout)
    return GeneFit(np.flatnonzero(is_kept), log_cpm, log_millions, weights, fit)


def _build_effect_table(fit: LinearFit, design: Design, max_prior_degrees: float) -> pd.DataFrame:
    p = np.nan if design.reason else compute_moderated_p(fit, max_prior_degrees)
    return pd.DataFrame({"log2_fold_change": fit.effect, "p": p})


def _estimate_permutation_fdr(genes: GeneFit, p: Floats, layout: Layout, seed: int) -> Floats:
    log_cpm, null_p = genes.log_cpm[(genes.weights > 0).all(axis=1)], []
    for order in draw_permutations(layout, log_cpm.shape[1], seed):
        _, fit = _fit_voom(log_cpm[:, order], genes.log_millions[order], np.ones(log_cpm.shape, bool), layout)
        null_p.append(compute_moderated_p(fit, GENE_PRIOR_DEGREES))
    return compute_permutation_fdr(p, np.concatenate(null_p), count_assignments(layout, log_cpm.shape[1]))


def compare_genes(genes: GeneFit, symbols: pd.Index, design: Design, seed: int) -> pd.DataFrame:
    """The column `fdr`, where there is one, is that of the permutations."""
    table = _build_effect_table(genes.fit, design, GENE_PRIOR_DEGREES)
    if (compute_fdr(p := table["p"].to_numpy()) <= MAX_CHECKED_FDR).any():
        table["fdr"] = _estimate_permutation_fdr(genes, p, design.layout, seed)
    mean_log_cpm = np.average(genes.log_cpm, axis=1, weights=genes.weights > 0)
    return table.assign(gene=symbols[genes.genes], mean_log2_cpm=mean_log_cpm)


def compare_pathways(genes: GeneFit, memberships: pd.DataFrame, design: Design) -> pd.DataFrame:
    """`memberships` is pathways x all genes, and boolean.

    A patient's score is the mean log expression of the pathway's genes minus that of the other genes, and the scores
    are tested. A test that took genes for replicates would find a pathway wherever its genes are correlated.
    """
    is_complete = (genes.weights > 0).all(axis=1)
    memberships = memberships.iloc[:, genes.genes[is_complete]]
    sizes = memberships.sum(axis=1)
    memberships = memberships[(sizes >= MIN_PATHWAY_GENES) & (sizes <= memberships.shape[1] - MIN_PATHWAY_GENES)]
    is_member, precisions = memberships.to_numpy(bool), genes.weights[is_complete].mean(axis=1)
    inside, outside = (
        side / side.sum(axis=1, keepdims=True) for side in (is_member * precisions, ~is_member * precisions)
    )
    scores = (inside - outside) @ genes.log_cpm[is_complete]
    fit = fit_linear_model(scores, np.ones_like(scores), design.layout)
    symbols, leading_genes = memberships.columns.to_numpy(object), []
    for contributions in inside * genes.fit.effect[is_complete] * np.sign(fit.effect)[:, None]:
        agreeing = np.flatnonzero(contributions > 0)
        order = np.argsort(-contributions[agreeing])
        leading = agreeing[order[:LEADING_GENES]]
        leading_genes.append(" ".join(symbols[leading]))
    table = _build_effect_table(fit, design, SMALL_FAMILY_PRIOR_DEGREES)
    return table.assign(pathway=memberships.index, genes=is_member.sum(axis=1), leading_genes=leading_genes)


def compare_abundance(cell_counts: Floats, totals: Floats, is_major: Bools, design: Design) -> pd.DataFrame:
    """`cell_counts` is cell types x observations, of which the types `is_major` share no cell.

    Fractions sum to 1, so one expanding type lowers all the others. Each is therefore measured against the median type.
    """
    log_counts = np.log2(cell_counts + PSEUDOCOUNT)
    means = log_counts.mean(axis=1)
    is_reference = is_major & (means >= min(np.log2(MIN_COUNT), np.median(means[is_major])))
    # The median of two types would split a change between them, and that of one would hide it.
    is_median_defined = is_reference.sum() >= MIN_REFERENCE_TYPES
    log_sizes = _estimate_log_sizes(log_counts[is_reference] if is_median_defined else np.log2([totals]))
    fitted = fit_linear_model(log_counts - log_sizes, np.ones_like(log_counts), design.layout).fitted
    sampling_variance = 1 / np.maximum(np.exp2(fitted + log_sizes), PSEUDOCOUNT)
    weights = 1 / (ABUNDANCE_DISPERSION + sampling_variance)
    fit = fit_linear_model(log_counts - log_sizes, weights, design.layout)
    # A few patients can agree more closely than counting cells allows, by chance or by sorting.
    min_variance = (weights * sampling_variance).mean(axis=1) / np.log(2) ** 2
    fit = replace(fit, residual_variance=np.fmax(fit.residual_variance, min_variance))
    first, second = design.layout.split_conditions(cell_counts / totals)
    table = _build_effect_table(fit, design, SMALL_FAMILY_PRIOR_DEGREES)
    return table.assign(fraction_first=first.mean(axis=1), fraction_second=second.mean(axis=1))
