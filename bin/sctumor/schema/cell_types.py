"""The values of `predicted_cell_type`, and the profiles that cells are compared with."""

from dataclasses import dataclass

import pandas as pd

MALIGNANT, EPITHELIAL, UNASSIGNED = "malignant", "epithelial", "unassigned"
# Each built-in type and its kinds. A cell gets the most specific name that its counts support.
SUBTYPES = {
    "immune": ("lymphoid", "myeloid", "mast", "erythroid", "megakaryocyte", "progenitor"),
    "lymphoid": ("t", "nk", "b", "plasma"),
    "t": ("cd4_t", "cd8_t", "regulatory_t"),
    "myeloid": ("monocyte", "macrophage", "dendritic", "neutrophil"),
    "dendritic": ("cdc1_dendritic", "cdc2_dendritic", "migratory_dendritic", "plasmacytoid_dendritic"),
    "stromal": ("fibroblast", "perivascular", "endothelial", "mesothelial", "adipocyte", "myocyte"),
    "fibroblast": ("inflammatory_fibroblast", "myofibroblast"),
    "perivascular": ("pericyte", "smooth_muscle"),
    "endothelial": ("lymphatic_endothelial",),
    EPITHELIAL: (
        "acinar_epithelial", "alveolar_epithelial", "basal_epithelial", "ciliated_epithelial", "endocrine_epithelial",
        "glandular_epithelial", "hepatic_epithelial", "intestinal_epithelial", "renal_epithelial",
        "squamous_epithelial",
    ),
    "neural": ("neuron", "astrocyte", "oligodendrocyte", "oligodendrocyte_precursor", "schwann", "melanocyte"),
}  # fmt: skip
PARENT_TYPES = {subtype: parent for parent, subtypes in SUBTYPES.items() for subtype in subtypes}


def list_ancestors(cell_type: str) -> list[str]:
    """`cell_type`, then each coarser built-in type that includes it."""
    return [cell_type, *(list_ancestors(PARENT_TYPES[cell_type]) if cell_type in PARENT_TYPES else [])]


@dataclass(frozen=True)
class CellTypeProfiles:
    """Mean expression of the states of each cell type. A type may have several states, such as naive and memory."""

    levels: pd.DataFrame  # human symbols x states, in counts per 10,000; a column's name is its cell type
    name: str | None  # of a user's reference
    markers: tuple[str, ...]  # the genes that cells are compared on; the others count toward the depth
