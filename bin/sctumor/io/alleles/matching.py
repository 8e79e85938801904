"""Joining allele counts to a sample's cells."""

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.barcodes import match_barcodes
from sctumor.schema.errors import InputError

MIN_MATCHED_FRACTION = 0.5
# Another library has many of the same barcodes, as empty droplets with a small fraction of a cell's molecules.
MIN_RELATIVE_DEPTH = 0.02


def select_cell_alleles(counts: AlleleCounts, barcodes: pd.Index, all_barcodes: pd.Index) -> AlleleCounts:
    """One row for each of `barcodes`, empty where `counts` lacks it. `all_barcodes` includes the filtered cells."""
    rows = match_barcodes(barcodes.append(all_barcodes), counts.barcodes)[: len(barcodes)]
    if (cell_count := int((rows >= 0).sum())) < MIN_MATCHED_FRACTION * len(barcodes):
        raise InputError(
            f"The allele counts have {cell_count:,} of the {len(barcodes):,} cells that pass QC. Their barcodes, such "
            f"as {counts.barcodes[0]}, must be those of the counts, such as {barcodes[0]}."
        )
    molecules = counts.depth.sum(axis=1)
    matched, deepest = np.median(molecules[rows[rows >= 0]]), np.median(np.sort(molecules)[-cell_count:])
    if matched < MIN_RELATIVE_DEPTH * deepest:
        raise InputError(
            f"The allele counts seem to be of another library: they have a median of {matched:g} molecules for the "
            f"cells that pass QC, and {deepest:g} for their own deepest barcodes."
        )
    selection = build_indicator_matrix(rows, len(counts.barcodes)).T.tocsr().astype(np.int32)
    return AlleleCounts(barcodes, counts.sites, selection @ counts.alternative, selection @ counts.depth)
