"""The built-in profiles of cell types: the panel of normal cells, refined by the marker levels of cell_states.toml."""

import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from sctumor.reference.genome import DATA_DIRECTORY, PANEL_PSEUDOCOUNT, load_normal_panel
from sctumor.schema.cell_types import CellTypeProfiles, list_ancestors

# The atlas's profiles have about this fraction of other types' markers, from ambient RNA and doublets.
ATLAS_CONTAMINATION = 0.02
OFF_FRACTION = 0.02  # of a gene's level in another state of the same atlas column
# Markers whose human counterpart is not a one-to-one ortholog.
MOUSE_HOMOLOGS = {
    "Lyz2": "LYZ", "H2-Aa": "HLA-DRA", "H2-Eb1": "HLA-DRB1", "H2-Ab1": "HLA-DPB1", "Cd8b1": "CD8B", "Fcgr4": "FCGR3A",
    "Hbb-bs": "HBB", "Hba-a1": "HBA1", "Hba-a2": "HBA2", "Ccl21a": "CCL21", "Ins2": "INS", "Car1": "CA1", "Car4": "CA4",
    "Igha": "IGHA1", "Fcer2a": "FCER2", "Cd24a": "CD24", "Ms4a6c": "MS4A6A", "Fcgr3": "FCGR2A", "Ftl1": "FTL",
    "C1ra": "C1R", "C1s1": "C1S",
}  # fmt: skip


def get_comparable_symbols(genes: pd.DataFrame) -> pd.Index:
    """For each of a sample's genes, its human symbol or, if it has none, its own in upper case."""
    symbols = genes.index.astype(object)  # isin takes 0.08 s on Arrow strings
    names = pd.Index([MOUSE_HOMOLOGS.get(symbol, symbol.upper()) for symbol in symbols], dtype=object)
    orthologs = pd.Index(genes["human_symbol"], dtype=object)
    # Lyz3's ortholog is LYZ, but that name is for Lyz2.
    return names.where(symbols.isin(MOUSE_HOMOLOGS) | orthologs.isin([*names, ""]), orthologs)


@cache
def _parse_levels(text: str) -> dict[str, float]:
    return {gene: float(level) for gene, level in (entry.split("=") for entry in text.split())}


def _iterate_states(tables: dict[str, Any], organism: str) -> Iterator[tuple[str, str, dict[str, float]]]:
    """The cell type, atlas column and marker levels of each profile."""
    for name, table in tables.items():
        cell_type, levels = table.get("type", name), dict[str, float]()
        for field in ("markers", "mouse") if organism == "mouse" else ("markers",):
            for ancestor in (*reversed(list_ancestors(cell_type)), name):
                levels |= _parse_levels(tables.get(ancestor, {}).get(field, ""))
        for column in table.get("atlas", []):
            yield cell_type, column, levels


@cache
def load_cell_type_profiles(organism: str) -> CellTypeProfiles:
    """Profiles for the cells of `organism`, by human symbol."""
    tables = tomllib.loads((DATA_DIRECTORY / "cell_states.toml").read_text(encoding="utf-8"))
    cell_types, atlas_columns, marker_levels = zip(*_iterate_states(tables, organism), strict=True)
    unleveled = " ".join(table.get("genes", "") for table in tables.values()).split()
    markers = {gene: row for row, gene in enumerate(sorted(set(unleveled).union(*marker_levels)))}
    named = np.zeros((len(markers), len(cell_types)), np.float32)
    for column, levels in enumerate(marker_levels):
        named[[markers[gene] for gene in levels], column] = list(levels.values())

    panel = load_normal_panel()
    genes = panel.index.append(pd.Index(list(markers)).difference(panel.index))
    atlas = np.zeros((len(genes), panel.shape[1]), np.float32)
    atlas[: len(panel)] = (np.exp2(panel.to_numpy(np.float32)) - PANEL_PSEUDOCOUNT).clip(min=0) / 100
    rows, columns = genes.get_indexer(pd.Index(list(markers))), panel.columns.get_indexer(pd.Index(atlas_columns))
    values = atlas.take(columns, axis=1)
    highest = np.maximum(named.max(axis=1), atlas[rows].max(axis=1))[:, None]
    background = (values[rows] - ATLAS_CONTAMINATION * highest).clip(min=0)
    sibling_levels = np.column_stack([named[:, columns == column].max(axis=1) for column in columns])
    is_off = (sibling_levels > 0) & named.any(axis=0)
    background = np.where(is_off, np.minimum(background, OFF_FRACTION * sibling_levels), background)
    values[rows] = np.where(named > 0, named, background)
    return CellTypeProfiles(pd.DataFrame(values, genes, list(cell_types), copy=False), None, tuple(markers))
