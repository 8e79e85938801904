"""Which lineages a tumor may have."""

import pandas as pd

from sctumor.schema.constants import LEUKOCYTES, MESENCHYMAL
from sctumor.schema.types import Bools

# Related lineages are confused in a tumor.
RELATED_LINEAGES = {
    "myeloid": ("myeloid", "mast"),
    "mast": ("myeloid", "mast"),
    "b": ("b", "plasma"),
    "plasma": ("b", "plasma"),
    "t": ("t", "nk"),
    "nk": ("t", "nk"),
    "lymphoid": ("b", "plasma", "t", "nk"),
    "mesenchymal": MESENCHYMAL,
    "fibroblast": ("fibroblast", "perivascular"),
    "perivascular": ("fibroblast", "perivascular"),
}
DEFAULT_TUMOR_LINEAGE = "epithelial"
# Their tumors often begin without copy-number changes, so a clone may be a subclone.
BLOOD_LINEAGES = (*LEUKOCYTES, "lymphoid")
# A cluster of these lineages with a fraction of another lineage's changes is contaminated by that lineage's RNA.
NONTUMOR_LINEAGES = (*LEUKOCYTES, "endothelial")
TUMOR_LINEAGE_REASON = "near-diploid, in the tumor lineage"


def select_tumor_lineage_cells(lineage: pd.Series, tumor_lineage: str | None) -> Bools:
    """The cells that may be malignant. They include `other`, since blasts and precursors often get no lineage."""
    name = tumor_lineage or DEFAULT_TUMOR_LINEAGE
    return lineage.isin([*RELATED_LINEAGES.get(name, [name]), "other"]).to_numpy()
