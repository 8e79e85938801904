"""A false discovery rate from reassigning the patients to the conditions (Tusher et al. 2001).

Many genes are on in some patients and off in others. Among a few patients some of those follow the conditions by
chance, with a p that the t distribution makes far too small. They follow any other assignment as often.
"""

import math

import numpy as np

from sctumor.algorithms.cohort.linear_model import Layout
from sctumor.schema.types import Floats, Ints

MAX_PERMUTATIONS = 20  # so a lone gene reaches an FDR of 0.05 only if it beats every gene of every permutation


def count_assignments(layout: Layout, observation_count: int) -> int:
    """Those other than the observed one. Exchanging the two conditions gives the same test, and is not counted."""
    if layout.is_paired:
        return int(2 ** (layout.first_count - 1) - 1)
    return math.comb(observation_count, layout.first_count) // (1 + (2 * layout.first_count == observation_count)) - 1


def draw_permutations(layout: Layout, observation_count: int, seed: int) -> list[Ints]:
    """Orders of the observations, each for a distinct other assignment. A pair's two observations are only swapped."""
    rng, identity = np.random.default_rng(seed), np.arange(observation_count)

    def get_assignment(order: Ints) -> frozenset[frozenset[int]]:
        return frozenset(map(frozenset, layout.split_conditions(order)))

    orders = {get_assignment(identity): identity}
    while len(orders) <= min(MAX_PERMUTATIONS, count_assignments(layout, observation_count)):
        order = rng.permuted(identity.reshape(2, -1) if layout.is_paired else identity, axis=0).ravel()
        orders.setdefault(get_assignment(order), order)
    return list(orders.values())[1:]


def compute_permutation_fdr(p: Floats, null_p: Floats, assignment_count: int) -> Floats:
    """The number of tests expected at or below each p, from the pooled `null_p`, over the number observed.

    One in `assignment_count` is added to the expectation: no rarer event can be told from chance.
    """
    order = np.argsort(p)
    expected = np.searchsorted(np.sort(null_p), p[order], "right") * len(p) / len(null_p) + 1 / assignment_count
    fdr = np.empty(len(p))
    fdr[order] = np.minimum.accumulate((expected / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(fdr, 1)
