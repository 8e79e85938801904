"""Small statistics that several steps need."""

import numpy as np

from sctumor.schema.types import Floats


def compute_fdr(p: Floats) -> Floats:
    """Benjamini and Hochberg's, over the tests that could be made.

    scipy.stats.false_discovery_control is not used: its import takes 0.54 to 0.63 s of CPU for every sample.
    """
    p, result = np.asarray(p, float), np.full(len(p), np.nan)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    result[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return result
