"""Each subpopulation's marker genes and pathway scores."""

import numpy as np
import pandas as pd
from scipy import stats

from sctumor.algorithms.blocks import build_indicator_matrix, log_normalize, map_blocks, replace_values, sum_by_group
from sctumor.algorithms.statistics import compute_fdr
from sctumor.reference.gene_sets import match_genes
from sctumor.schema.types import Floats, Ints, Matrix, Sparse

MARKERS = 50
MARKER_COLUMNS = ["subpopulation", "gene", "log2_fold_change", "share_inside", "share_outside", "t", "fdr"]
REPLICATES = 4  # pseudo-bulks of each subpopulation: GSVA ranks a gene against its distribution over samples
MIN_SET_GENES = 5


def _sum_moments(counts: Matrix, totals: Floats, codes: Ints, batches: Ints) -> Floats:
    """3 x groups x genes: the cells that express a gene, and the sum and sum of squares of its log CP10k.

    Each batch is shifted to the mean of all cells, so that a group's markers are not those of its main patient.
    """
    sizes = pd.crosstab(codes, batches).to_numpy()
    group_count, batch_count = sizes.shape

    def sum_batches(block: Sparse, rows: slice) -> Floats:
        return (build_indicator_matrix(batches[rows], batch_count) @ log_normalize(block, totals[rows])).toarray()

    batch_sums = sum(map_blocks(sum_batches, counts, "Averaging batches"), np.zeros((batch_count, counts.shape[1])))
    offsets = batch_sums / sizes.sum(axis=0)[:, None] - batch_sums.sum(axis=0) / len(codes)

    def sum_groups(block: Sparse, rows: slice) -> Floats:
        logged, groups = log_normalize(block, totals[rows]), build_indicator_matrix(codes[rows], group_count)
        value_offsets = offsets[np.repeat(batches[rows], np.diff(logged.indptr)), logged.indices]
        powers = (logged.data > 0, logged.data, logged.data * (logged.data - 2 * value_offsets))
        return np.array([(groups @ replace_values(logged, values)).toarray() for values in powers])

    offset_terms = np.array([np.zeros((group_count, counts.shape[1])), -sizes @ offsets, sizes @ offsets**2])
    return sum(map_blocks(sum_groups, counts, "Finding markers"), offset_terms)


def find_marker_genes(
    counts: Matrix, totals: Floats, genes: pd.Index, labels: pd.Categorical, batches: Ints
) -> pd.DataFrame:
    """Welch's t of log CP10k, each subpopulation against all other cells. `batches` are numbered from 0."""
    codes = labels.codes.astype(int)
    if len(labels.categories) < 2:
        return pd.DataFrame(columns=MARKER_COLUMNS)
    sums = _sum_moments(counts, totals, codes, batches)
    sizes, tables = np.bincount(codes), []
    for k, name in enumerate(labels.categories):
        moments_by_side = []
        for part, size in ((sums[:, k], sizes[k]), (sums.sum(axis=1) - sums[:, k], sizes.sum() - sizes[k])):
            fraction, mean, square = part / size
            moments_by_side.append(
                (fraction, mean, np.sqrt(np.maximum(square - mean**2, 1e-9) * size / max(size - 1, 1)), size)
            )
        inside, outside = moments_by_side
        test = stats.ttest_ind_from_stats(*inside[1:], *outside[1:], equal_var=False)
        fold = np.log2((np.expm1(np.maximum(inside[1], 0)) + 0.01) / (np.expm1(np.maximum(outside[1], 0)) + 0.01))
        values = [
            name,
            genes,
            fold,
            inside[0],
            outside[0],
            test.statistic,
            compute_fdr(test.pvalue),
        ]
        table = pd.DataFrame(dict(zip(MARKER_COLUMNS, values, strict=True)))
        tables.append(table[table["t"] > 0].nlargest(MARKERS, "t"))
    return pd.concat(tables, ignore_index=True)


def score_pathways(
    counts: Matrix, totals: Floats, genes: pd.Index, labels: pd.Categorical, gene_sets: dict[str, list[str]]
) -> pd.DataFrame:
    """Gene sets x subpopulations: GSVA (Hänzelmann et al. 2013), as GSEApy computes it."""
    import gseapy

    codes, group_count = labels.codes.astype(int), len(labels.categories)
    replicate = codes * REPLICATES + pd.Series(codes).groupby(codes).cumcount().to_numpy() % REPLICATES
    sums = sum_by_group(counts, replicate, group_count * REPLICATES, 1 / totals)
    logged = np.log1p(1e4 * sums / sums.sum(axis=1, keepdims=True).clip(min=1e-9))
    table = pd.DataFrame(logged.T, genes)[(logged > 0).mean(axis=0) >= 0.25].rename(columns=str)
    gene_table = pd.DataFrame({"human_symbol": table.index}, table.index)
    sets = {name: list(table.index[match_genes(gene_table, members)]) for name, members in gene_sets.items()}
    sets = {name: members for name, members in sets.items() if MIN_SET_GENES <= len(members) < len(table)}
    if group_count < 2 or not sets:
        return pd.DataFrame(columns=labels.categories).rename_axis("gene_set")
    result = gseapy.gsva(table, sets, min_size=MIN_SET_GENES, max_size=len(table), threads=1).res2d
    result = result.assign(
        subpopulation=labels.categories[result["Name"].astype(int) // REPLICATES], ES=result["ES"].astype(float)
    )
    scores = result.pivot_table("ES", "Term", "subpopulation")[labels.categories]
    return scores.rename_axis(index="gene_set", columns=None)
