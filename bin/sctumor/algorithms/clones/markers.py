"""The genes and pathways that distinguish each clone from the others, and whether copy number explains them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from sctumor.algorithms.clones.expression import CloneExpression
from sctumor.algorithms.statistics import compute_fdr
from sctumor.reference.gene_sets import load_hallmark_sets
from sctumor.schema.types import Bools, Floats

MAX_FDR = 0.05
MIN_LOG2_FOLD_CHANGE = 0.5
PSEUDOCOUNT_CPM = MIN_CPM = 10.0
MIN_PATHWAY_GENES = 10
GENE_CORRELATION = 0.01  # within a pathway: the default of limma's camera (Wu and Smyth 2012)
EXPLAINED_FRACTION = 0.5  # of a fold change, that copy number must account for


def _test_genes(expression: CloneExpression, is_clone: Bools) -> tuple[Floats, Floats]:
    """log2 fold changes of summed counts and Welch's p across cells, or NaN for a gene under MIN_CPM on both sides."""
    sides = np.array([is_clone, ~is_clone], float)
    sizes = (sides @ expression.cell_counts)[:, None]
    cpm = 1e6 * sides @ expression.molecules / (sides @ expression.totals)[:, None]
    means = sides @ expression.logs / sizes
    variances = (sides @ expression.squared_logs / sizes - means**2).clip(min=1e-12) / np.maximum(sizes - 1, 1)
    # A few cells may all lack a gene by chance, and then have no variance of their own.
    variances = np.maximum(variances, (variances * sizes**2).sum(axis=0) / sizes.sum() / sizes)
    degrees = variances.sum(axis=0) ** 2 / (variances**2 / np.maximum(sizes - 1, 1)).sum(axis=0)
    p = 2 * special.stdtr(degrees, -np.abs(means[0] - means[1]) / np.sqrt(variances.sum(axis=0)))
    log_cpm = np.log2(cpm + PSEUDOCOUNT_CPM)
    return log_cpm[0] - log_cpm[1], np.where(cpm.max(axis=0) >= MIN_CPM, p, np.nan)


def _test_pathways(genes: pd.DataFrame, membership: pd.DataFrame) -> pd.DataFrame:
    """Each set's mean fold change against that of the other genes. `membership`: `genes` x sets."""
    membership = membership.loc[:, membership.sum().between(MIN_PATHWAY_GENES, len(genes) // 2)]
    values = genes[["log2_fold_change", "copy_number_log2_ratio"]]
    sizes = membership.sum().to_numpy()[:, None]
    inside = membership.to_numpy(float).T @ values.to_numpy()
    table = pd.DataFrame(
        inside / sizes - (values.sum().to_numpy() - inside) / (len(genes) - sizes), columns=values.columns
    )
    variance = (1 + (sizes[:, 0] - 1) * GENE_CORRELATION) / sizes[:, 0] + 1 / (len(genes) - sizes[:, 0])
    z = table["log2_fold_change"] / (genes["log2_fold_change"].std() * np.sqrt(variance))
    p = 2 * special.ndtr(-np.abs(z.to_numpy()))
    return table.assign(kind="pathway", name=membership.columns, p=p, fdr=compute_fdr(p))


def find_clone_markers(
    expression: CloneExpression, clone_names: Sequence[str], genes: pd.DataFrame, copy_number: Floats
) -> list[pd.DataFrame]:
    """A table for each clone, of two or more. `copy_number`: clones x `genes`, as log2 ratios.

    `genes` has each one's `column` in the counts.
    """
    if len(clone_names) < 2:
        return []
    tables, symbols = [], pd.Index(genes["human_symbol"].to_numpy(object), dtype=object)
    membership = pd.DataFrame({name: symbols.isin(members) for name, members in load_hallmark_sets().items()})
    for index, clone_name in enumerate(clone_names):
        is_clone = np.arange(len(clone_names)) == index
        fold_changes, p = (values[genes["column"]] for values in _test_genes(expression, is_clone))
        other_ratio = np.average(2 ** copy_number[~is_clone], axis=0, weights=expression.totals[~is_clone])
        columns = {
            "kind": "gene",
            "name": genes.index,
            "log2_fold_change": fold_changes,
            "p": p,
            "fdr": compute_fdr(p),
            "copy_number_log2_ratio": copy_number[index] - np.log2(other_ratio),
        }
        tested = pd.DataFrame(columns).dropna(subset="p")
        table = pd.concat(
            [
                _test_pathways(tested, membership.loc[tested.index]),
                tested[tested["log2_fold_change"].abs() >= MIN_LOG2_FOLD_CHANGE],
            ]
        )
        table = table[table["fdr"] <= MAX_FDR].sort_values(["kind", "p"], ascending=[False, True], kind="stable")
        is_explained = table["copy_number_log2_ratio"] / table["log2_fold_change"] >= EXPLAINED_FRACTION
        table = table.assign(clone=clone_name, explained_by_copy_number=is_explained)
        tables.append(table.round({"log2_fold_change": 3, "copy_number_log2_ratio": 3}))
    return tables
