"""What `sctumor export` withholds from the methods: the labels and the barcodes."""

import pandas as pd

from sctumor.schema.summary import Record


class TruthRecord(Record, frozen=True):
    """<id>.truth.json."""

    note: str  # why the labels cannot be used, or empty
    cells: dict[str, list[str | float]]  # barcode, lineage, expression_cluster, truth; for a slide, x and y


def create_cell_names(cell_count: int) -> pd.Index:
    """Methods get these instead of barcodes, which tools rewrite, and which can contain the label."""
    return pd.Index([f"cell{index}" for index in range(cell_count)], dtype=object)
