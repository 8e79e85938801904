"""Selecting the cells and genes that SCellBOW works on."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import build_indicator_matrix, map_blocks, sample_stratified_rows
from sctumor.algorithms.qc.genes import update_symbols
from sctumor.schema import keys
from sctumor.schema.types import Ints, Matrix, Sparse

MIN_GENES_PER_CELL = 200
MIN_SAMPLE_FRACTION = 0.9  # files omit genes that they never detect, so requiring every sample would lose many genes
CELLS_PER_GROUP, MAX_SUBSAMPLE_CELLS = 500, 50_000  # enough to estimate a group's mean


def find_malignant_rows(cells: pd.DataFrame) -> Ints:
    """The malignant singlets with enough genes to embed. `cells` has the columns of cells.tsv."""
    is_singlet, has_enough_genes = ~cells[keys.DOUBLET], cells[keys.GENE_COUNT] >= MIN_GENES_PER_CELL
    return np.flatnonzero((cells[keys.CALL] == "malignant") & is_singlet & has_enough_genes)


def index_human_genes(genes: pd.DataFrame) -> tuple[Ints, pd.Index]:
    """Each gene's index among the distinct human symbols, or -1. Bulk cohorts and gene sets are human."""
    names = update_symbols(pd.Index(genes["human_symbol"].astype(str)), "human")  # stored results may have earlier ones
    columns, symbols = pd.factorize(names.where(names != ""), sort=True)
    return columns, pd.Index(symbols, dtype=object)


def find_shared_genes(gene_lists: Sequence[pd.Index]) -> pd.Index:
    """The genes that nearly all samples have, sorted."""
    sample_counts = pd.Series(np.concatenate(gene_lists)).value_counts()
    is_shared = sample_counts >= MIN_SAMPLE_FRACTION * len(gene_lists)
    return pd.Index(sample_counts.index[is_shared].sort_values(), dtype=object)


def iterate_remapped_blocks(
    counts: Matrix, columns: Ints, gene_count: int, rows: Ints | None = None
) -> Iterator[Sparse]:
    """Blocks of `rows`, in which gene i is in column `columns[i]`, or is dropped if that is -1."""
    mapping = build_indicator_matrix(columns, gene_count).T.tocsr()
    is_selected = np.ones(counts.shape[0], bool) if rows is None else np.isin(np.arange(counts.shape[0]), rows)
    yield from map_blocks(lambda block, span: block[np.flatnonzero(is_selected[span])] @ mapping, counts, "Gathering")


def sample_group_rows(labels: pd.Series, seed: int) -> Ints:
    """A bounded random sample of each group's rows, in ascending order. The label "" is no group."""
    shuffled = labels.reset_index(drop=True).sample(frac=1, random_state=seed)
    shuffled = shuffled[shuffled != ""]
    capped = shuffled.groupby(shuffled).head(CELLS_PER_GROUP)
    selected = sample_stratified_rows(pd.factorize(capped)[0], MAX_SUBSAMPLE_CELLS, np.random.default_rng(seed))
    return np.sort(capped.index.to_numpy()[selected])
