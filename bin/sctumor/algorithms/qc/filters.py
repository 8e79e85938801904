"""Which barcodes are usable cells, by thresholds found in each sample."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sctumor.schema.summary import QcThresholds
from sctumor.schema.types import Bools, Floats

MADS = 5
# Automatic thresholds stay in these ranges. Small lymphocytes are outliers among large tumor cells, and viable
# malignant cells run high in mitochondrial RNA; neither is damage.
MIN_GENES_RANGE = (100, 400)
MITO_PERCENT_RANGE = (50, 95)
# A cell with this share of the median cell's genes has kept its cytoplasm, whatever its mitochondrial share.
INTACT_SHARE = 0.3
EMPTY_GENES = 50  # where most barcodes have fewer, the matrix is unfiltered
AMBIENT_FOLD = 5


def _compute_median_and_range(values: Floats) -> tuple[float, float]:
    median = float(np.median(values))
    return median, MADS * 1.4826 * float(np.median(np.abs(values - median)))


def estimate_empty_droplet_threshold(totals: Floats) -> float:
    """The fewest counts of a cell in an unfiltered matrix.

    Cell Ranger's first rule, a tenth of the top cells' counts, lowered to a few times the ambient level where
    that is less, so that small cells survive beside large ones.
    """
    ranked = np.sort(totals[totals > 0])[::-1]
    cell_count = min(3000, len(ranked))
    for _ in range(10):
        threshold = float(ranked[cell_count // 100]) / 10
        cell_count = int((ranked >= threshold).sum())
    below = ranked[cell_count:].astype(float)
    if len(below) == 0:
        return threshold
    # Weighted by counts, since most barcodes are sequencing errors with one or two.
    ambient = below[np.searchsorted(below.cumsum(), below.sum() / 2)]
    return min(threshold, AMBIENT_FOLD * float(ambient))


def filter_barcodes(
    metrics: pd.DataFrame,
    excluded: Mapping[str, Bools] | None = None,
    min_counts: float | None = None,
    min_genes: int | None = None,
    max_mito_percent: float | None = None,
) -> tuple[pd.Series, QcThresholds]:
    """Why each barcode is filtered ("" if it passes), and the thresholds used. `excluded`: barcodes by reason."""
    excluded = excluded or {}
    eligible = ~np.any([np.zeros(len(metrics), bool), *excluded.values()], axis=0)
    totals, genes, mito = (metrics[name].to_numpy() for name in ("total_counts", "n_genes", "mito_percent"))
    unfiltered = bool(totals[eligible].any() and np.median(genes[eligible]) < EMPTY_GENES)
    if min_counts is None:
        min_counts = estimate_empty_droplet_threshold(totals[eligible]) if unfiltered else 0.0
    cells = eligible & (totals >= min_counts) & (genes >= (min_genes or MIN_GENES_RANGE[0]))

    gene_limit, mito_limit, intact_genes = float(MIN_GENES_RANGE[0]), float(MITO_PERCENT_RANGE[0]), 0.0
    if cells.any():
        median, spread = _compute_median_and_range(np.log(genes[cells]))
        gene_limit = float(np.clip(np.exp(median - spread), *MIN_GENES_RANGE))
        intact_genes = INTACT_SHARE * np.exp(median)
        mito_limit = float(np.clip(sum(_compute_median_and_range(mito[cells])), *MITO_PERCENT_RANGE))
    thresholds = QcThresholds(
        round(min_counts, 1),
        min_genes or round(gene_limit),
        round(mito_limit, 1) if max_mito_percent is None else max_mito_percent,
    )
    is_exempt = (genes >= intact_genes) & (max_mito_percent is None)
    reasons = {
        "": np.zeros(len(totals), bool),
        **excluded,
        "empty droplet" if unfiltered else "too few counts": totals < thresholds.min_counts,
        "too few genes": genes < thresholds.min_genes,
        "high mitochondrial share": (mito > thresholds.max_mito_percent) & ~is_exempt,
    }
    codes = np.argmax(list(reasons.values()), axis=0)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(reasons))), index=metrics.index), thresholds
