"""The genes that track the embedding, and the processes that they are enriched for."""

import numpy as np
import pandas as pd
from scipy import stats

from sctumor.algorithms.network.variants import find_top_genes
from sctumor.schema.types import Floats

RECURRENT_DIMENSIONS = 5
MIN_SET_GENES = 5  # among the measured genes; a smaller set cannot reach significance, and would only cost power
COLUMNS = ["genes_tested", "gene_set", "overlap", "set_size", "fold_enrichment", "p", "fdr", "genes"]


def find_correlated_genes(features: Floats, embedding: Floats, names: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The top genes of each dimension; and their union, with the number of dimensions that each is top in."""
    top, r = find_top_genes(features, embedding)
    rank, dimension = np.indices(top.shape) + 1
    columns = {"dimension": dimension, "rank": rank, "gene": names.to_numpy()[top], "r": r}
    by_dimension = pd.DataFrame({name: values.T.ravel() for name, values in columns.items()})
    union = by_dimension.assign(r=by_dimension["r"].abs()).groupby("gene")["r"].agg(dimensions="size", max_abs_r="max")
    union = union.sort_values(["dimensions", "max_abs_r"], ascending=False).reset_index()
    return by_dimension, union.assign(recurrent=union["dimensions"] >= RECURRENT_DIMENSIONS)


def compute_enrichment(lists: dict[str, set[str]], measured: set[str], gene_sets: dict[str, list[str]]) -> pd.DataFrame:
    """One-sided hypergeometric tests, with Benjamini and Hochberg's FDR within each list.

    The background is the measured signature genes, since no other gene could have been picked.
    """
    sets = {
        name: members for name, genes in gene_sets.items() if len(members := measured & set(genes)) >= MIN_SET_GENES
    }
    tables = []
    for label, selected in lists.items():
        if not selected or not sets:
            continue
        shared = [sorted(selected & genes) for genes in sets.values()]
        overlap, size = (np.array([len(genes) for genes in part]) for part in (shared, sets.values()))
        p = stats.hypergeom.sf(overlap - 1, len(measured), size, len(selected)).clip(0, 1)
        fold = overlap / (size * len(selected) / len(measured))
        values = [
            label,
            list(sets),
            overlap,
            size,
            fold,
            p,
            stats.false_discovery_control(p),
            list(map(" ".join, shared)),
        ]
        table = pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))
        tables.append(table[overlap > 0].sort_values(["p", "gene_set"]))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
