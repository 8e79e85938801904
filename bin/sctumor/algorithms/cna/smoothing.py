"""Smoothing along each chromosome."""

import numpy as np

from sctumor.schema.types import Floats, Ints

WINDOW_BINS = 9  # a pyramid about 150 genes wide at half its height
# The ratio is floored before the logarithm: in a shallow cell a window can hold no molecule at all.
MIN_RATIO = 0.25


def build_pyramid_kernel(chromosome: Ints, window: int = WINDOW_BINS) -> Floats:
    """Bins x bins weights of a pyramid window that stops at each chromosome's ends."""
    position = np.arange(len(chromosome))
    height = np.maximum((window + 1) / 2 - np.abs(position[:, None] - position), 0)
    return (height * (chromosome[:, None] == chromosome)).astype(np.float32)


def smooth_rows(values: Floats, weights: Floats, kernel: Floats) -> Floats:
    """The weighted running mean of each row."""
    weights = weights + np.float32(1e-9)
    return ((values * weights) @ kernel) / (weights @ kernel)


def smooth_log_ratios(ratio: Floats, weights: Floats, kernel: Floats) -> Floats:
    """log2 copy ratio along the genome, centered on each cell's median."""
    logged = np.log2(np.maximum(smooth_rows(ratio, weights, kernel), MIN_RATIO))
    return logged - np.median(logged, axis=1, keepdims=True)
