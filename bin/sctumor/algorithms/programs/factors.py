"""One tumor's factors: non-negative matrix factorization of its malignant cells at several ranks."""

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import log_normalize, scale_rows
from sctumor.algorithms.programs.consensus import PROGRAM_GENES, GeneList, count_overlaps
from sctumor.schema.types import Floats, Sparse

MIN_CELLS, MAX_CELLS = 50, 1000
EXPRESSED_GENES, VARIABLE_GENES = 7000, 1000
MIN_CELLS_PER_GENE = 5
MAX_TOTAL = 1e5  # the published TPM / 10: reads and TPM overstate a cell's molecules
RANKS = range(4, 20, 2)
ITERATIONS = 60  # fixed, which bounds the time
SEED_GENES = 10
VARIANCE_EXPONENT = 0.25  # of a gene's SD: among equally correlated genes, the well-measured ones recur
MIN_ROBUST_OVERLAP = 35


def compute_residuals(counts: Sparse, totals: Floats, genes: pd.Index) -> tuple[Floats, pd.Index]:
    """Log expression of the most expressed genes, less its regression on depth, which would recur in every tumor."""
    means = scale_rows(counts, 1 / totals).sum(axis=0)
    is_usable = ((counts > 0).sum(axis=0) >= MIN_CELLS_PER_GENE) & ~genes.str.upper().str.startswith("MT-")
    columns = np.argsort(-means * is_usable, kind="stable")[: min(EXPRESSED_GENES, is_usable.sum())]
    logged = log_normalize(counts[:, columns], totals, min(MAX_TOTAL, float(np.median(totals)))).toarray()
    depth = np.column_stack([np.ones(len(totals)), np.log1p((counts > 0).sum(axis=1)), np.log(totals)])
    logged -= depth.astype(np.float32) @ (np.linalg.pinv(depth).astype(np.float32) @ logged)
    return logged, genes[columns]


def find_robust_factors(counts: Sparse, totals: Floats, genes: pd.Index, seed: int) -> list[GeneList]:
    """The top genes of each factor that is found twice. `counts` has at most MAX_CELLS cells.

    A factor's weights are noisy in a few hundred cells, so its genes are those that follow its heaviest ones.
    """
    from sklearn.decomposition import NMF

    residuals, genes = compute_residuals(counts, totals, genes)
    if len(genes) < VARIABLE_GENES:
        return []
    deviations = residuals.std(axis=0) + 1e-6
    variable = np.argsort(-deviations, kind="stable")[:VARIABLE_GENES]
    positive_part, seed_columns = np.maximum(residuals[:, variable], 0), []
    for rank in RANKS:
        model = NMF(rank, init="nndsvd", max_iter=ITERATIONS, tol=0, random_state=seed).fit(positive_part)
        heaviest = np.argsort(-model.components_, axis=1, kind="stable")[:, :SEED_GENES]
        seed_columns.extend(variable[heaviest])
    residuals /= deviations
    activities = residuals[:, seed_columns].sum(axis=2)
    weights = activities.T @ residuals * deviations**VARIANCE_EXPONENT
    factors = [tuple(genes[columns]) for columns in np.argsort(-weights, axis=1, kind="stable")[:, :PROGRAM_GENES]]
    is_robust = (count_overlaps(factors) >= MIN_ROBUST_OVERLAP).sum(axis=1) > 1  # each overlaps itself
    return list(dict.fromkeys(factor for factor, is_kept in zip(factors, is_robust, strict=True) if is_kept))
