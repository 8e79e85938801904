"""The zero of a clone's log2 ratios: the level of its commonest whole number of copies.

Expression shows copy number only up to a factor. A median of the genome may lie between two copy numbers, so the
segments' levels are fitted to a grid of whole numbers instead.
"""

import numpy as np

from sctumor.schema.types import Floats

COPY_CHANGES = np.arange(-2, 7)
# Of a segment: each further copy is this much rarer, so the zero is the commonest copy number.
CHANGE_LOG_PRIORS = -1.2 * np.abs(COPY_CHANGES)
# The change in ratio that one copy makes: the tumor's fraction of the RNA over its ploidy.
COPY_STEPS = np.array([0.5, 0.42, 0.33, 0.25, 0.18])
LEVEL_SD = 0.07  # of a segment's level about its copy number's
OUTLIER_DENSITY = 0.02  # for subclonal and very high levels
ZERO_CANDIDATES = np.arange(-1.2, 1.2, 0.01)
# The probability that both alleles have equally many copies. With an odd change it is that of a wrong ploidy.
BALANCE_PROBABILITIES = np.select([COPY_CHANGES == 0, COPY_CHANGES % 2 == 0], [0.75, 0.3], 0.02)
MAX_ANCHOR_DISTANCE = 0.15


def fit_zero_level(
    levels: Floats,
    variances: Floats,
    weights: Floats,
    imbalance_log_ratios: Floats | None = None,
    anchor: float | None = None,
) -> float:
    """The arrays describe segments, with `weights` in chromosome arms.

    `imbalance_log_ratios`: the natural log likelihood ratios of unequal to equal alleles. `anchor`: the level at which
    a related clone has its zero. Near it is the only zero that keeps their shared segments in one state.
    """
    ratios = 1 + COPY_STEPS[:, None] * COPY_CHANGES
    priors = np.exp(CHANGE_LOG_PRIORS) / np.exp(CHANGE_LOG_PRIORS).sum() * np.ones((len(levels), 1))
    if imbalance_log_ratios is not None:
        is_balanced = 1 / (1 + np.exp(imbalance_log_ratios.clip(-30, 30)))[:, None]
        priors *= 2 * (is_balanced * BALANCE_PROBABILITIES + (1 - is_balanced) * (1 - BALANCE_PROBABILITIES))
    zeros = (
        ZERO_CANDIDATES if anchor is None else anchor + ZERO_CANDIDATES[np.abs(ZERO_CANDIDATES) < MAX_ANCHOR_DISTANCE]
    )
    # Zeros x steps x segments x changes.
    errors = (levels - zeros[:, None])[:, None, :, None] - np.log2(ratios.clip(min=0.01))[:, None]
    variance = (variances + LEVEL_SD**2)[:, None]
    densities = priors * np.exp(-(errors**2) / variance / 2) / np.sqrt(2 * np.pi * variance)
    totals = densities.sum(axis=3) + OUTLIER_DENSITY
    zero_index, step_index = np.unravel_index((np.log(totals) @ weights).argmax(), totals.shape[:2])
    # The grid only chooses the segments, since the steps of real clones are not exactly those of the model.
    is_unchanged = densities[zero_index, step_index, :, COPY_CHANGES == 0][0] / totals[zero_index, step_index]
    return float(np.average(levels, weights=is_unchanged * weights / variance[:, 0] + 1e-300))
