"""The bounded set of cells that the network is trained on and clones are found in."""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.blocks import sample_stratified_rows, take_rows
from sctumor.schema.sample import Sample
from sctumor.schema.types import Ints, Sparse

MAX_CELLS = 2000


@dataclass(frozen=True)
class Subset:
    rows: Ints
    counts: Sparse


def choose_subset(sample: Sample, group: Ints, eligible_rows: Ints, seed: int) -> Subset:
    rows = eligible_rows[sample_stratified_rows(group[eligible_rows], MAX_CELLS, np.random.default_rng(seed))]
    return Subset(rows, take_rows(sample.counts, rows))
