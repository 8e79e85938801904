"""What QC records for the caller besides clusters: light chains, resemblance to a tumor, and signs of merging."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import stack_blocks
from sctumor.algorithms.qc.clusters import Clustering
from sctumor.algorithms.qc.donors import Y_GENES, find_donor_column, has_both_sexes, has_mixed_y_status
from sctumor.algorithms.qc.light_chains import KAPPA_GENES, LAMBDA_GENES, assign_light_chains, find_mature_b_clusters
from sctumor.algorithms.qc.resemblance import compute_logits, find_scorable_clusters
from sctumor.schema.constants import LEUKOCYTES, MESENCHYMAL
from sctumor.schema.types import Floats, Ints, Matrix


@dataclass(frozen=True)
class CellMarkers:
    light_chains: Ints
    resemblance: Floats
    merged_signs: list[str]

    @classmethod
    def create_empty(cls, cell_count: int) -> CellMarkers:
        """For a slide, whose spots are mixtures."""
        return cls(np.zeros(cell_count, np.int8), np.full(cell_count, np.nan, np.float32), [])


def measure_markers(
    counts: Matrix,
    genes: pd.DataFrame,
    annotations: pd.DataFrame,
    totals: Floats,
    to_molecules: Floats,
    clustering: Clustering,
    lineages: Ints,
    organism: str,
) -> CellMarkers:
    """`lineages` are the clusters'."""
    symbols = genes.index.str.upper()
    gene_sets = (KAPPA_GENES, LAMBDA_GENES, ["XIST"], *([gene] for gene in Y_GENES))
    indicator = np.column_stack([symbols.isin(names) for names in gene_sets]).astype(np.float32)
    molecules = stack_blocks(lambda block, rows: block @ indicator, counts, "Reading markers") * to_molecules[:, None]
    is_b_cell = find_mature_b_clusters(clustering.profiles, lineages, symbols)[clustering.clusters]
    resemblance = np.full(len(totals), np.nan, np.float32)
    if organism == "human":
        is_scorable = find_scorable_clusters(clustering.profiles, lineages, genes["human_symbol"])
        scored = np.flatnonzero(is_scorable[clustering.clusters[clustering.landmarks]])
        cells = clustering.landmark_counts[scored]
        resemblance[clustering.landmarks[scored]] = compute_logits(cells, genes["human_symbol"])
    chains, xist, y_genes, depth = molecules[:, :2], molecules[:, 2], molecules[:, 3:], totals * to_molecules
    if "XIST" in symbols:
        is_mixed = has_both_sexes(xist, y_genes.sum(axis=1))
    else:
        is_stromal = np.isin(lineages, [*LEUKOCYTES, *MESENCHYMAL])[clustering.clusters]
        is_mixed = has_mixed_y_status(y_genes[is_stromal], clustering.clusters[is_stromal], depth[is_stromal])
    column = find_donor_column(annotations)
    signs = [f"the annotation '{column}' has several values"] * bool(column)
    signs += ["it has both female and male cells"] * is_mixed
    return CellMarkers(assign_light_chains(chains, depth, is_b_cell, symbols), resemblance, signs)
