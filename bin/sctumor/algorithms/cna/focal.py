"""Focal amplifications and deletions: runs of a few genes, which clipping and bins hide from the arm test.

The null is the group's own distribution of residuals about the surrounding copy number, among genes of similar
expression and similar variation between normal cell types. The alternative is that distribution, shifted by a fold
change that the genes of one window share. One gene adds only bounded evidence, so an event needs several.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from sctumor.algorithms.cna.axis import GeneAxis
from sctumor.algorithms.cna.baseline import Fit, GeneLevels
from sctumor.reference.genome import PANEL_PSEUDOCOUNT
from sctumor.schema.types import Floats, Ints

LOG2_FOLDS = np.array([-6, 1.5, 2, 3, 4])
# Cells rarely survive the loss of all copies of several expressed genes.
FOLD_PRIORS = np.array([0.004, 0.249, 0.249, 0.249, 0.249])
WINDOW_GENES = np.array([3, 4, 5, 6, 8, 10, 12, 15, 19, 24, 30])
MAX_OVERLAP_GAIN = len(LOG2_FOLDS) * (WINDOW_GENES + WINDOW_GENES.max()).sum()  # the windows that can meet one
BACKGROUND_BINS = 9  # their running median is the surrounding copy number
FAMILY_REACH = 10  # genes on either side
LEVEL_STRATA, VARIATION_STRATA = 8, 3
# The histogram of log2 residuals. Its first class has all genes under an eighth of their expected level: a homozygous
# deletion keeps the few molecules of ambient RNA and of misassigned cells.
MIN_RESIDUAL, MAX_RESIDUAL, RESIDUAL_STEP, SMOOTHING_SD = -3, 6, 0.25, 0.3
PSEUDO_GENES = 4  # spread over each histogram
ABSENT_LOG_RATIO = -1.0  # log10
SILENT_FRACTION = 0.1  # of an event's genes, whose expression does not follow their copy number


@dataclass(frozen=True)
class FocalEvent:
    genes: slice  # of the axis
    fold_index: int  # in LOG2_FOLDS
    log_bayes_factor: float  # log10, against no event in the genome

    @property
    def is_amplification(self) -> bool:
        return bool(LOG2_FOLDS[self.fold_index] > 0)

    @property
    def state(self) -> str:
        return "amplification" if self.is_amplification else "deep_loss"

    def overlaps(self, other: FocalEvent) -> bool:
        return bool(self.genes.start < other.genes.stop and other.genes.start < self.genes.stop)


@dataclass(frozen=True)
class GeneScores:
    """One group's genes."""

    observed: Floats  # CPM
    expected: Floats  # CPM at the surrounding copy number
    background: Floats  # log2 of that copy number
    log_ratios: Floats  # LOG2_FOLDS x genes: the natural log likelihood ratio of that fold change to none

    def score_event(self, event: FocalEvent) -> float:
        """The log10 likelihood ratio for an event that was found in another group."""
        has_same_sign = (LOG2_FOLDS > 0) == event.is_amplification
        return float(self.log_ratios[has_same_sign, event.genes].sum(axis=1).max() / np.log(10))

    def lacks_event(self, event: FocalEvent) -> bool:
        return self.score_event(event) <= ABSENT_LOG_RATIO

    def measure_fold(self, event: FocalEvent) -> float:
        """log2 of the event's fold change: the median of its genes, weighted by their precision."""
        observed, expected = self.observed[event.genes], self.expected[event.genes]
        folds = observed / expected
        ratios = np.log2(folds.clip(min=2 ** float(LOG2_FOLDS[0])))
        weights = (expected / (expected + PANEL_PSEUDOCOUNT)) ** 2
        return float(np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf"))


@cache
def _build_shift_matrices() -> Floats:
    """(No change, then LOG2_FOLDS) x classes x classes: where each class of residuals moves to, with smoothing."""
    centers = np.arange(MIN_RESIDUAL, MAX_RESIDUAL + RESIDUAL_STEP, RESIDUAL_STEP)
    shifts = np.r_[0, LOG2_FOLDS][:, None]
    shifted = (centers + shifts).clip(MIN_RESIDUAL, MAX_RESIDUAL)
    shifted[:, 0] = centers[0]
    kernel = np.exp(-(((centers - shifted[..., None]) / SMOOTHING_SD) ** 2) / 2)
    return kernel / kernel.sum(axis=2, keepdims=True)


class FocalScanner:
    def __init__(self, axis: GeneAxis) -> None:
        self.axis = axis
        self.chromosome_of_bin = pd.factorize(axis.bins["chromosome"].to_numpy())[0]
        self.chromosomes = self.chromosome_of_bin[axis.bin]  # of the genes
        self.variation_order = np.argsort(np.log2(axis.panel + PANEL_PSEUDOCOUNT).std(axis=1), kind="stable")
        # Tandem paralogs, such as CSN1S1, CSN2 and CSN3, are regulated together, so they count as one gene.
        family = pd.factorize(axis.symbols.str.replace(r"^([A-Z]{2,4}).*", r"\1", regex=True))[0]
        neighbors = sliding_window_view(np.pad(family, FAMILY_REACH, constant_values=-1), 2 * FAMILY_REACH + 1)
        self.gene_weights = (1 / (neighbors == family[:, None]).sum(axis=1)).astype(np.float32)

    def _compute_background(self, ratio: Floats) -> Floats:
        """For each gene, the running median of the bins' log2 `ratio` on its chromosome."""
        chromosome, reach = self.chromosome_of_bin, BACKGROUND_BINS // 2
        first, last = np.searchsorted(chromosome, chromosome), np.searchsorted(chromosome, chromosome, "right") - 1
        centers = np.clip(np.arange(len(ratio)), first + reach, last - reach)
        windows = np.clip(centers[:, None] + np.arange(-reach, reach + 1), first[:, None], last[:, None])
        return np.median(ratio[windows], axis=1).astype(np.float32)[self.axis.bin]

    def _stratify_genes(self, expected: Floats) -> Ints:
        """Quantiles of `expected`, each divided into quantiles of the variation between normal cell types."""
        strata, gene_count = np.empty(len(expected), int), len(expected)
        strata[np.argsort(expected, kind="stable")] = np.arange(gene_count) * LEVEL_STRATA // gene_count
        order = self.variation_order[np.argsort(strata[self.variation_order].astype(np.int8), kind="stable")]
        strata[order] = np.arange(gene_count) * LEVEL_STRATA * VARIATION_STRATA // gene_count
        return strata

    def score_genes(self, fit: Fit) -> GeneScores:
        """Against the diploid baseline."""
        return self._score_levels(fit.levels, fit.profile.ratio)

    def compare_genes(self, molecules: Floats, control_molecules: Floats, fit: Fit) -> GeneScores:
        """Against cells of the same type, which predict each gene better. `fit` is that of `molecules`."""
        pseudocount, totals = fit.levels.pseudocount, (2**fit.levels.observed - fit.levels.pseudocount).sum()
        observed, predicted = (
            np.log2(sums * totals / sums.sum() + pseudocount) for sums in (molecules, control_molecules)
        )
        ratios = np.bincount(self.axis.bin, (observed - predicted).clip(-1, 1)) / np.bincount(self.axis.bin)
        return self._score_levels(GeneLevels(observed, predicted, pseudocount), ratios)

    def _score_levels(self, levels: GeneLevels, bin_log_ratios: Floats) -> GeneScores:
        pseudocount, background = levels.pseudocount, self._compute_background(bin_log_ratios)
        observed = np.maximum(2**levels.observed - pseudocount, 0)
        expected = np.maximum(2**levels.predicted - pseudocount, 0.05 * pseudocount) * 2**background
        residual = np.log2(np.clip(observed / expected, 2.0**MIN_RESIDUAL, 2.0**MAX_RESIDUAL))
        classes, strata = np.rint((residual - MIN_RESIDUAL) / RESIDUAL_STEP).astype(int), self._stratify_genes(expected)
        shifts = _build_shift_matrices()
        class_count = shifts.shape[1]
        histograms = np.bincount(strata * class_count + classes, minlength=(strata.max() + 1) * class_count)
        densities = histograms.reshape(-1, class_count) @ shifts + PSEUDO_GENES / class_count
        log_ratios = np.log(SILENT_FRACTION + (1 - SILENT_FRACTION) * densities[1:] / densities[0]).astype(np.float32)
        return GeneScores(observed, expected, background, log_ratios[:, strata, classes] * self.gene_weights)

    def find_events(self, scores: GeneScores, min_log_bayes_factor: float) -> list[FocalEvent]:
        """The best windows that do not overlap, best first. An event's Bayes factor sums all windows that it meets."""
        chromosome, gene_count = self.chromosomes, len(self.axis.bin)
        sums = np.pad(scores.log_ratios.cumsum(axis=1), ((0, 0), (1, 0)))
        log_priors = np.log(FOLD_PRIORS / len(WINDOW_GENES) / gene_count).astype(np.float32)[:, None]
        # No window scores more than the best run of any length, and few groups have one near the threshold.
        best_run = (sums - np.minimum.accumulate(sums, axis=1) + log_priors).max()
        if (best_run + np.log(MAX_OVERLAP_GAIN)) / np.log(10) < min_log_bayes_factor:
            return []
        windows = np.full((len(WINDOW_GENES), *scores.log_ratios.shape), -np.inf, np.float32)  # by their first gene
        for by_fold, size in zip(windows, WINDOW_GENES, strict=True):
            is_inside = chromosome[: gene_count - size + 1] == chromosome[size - 1 :]
            np.copyto(by_fold[:, : len(is_inside)], sums[:, size:] - sums[:, :-size] + log_priors, where=is_inside)
        events: list[FocalEvent] = []
        while True:
            size_index, fold_index, start = map(int, np.unravel_index(windows.argmax(), windows.shape))
            stop = start + int(WINDOW_GENES[size_index])
            overlapping = [
                by_fold[:, max(start - size + 1, 0) : stop] for by_fold, size in zip(windows, WINDOW_GENES, strict=True)
            ]
            log_bayes_factor = float(np.logaddexp.reduce(np.hstack(overlapping), axis=None) / np.log(10))
            if log_bayes_factor < min_log_bayes_factor:
                return events
            events.append(FocalEvent(slice(start, stop), fold_index, log_bayes_factor))
            for view in overlapping:
                view[:] = -np.inf
