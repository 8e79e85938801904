"""Node features: z-scored log CP10k of the signature genes (equations 1 to 3)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import log_normalize
from sctumor.reference.gene_sets import match_genes
from sctumor.schema.errors import InputError
from sctumor.schema.types import Floats, Ints, Sparse

MIN_FEATURES = 20
MIN_CELLS_PER_GENE = 3


def find_signature_columns(genes: pd.DataFrame, signatures: dict[str, list[str]]) -> Ints:
    """The detected genes of any signature, in the order of their symbols."""
    symbols = {gene for members in signatures.values() for gene in members}
    columns = np.flatnonzero(match_genes(genes, symbols) & (genes["n_cells"] >= MIN_CELLS_PER_GENE))
    if len(columns) < MIN_FEATURES:
        raise InputError(
            f"Only {len(columns)} of the {len(symbols)} signature genes are detected, and {MIN_FEATURES} are needed. "
            "Signatures are gene symbols in a tab-separated GMT file."
        )
    return columns[np.argsort(genes.index.to_numpy(dtype=str)[columns])]


@dataclass(frozen=True)
class FeatureScaler:
    columns: Ints
    mean: Floats
    spread: Floats

    @classmethod
    def fit(cls, cells: Sparse, totals: Floats, columns: Ints) -> tuple[FeatureScaler, Floats]:
        """Scaling learned on the training cells, and their dense features."""
        dense = log_normalize(cells[:, columns], totals).toarray()
        mean, spread = dense.mean(axis=0), dense.std(axis=0)
        spread[spread < 1e-6] = np.inf
        dense -= mean
        dense /= spread
        return cls(columns, mean, spread), dense

    def project_cells(self, block: Sparse, totals: Floats, weights: Floats) -> Floats:
        """Features @ weights for any cells, without making the features dense."""
        scaled = weights / self.spread[:, None]
        return log_normalize(block[:, self.columns], totals) @ scaled - self.mean @ scaled
