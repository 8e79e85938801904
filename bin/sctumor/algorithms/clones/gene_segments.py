"""Looking up the segment of a gene or a bin."""

import numpy as np
import pandas as pd

from sctumor.reference.genome import compute_genome_positions
from sctumor.schema.types import Ints


def find_gene_segments(segments: pd.DataFrame, genes: pd.DataFrame) -> Ints:
    """For each gene, the row of the segment that has its start or, between two, of the nearest broad segment."""
    positions = compute_genome_positions(genes)
    starts, ends = compute_genome_positions(segments), compute_genome_positions(segments, "end")
    containing = (np.searchsorted(starts, positions, "right") - 1).clip(min=0)
    broad = np.flatnonzero(~segments["focal"].to_numpy(bool))
    nearest = broad[np.searchsorted((ends[broad[:-1]] + starts[broad[1:]]) // 2, positions)]
    return np.where((starts[containing] <= positions) & (positions <= ends[containing]), containing, nearest)
