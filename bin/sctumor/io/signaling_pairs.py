"""Tables of ligand-receptor pairs: the user's, or CellChatDB."""

from pathlib import Path

import pandas as pd

from sctumor.io.tables import read_rows
from sctumor.reference.genome import DATA_DIRECTORY
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name

CELLCHAT_NAME = "CellChatDB v1"
MAX_PAIRS, MAX_SUBUNITS = 50_000, 10


def read_pairs(path: Path) -> pd.DataFrame:
    """ligand, receptor and pathway. Subunits are joined by _ or +, and the pathway defaults to the ligand."""
    header, rows = read_rows(path, ["ligand", "receptor"])
    if not 0 < len(rows) <= MAX_PAIRS:
        raise InputError(f"{path.name} has {len(rows):,} pairs; give 1 to {MAX_PAIRS:,}.")
    names = [normalize_column_name(name).removesuffix("_name") for name in header]
    table = pd.DataFrame([dict(zip(names, row, strict=False)) for row in rows.values()], list(rows))
    table = table.reindex(columns=["ligand", "receptor", "pathway"]).astype(object).fillna("")
    if (is_empty := (table[["ligand", "receptor"]] == "").any(axis=1)).any():
        raise InputError(f"{path.name}, row {is_empty.idxmax()}: the ligand or the receptor is empty.")
    for side in ("ligand", "receptor"):
        table[side] = table[side].str.replace(r"\s*[_+]\s*", "_", regex=True)
        if (is_too_large := table[side].str.count("_") >= MAX_SUBUNITS).any():
            raise InputError(f"{path.name}, row {is_too_large.idxmax()}: the {side} has over {MAX_SUBUNITS} subunits.")
    return table.assign(pathway=table["pathway"].mask(table["pathway"] == "", table["ligand"]))


def load_pairs(path: Path | None, organism: str, signaling_kinds: str) -> pd.DataFrame:
    """The pairs in `path`, or without it CellChatDB's for `organism` and `signaling_kinds`."""
    if path is not None:
        return read_pairs(path)
    table = pd.read_csv(DATA_DIRECTORY / f"cellchatdb_{organism}.tsv.xz", sep="\t")
    return table[(table.pop("signaling_type") == "Secreted Signaling") | (signaling_kinds == "all")]
