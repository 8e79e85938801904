"""Predict a group's diploid expression, and read copy number from what is left.

log2(CPM + pseudocount) of the group's summed counts is ridge-regressed on the same of 81 normal cell types, on
gene length and density, and on the residuals of known normal cells, which carry the platform's bias. Cell type
explains genes scattered along the genome, so a copy-number change stays in the residual.
"""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.cna.arms import ARM_FLOOR, Arms, Profile
from sctumor.algorithms.cna.axis import GeneAxis
from sctumor.reference.genome import PANEL_PSEUDOCOUNT
from sctumor.schema.types import Floats, Ints

PENALTY = 0.02  # ridge penalty for each gene
FITTED_GENES = 6000  # those with the highest prediction, never the highest count: that would hide losses
FITTED_SHARE = 0.7
CLIP = 2.0  # residuals are clipped at this many SD
MIN_PSEUDO_MOLECULES = 1.5  # in a shallow group, 10 CPM is a fraction of a molecule
PSEUDOCOUNT_STEPS = 3  # in each doubling, so that groups of like depth share the panel's logarithms
ROUNDS = 3
CALIBRATION_STRATA = 12


@dataclass(frozen=True)
class GeneLevels:
    """log2(CPM + pseudocount) of every gene of the axis, fitted or not, with nothing clipped."""

    observed: Floats
    predicted: Floats
    pseudocount: float


@dataclass(frozen=True)
class Fit:
    profile: Profile
    residual: Floats  # for each gene, clipped; zero where the gene was not fitted
    expected: Floats  # each gene's share of a diploid cell's molecules; zero where the gene was not fitted
    levels: GeneLevels


class Baseline:
    def __init__(self, axis: GeneAxis, bias: Floats | None = None) -> None:
        """`bias`: two rows, the log2 ratio that normal cells show in each bin and the variance of that estimate."""
        self.axis = axis
        self.bias = np.zeros((2, len(axis.bins))) if bias is None else bias
        self.gene_bias = 2 ** self.bias[0, axis.bin]
        self.arms = Arms(axis.bins)
        self.scale = float(axis.panel.sum(axis=0).mean())  # what the panel's million comes to on these genes
        self._panel_designs: dict[np.float32, Floats] = {}  # by pseudocount

    def fit(self, molecules: Floats, references: Floats) -> Fit:
        """`molecules`: the group's sum on the axis's genes. `references`: residuals of normal groups x genes."""
        return self.fit_variants(molecules[None], references)[0]

    def fit_variants(self, molecules: Floats, references: Floats) -> list[Fit]:
        """Fit several versions of one group, which share their genes and their design."""
        totals = np.maximum(molecules.sum(axis=1, keepdims=True), 1.0)
        # Where a few molecules were copied many times, the smallest sums show what one is worth.
        molecule = max(np.quantile(molecules[molecules > 0], 0.25), 1) if molecules.any() else 1
        fold = max(MIN_PSEUDO_MOLECULES * molecule * self.scale / totals.mean() / PANEL_PSEUDOCOUNT, 1)
        pseudocount = np.float32(
            PANEL_PSEUDOCOUNT * 2 ** (round(PSEUDOCOUNT_STEPS * np.log2(fold)) / PSEUDOCOUNT_STEPS)
        )
        observed = np.log2(molecules / self.gene_bias * (self.scale / totals) + pseudocount).astype(np.float32)
        if pseudocount not in self._panel_designs:
            self._panel_designs[pseudocount] = np.hstack([np.log2(self.axis.panel + pseudocount), self.axis.covariates])
        panel = self._panel_designs[pseudocount]

        def select_design(genes: Ints | slice) -> Floats:
            return np.hstack([panel[genes], references[:, genes].T], dtype=np.float32)

        def predict_all_genes(ridge: _Ridge, target: Floats) -> Floats:
            coefficients = ridge.solve_coefficients(target)
            slopes = panel @ coefficients[: panel.shape[1]] + coefficients[panel.shape[1] :] @ references
            return slopes + (target.mean() - ridge.means @ coefficients)

        # A first fit on every third gene only chooses the genes.
        first = predict_all_genes(_Ridge(select_design(slice(None, None, 3))), observed.mean(axis=0)[::3])
        fitted_count = max(min(FITTED_GENES, int(FITTED_SHARE * len(first))), 1)
        genes = np.sort(np.argsort(-first, kind="stable")[:fitted_count])
        ridge = _Ridge(select_design(genes))
        fits = []
        for row in observed:
            predicted, residual = ridge.fit_clipped(row[genes])
            levels = GeneLevels(row, predict_all_genes(ridge, predicted + residual), float(pseudocount))
            fits.append(self._build_fit(genes, predicted, residual, levels))
        return fits

    def _build_fit(self, genes: Ints, predicted: Floats, residual: Floats, levels: GeneLevels) -> Fit:
        observed, pseudocount = levels.observed[genes], levels.pseudocount
        # d(observed) / d(log2 copy number): the pseudocount attenuates weakly expressed genes.
        response = np.clip(1 - pseudocount / 2**predicted, 0.05, 1)

        full_residual, expected = np.zeros((2, len(self.axis.bin)), np.float32)
        full_residual[genes] = residual
        # Where a gene was clipped, the excess is the cell type's own, and belongs in the baseline.
        level = 2 ** (observed - residual) * _compute_mean_ratio(predicted, residual) - pseudocount
        expected[genes] = np.maximum(level, 0.02 * pseudocount) * self.gene_bias[genes]
        profile = self._build_profile(self.axis.bin[genes], residual, response)
        return Fit(profile, full_residual, expected / expected.sum(), levels)

    def _build_profile(self, gene_bin: Ints, residual: Floats, response: Floats) -> Profile:
        bin_count = len(self.axis.bins)
        weight = np.bincount(gene_bin, response**2, bin_count)
        ratio = np.bincount(gene_bin, response * residual, bin_count) / np.maximum(weight, 1e-9)
        scatter = residual - response * ratio[gene_bin]
        within_bins = np.average(scatter**2, weights=response**2) / max(1 - bin_count / len(residual), 0.5)
        # Neighboring genes are co-regulated, so bins can scatter more than their genes imply.
        variance = max(within_bins, self.arms.estimate_noise_scale(ratio, weight), 1e-6)
        return Profile(ratio, weight / variance, ARM_FLOOR**2 + self.bias[1])


class _Ridge:
    def __init__(self, design: Floats) -> None:
        """`design` is centered in place."""
        self.means = np.full(len(design), 1 / len(design), np.float32) @ design
        design -= self.means
        self.centered = design
        self.gram = (self.centered.T @ self.centered).astype(float) + PENALTY * len(design) * np.eye(design.shape[1])

    def solve_coefficients(self, target: Floats) -> Floats:
        moments = self.centered.T @ (target - target.mean()).astype(np.float32)
        return np.linalg.solve(self.gram, moments).astype(np.float32)

    def fit_clipped(self, observed: Floats) -> tuple[Floats, Floats]:
        """The prediction, and the clipped residuals."""
        target = observed
        for _ in range(ROUNDS):
            predicted = self.centered @ self.solve_coefficients(target) + target.mean()
            # Clipped about zero, as a score test is: clipping about each arm's mean gives the null heavier tails.
            clip_limit = CLIP * np.sqrt(np.pi / 2) * np.abs(observed - predicted).mean()
            residual = np.clip(observed - predicted, -clip_limit, clip_limit)
            target = predicted + residual
        return predicted, residual


def _compute_mean_ratio(predicted: Floats, residual: Floats) -> Floats:
    """The mean of 2^residual at each level of expression: a mean of logs understates a mean of counts."""
    strata = np.array_split(np.argsort(predicted), min(CALIBRATION_STRATA, len(predicted)))
    return np.interp(predicted, [predicted[s].mean() for s in strata], [(2 ** residual[s]).mean() for s in strata])
