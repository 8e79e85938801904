"""Finding the cells of a population that share a focal event, where they form no cluster of their own.

Adjacent genes then vary together from cell to cell.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.algorithms.cna.cells import DISPERSION
from sctumor.schema.types import Bools, Floats, Ints, Sparse

SCANNED_GENES = 4000  # the most abundant
WINDOW_SIZES = (5, 8)  # in scanned genes
MAX_RESIDUAL = 3.0
MAX_PAIR_Z = 4.0  # so that one pair of co-regulated genes is not enough
MIN_WINDOW_Z = 5.0
CARRIER_FOLD = 4.0
EM_ITERATIONS = 30


@dataclass(frozen=True)
class Window:
    z: float
    genes: Ints  # columns of the molecules
    counts: Floats  # cells x genes
    expected: Floats  # likewise, from each cell's depth and group

    def assign_cells(self) -> tuple[Bools, Bools]:
        """The cells with the higher level and, as cells x genes, the same without each gene's own counts."""
        fraction = 0.3
        for _ in range(EM_ITERATIONS):
            lower = self.expected / (1 + (CARRIER_FOLD - 1) * fraction)
            log_ratios = compute_fold_log_ratios(self.counts, lower, CARRIER_FOLD)
            log_odds = special.logit(fraction) + log_ratios.sum(axis=1)
            fraction = (special.expit(log_odds).sum() + 1) / (len(log_odds) + 2)
        return log_odds > 0, log_odds[:, None] > log_ratios


def compute_fold_log_ratios(counts: Floats, expected: Floats, fold: Floats | float) -> Floats:
    """The negative binomial's natural log likelihood ratio of a mean of `fold` x `expected` to `expected`."""
    odds = DISPERSION * expected
    return counts * np.log(fold) - (counts + 1 / DISPERSION) * (np.log1p(fold * odds) - np.log1p(odds))


def find_covarying_window(molecules: Sparse, groups: Ints, chromosomes: Ints, gene_weights: Floats) -> Window | None:
    """The adjacent genes that are most correlated within `groups`, if that is beyond chance."""
    totals = molecules.sum(axis=0)
    genes = np.sort(np.argsort(-totals, kind="stable")[: min(SCANNED_GENES, np.count_nonzero(totals))])
    if len(genes) <= max(WINDOW_SIZES):
        return None
    counts, depth = molecules[:, genes].toarray(), molecules.sum(axis=1)
    indicator = build_indicator_matrix(groups, groups.max() + 1)
    expected = (indicator @ counts / np.maximum(indicator @ depth, 1)[:, None])[groups] * depth[:, None] + 1e-6
    residuals = (counts - expected) / np.sqrt(expected + DISPERSION * expected**2)
    np.clip(residuals, -MAX_RESIDUAL, MAX_RESIDUAL, out=residuals)
    residuals -= residuals.mean(axis=0)
    residuals *= gene_weights[genes] / (np.linalg.norm(residuals, axis=0) + 1e-9)
    sums = {}
    for lag in range(1, max(WINDOW_SIZES)):
        z = np.sqrt(len(groups)) * np.einsum("cg,cg->g", residuals[:, :-lag], residuals[:, lag:])
        z = (z - np.median(z)).clip(-MAX_PAIR_Z, MAX_PAIR_Z) * (chromosomes[genes[:-lag]] == chromosomes[genes[lag:]])
        sums[lag] = np.r_[0, z.cumsum()]
    candidates = []
    for size in WINDOW_SIZES:
        z = np.zeros(len(genes) - size + 1)
        for lag in range(1, size):
            z += sums[lag][size - lag :] - sums[lag][: len(z)]
        candidates.append((z.max() / np.sqrt(size * (size - 1) / 2), int(z.argmax()), size))
    best_z, start, size = max(candidates)
    columns = slice(start, start + size)
    return Window(best_z, genes[columns], counts[:, columns], expected[:, columns]) if best_z >= MIN_WINDOW_Z else None
