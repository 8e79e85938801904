"""The fixed terms of the sheet and of the results."""

import hashlib
import re
import unicodedata

VERSION = "0.1.0"
FORMAT_VERSION = 1  # of the files under samples/

ORGANISMS = ("human", "mouse")
# Those that have copy number. Y has too few expressed genes.
CHROMOSOMES = (*(f"chr{number}" for number in range(1, 23)), "chrX")
ASSAYS = ("cells", "spatial")
NOT_CELLS = ("empty droplet", "outside the tissue")  # reasons for filtering a barcode
UNASSIGNED = "unassigned"  # the part of a split object whose cells have no value to split by
CALLS = ("malignant", "normal", "uncertain", "filtered")
LINEAGES = (
    "t", "nk", "b", "plasma", "myeloid", "mast", "endothelial", "fibroblast", "perivascular", "oligodendrocyte",
    "epithelial", "other",
)  # fmt: skip
COPY_STATES = ("deep_loss", "loss", "neutral", "gain", "amplification")
TUMOR_LINEAGES = (*LINEAGES, "lymphoid", "mesenchymal")
# Okabe and Ito's colors, which color-blind readers can tell apart.
CALL_COLORS = dict(zip(CALLS, ("#D55E00", "#0072B2", "#F0C808", "#BBBBBB"), strict=True))
# Paul Tol's muted colors and three of Okabe and Ito's.
PALETTE = (
    "#332288", "#88CCEE", "#44AA99", "#117733", "#999933", "#DDCC77", "#CC6677", "#882255", "#AA4499", "#000000",
    "#E69F00", "#888888",
)  # fmt: skip
LINEAGE_COLORS = dict(zip(LINEAGES, PALETTE, strict=True))
# The columns of the segments table, and IGV's names for them in segments.seg.
SEG_COLUMNS = {
    "clone": "ID", "chromosome": "chrom", "start": "loc.start", "end": "loc.end", "n_genes": "num.mark",
    "log2_ratio": "seg.mean",
}  # fmt: skip
MAX_NAME_LENGTH = 120
LEUKOCYTES = ("t", "nk", "b", "plasma", "myeloid", "mast")
MESENCHYMAL = ("fibroblast", "perivascular", "endothelial")


def get_directory_name(sample: str) -> str:
    """A sample's name as it appears in paths. Plain names are unchanged."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", sample) if not unicodedata.combining(c))
    safe = re.sub(r"^[.-]|[^A-Za-z0-9_.+-]", "_", unaccented)[:MAX_NAME_LENGTH]
    if unaccented.isascii() and len(unaccented) <= MAX_NAME_LENGTH:
        return safe
    return f"{safe}_{hashlib.sha256(sample.encode()).hexdigest()[:6]}"  # names in other scripts stay distinct


def get_h5ad_name(sample: str) -> str:
    return f"{get_directory_name(sample)}.h5ad"
