"""Counts from a reference of two genomes, human and mouse."""

import re

import numpy as np
import pandas as pd

from sctumor.schema.types import Bools

# Cell Ranger ends the genome's name with underscores. Seurat turns those into hyphens, and R's make.names into dots.
PREFIX_END = r"(?:[^_]*_+|(?:[-.](?:20\d\d[-.]A|\d\.\d\.\d|p\d+|premrna))*[-.]+)"
HUMAN_GENOME = re.compile(r"(?:GRCh3[78]|hg(?:19|38))" + PREFIX_END)
MOUSE_GENOME = re.compile(r"(?:GRCm3[89]|mm(?:10|39|9))" + PREFIX_END)
MIN_SHARE = 0.25  # of the genes, for each genome. A few names of either look like the other's


def strip_genome_prefix(names: pd.Index) -> pd.Index:
    return names.str.replace(f"^(?:{HUMAN_GENOME.pattern}|{MOUSE_GENOME.pattern})", "", regex=True)


def find_mouse_genes(names: pd.Index, ids: pd.Index | None) -> Bools:
    """Which genes are the mouse's, if there are two genomes; otherwise none."""
    text = pd.Series(names.astype(str) if ids is None else names.astype(str) + " " + ids.astype(str).fillna(""))
    mouse = text.str.contains(f"(?:^| ){MOUSE_GENOME.pattern}|ENSMUSG")
    human = text.str.contains(f"(?:^| ){HUMAN_GENOME.pattern}|ENSG")
    if (mouse | human).mean() < 0.5:
        symbols = pd.Series(names).astype(str)
        mouse, human = symbols.str.match(r"[A-Z][a-z]|\d.*Rik|mt-"), symbols.str.fullmatch(r"[A-Z][A-Z0-9-]+")
    return mouse.to_numpy() if min(mouse.mean(), human.mean()) >= MIN_SHARE else np.zeros(len(names), bool)
