"""A matrix with names on both sides and no word on which are the genes: a text table, or a plain R matrix."""

import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.qc.genes import compute_gene_name_fraction
from sctumor.io.formats.matrix_choice import check_single_matrix
from sctumor.io.formats.raw_counts import RawCounts, build_raw_counts, format_names
from sctumor.schema.types import Bools, Sparse

logger = logging.getLogger(__name__)

# What Seurat, scanpy, scater and doublet finders record for each cell. PCA3 and PC1 are gene symbols.
CELL_ANNOTATION = re.compile(
    r"(?i)n_?(count|feature|gene|umi|read)s?([_. ].*)?"
    r"|(percent|pct|log1p|log10|total|subsets|doublet|predicted|pann)[_. ].*"
    r"|.*[_. ](score|clusters?|res\.[\d.]+|counts?|percent|pct|fraction|ratio|ident|id|type)"
    r"|(x_)?(umap|t-?sne)[_. ]?\d+|(x_)?pca?_\d+"
    r"|.*(genesperumi|mitoratio|sizefactor)|cluster|batch|sample|patient|donor|leiden.*|louvain.*"
)
# No gene of the supported organisms is spelled in lower case alone, except microRNAs and mitochondrial ones.
LOWER_CASE_NAME = re.compile(r"(?!mt[-.]|hsa[-.]|mmu[-.])[a-z][a-z\d_. -]+")
MAX_FRACTIONAL_ANNOTATIONS = 50


def _find_cell_annotations(matrix: Sparse, names: pd.Index) -> Bools:
    """Which columns of a cells x genes matrix are no genes, by their names or by their values."""
    is_annotation = np.array([CELL_ANNOTATION.fullmatch(name) is not None for name in names], bool)
    is_lower_case = np.array([LOWER_CASE_NAME.fullmatch(name) is not None for name in names], bool)
    if is_lower_case.mean() < 0.1:
        is_annotation |= is_lower_case
    if is_annotation.mean() > 0.5:  # they are names of another kind, which the gene matching will report
        return np.zeros(len(names), bool)
    # Among counts, a few columns of fractions or negative numbers are scores or coordinates.
    values = matrix.data
    fractional = np.unique(matrix.indices[(values < 0) | (np.floor(values) < values)])
    if len(fractional) <= min(MAX_FRACTIONAL_ANNOTATIONS, len(names) / 10):
        for index in fractional[~is_annotation[fractional]]:
            is_annotation[index] = compute_gene_name_fraction(names[[index]]) == 0
    return is_annotation


def _build_counts(matrix: Sparse, obs: pd.DataFrame, var: pd.DataFrame, source: str) -> RawCounts:
    if (
        matrix.shape == (len(obs), len(var))
        and len(var)
        and (is_annotation := _find_cell_annotations(matrix, var.index)).any()
    ):
        names = var.index[is_annotation]
        logger.info("These are read as cell annotations, not as genes: %s.", format_names(names))
        columns = matrix[:, np.flatnonzero(is_annotation)].toarray().T
        obs = obs.assign(
            **{name: pd.to_numeric(values, downcast="integer") for name, values in zip(names, columns, strict=True)}
        )
        matrix, var = matrix[:, np.flatnonzero(~is_annotation)], var[~is_annotation]
    return build_raw_counts(matrix, obs, var, source)


def orient_matrix(values: Sparse, labels: pd.DataFrame, columns: pd.Index, source: str) -> RawCounts:
    """`labels`: one or more columns of text for the rows."""
    labels = labels.loc[:, ~labels.columns.duplicated()]
    gene_fractions = [compute_gene_name_fraction(pd.Index(names)) for _, names in labels.items()]
    other = pd.DataFrame(index=columns)
    if max(gene_fractions) >= compute_gene_name_fraction(columns):
        names = labels.iloc[:, gene_fractions.index(max(gene_fractions))]
        return _build_counts(sparse.csr_array(values.T), other, labels.set_axis(pd.Index(names).rename(None)), source)
    # A first column that only counts the rows is no barcode.
    barcode_column = next(
        (name for name in labels if labels[name].is_unique and not labels[name].str.isdigit().all()), None
    )
    obs = labels.set_index(labels.columns[0] if barcode_column is None else barcode_column).rename_axis(None)
    return _build_counts(sparse.csr_array(values), obs, other, source)


def read_counts_table(path: Path, layer: str | None) -> RawCounts:
    from sctumor.io.numeric_table import read_numeric_table  # only text tables need pyarrow

    check_single_matrix(layer, "text table")
    table = read_numeric_table(path)
    return orient_matrix(table.values, table.labels, table.columns, "text table")
