"""A slide's cell types: their profiles from matched cells or the built-in panel, and each spot's type."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import sum_by_group
from sctumor.algorithms.qc.lineage import LINEAGE_OF
from sctumor.algorithms.spatial.deconvolution import fit_bulk_weights, select_marker_genes, sum_spot_counts
from sctumor.reference.genome import PANEL_PSEUDOCOUNT, load_normal_panel
from sctumor.schema import keys
from sctumor.schema.errors import InputError
from sctumor.schema.labels import UNLABELLED
from sctumor.schema.sample import SampleResults
from sctumor.schema.spatial import NORMAL_EPITHELIUM, TUMOR, UNCERTAIN_EPITHELIUM
from sctumor.schema.types import Bools, Floats, Ints

MIN_TYPE_CELLS = 3
MAX_TYPES = 100


@dataclass(frozen=True)
class CellTypeReference:
    name: str
    label_source: str
    types: pd.Index
    is_epithelial: Bools  # for each type; true for tumor too
    columns: Ints  # indices of the slide's genes
    profiles: Floats  # types x those genes
    excluded_types: list[str] | None = None  # those of the matched cells that have under MIN_TYPE_CELLS cells


def _match_genes(slide_genes: pd.Index, reference_genes: pd.Index) -> tuple[Ints, Ints]:
    """The shared genes' indices in each. Mitochondrial genes are excluded, since they do not indicate cell type."""
    indices = pd.Series(range(len(reference_genes)), reference_genes)
    matches = indices[~reference_genes.duplicated() & (reference_genes != "")].reindex(slide_genes).to_numpy()
    columns = np.flatnonzero(~np.isnan(matches) & ~slide_genes.str.upper().str.startswith("MT-"))
    return columns, matches[columns].astype(int)


def label_cells_by_call(cells: pd.DataFrame) -> pd.Series:
    """`TUMOR` for a malignant cell, no label for an uncertain cell or a doublet, and otherwise the lineage."""
    labels = cells[keys.LINEAGE].astype(str).mask(cells[keys.CALL] == "malignant", TUMOR)
    return labels.mask((cells[keys.CALL] == "uncertain") | cells[keys.DOUBLET], "")


def build_matched_reference(
    slide: SampleResults, matched: SampleResults, labels: pd.Series, label_source: str
) -> CellTypeReference:
    """A profile for each of the `labels` of the `matched` cells."""
    name, cells = matched.summary.sample, matched.cells
    sizes = labels[~labels.str.casefold().isin(UNLABELLED)].value_counts().sort_index()
    types = sizes.index[sizes >= MIN_TYPE_CELLS]
    if not 2 <= len(types) <= MAX_TYPES:
        raise InputError(
            f"{name} has {len(types)} cell types with {MIN_TYPE_CELLS} cells or more; 2 to {MAX_TYPES} are needed."
        )
    codes = types.get_indexer(labels)
    columns, matched_columns = _match_genes(slide.genes.index, matched.genes.index)
    profiles = sum_by_group(matched.counts, codes, len(types), 1 / matched.totals)[:, matched_columns]
    epithelial_cells = (cells[keys.LINEAGE] == "epithelial") | (cells[keys.CALL] == "malignant")
    is_epithelial = (epithelial_cells.groupby(codes).mean().loc[0:] > 0.5).to_numpy()
    excluded_types = list(sizes.index[sizes < MIN_TYPE_CELLS])
    return CellTypeReference(name, label_source, types, is_epithelial, columns, profiles, excluded_types)


def build_panel_reference(slide: SampleResults) -> CellTypeReference:
    """A profile for each lineage: the sum of its cell types in the panel, weighted by a fit to the whole slide."""
    panel = load_normal_panel()
    columns, rows = _match_genes(pd.Index(slide.genes["human_symbol"].astype(str)), panel.index)
    bulk = sum_spot_counts(slide.counts)[columns]
    columns, rows, bulk = columns[bulk > 0], rows[bulk > 0], bulk[bulk > 0]
    profiles = np.maximum(2 ** panel.to_numpy()[rows].T - PANEL_PSEUDOCOUNT, 0.5)
    profiles /= profiles.sum(axis=1, keepdims=True)
    genes = select_marker_genes(profiles)
    weights = fit_bulk_weights(bulk[genes], profiles[:, genes]) if len(genes) else np.ones(len(profiles))
    lineages = np.array([LINEAGE_OF.get(name, "epithelial") for name in panel.columns])
    by_lineage = pd.DataFrame(profiles * (weights / weights.sum() + 1e-4)[:, None]).groupby(lineages).sum()
    types = by_lineage.index
    return CellTypeReference(
        "built-in panel", "lineages", types, np.asarray(types == "epithelial"), columns, by_lineage.to_numpy()
    )


def assign_spot_types(spots: pd.DataFrame, weights: Floats, reference: CellTypeReference) -> pd.Series:
    """`TUMOR` for a malignant spot, and otherwise the type with the largest weight."""
    # Epithelium may be split among several labels, and counts as one.
    epithelial_weight = weights[:, reference.is_epithelial].sum(axis=1)
    other_weights = np.where(reference.is_epithelial, 0, weights)
    is_epithelial = epithelial_weight > other_weights.max(axis=1)
    # At a tumor's edge a spot is called normal though the epithelium in it is the tumor's.
    is_normal = (spots[keys.CALL] == "normal") & (spots[keys.TUMOR_FRACTION] < epithelial_weight / 2)
    types = np.select(
        [spots[keys.CALL] == "malignant", is_epithelial & is_normal, is_epithelial],
        [TUMOR, NORMAL_EPITHELIUM, UNCERTAIN_EPITHELIUM],
        reference.types.to_numpy()[other_weights.argmax(axis=1)],
    )
    return pd.Series(types, spots.index)
