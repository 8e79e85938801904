"""The built-in gene tables and the panel of normal cell types."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.schema.constants import CHROMOSOMES
from sctumor.schema.types import Ints

DATA_DIRECTORY = Path(__file__).with_name("data")
ASSEMBLY = {"human": "GRCh38", "mouse": "GRCm38"}
ENSEMBL_PREFIX = {"human": "ENSG", "mouse": "ENSMUSG"}

# Profiles are compared as log2(CPM + 10): below about 10 CPM a cluster's counts are mostly sampling noise.
PANEL_PSEUDOCOUNT = 10.0
# The panel is stored in steps of this many log2 units; the rounding (SD 0.04) is far below gene noise (0.5).
PANEL_STEP = 0.15


def compute_genome_positions(table: pd.DataFrame, column: str = "start") -> Ints:
    """One coordinate along all of CHROMOSOMES, with wide gaps between them."""
    return pd.Index(CHROMOSOMES).get_indexer(table["chromosome"]) * 10**9 + table[column].to_numpy(np.int64)


@cache
def load_genes(organism: str) -> pd.DataFrame:
    """Every annotated gene in genome order, indexed by current symbol; a symbol may repeat.

    An unnamed gene's symbol is its Ensembl identifier. `ensembl` is that identifier's number, or 0 if unknown.
    """
    table = pd.read_csv(
        DATA_DIRECTORY / f"genes_{organism}.tsv.xz", sep="\t", dtype={"chromosome": str}, keep_default_na=False
    )
    unnamed = table.loc[table["symbol"] == "", "ensembl"]
    table.loc[unnamed.index, "symbol"] = [f"{ENSEMBL_PREFIX[organism]}{number:011d}" for number in unnamed]
    start = table["start_kb"] * 1000
    genes = pd.DataFrame(
        {
            "ensembl": table["ensembl"],
            "chromosome": "chr" + table["chromosome"].replace("MT", "M"),
            "start": start,
            "end": start + table["length_kb"] * 1000,
            "coding": table["coding"].astype(bool),
            "human_symbol": table["human_symbol" if organism == "mouse" else "symbol"],
        }
    )
    genes["arm"] = table["chromosome"]  # mouse chromosomes are telocentric: one arm each
    if organism == "human":
        arms = pd.read_csv(DATA_DIRECTORY / "arms_human.tsv", sep="\t", dtype={"chromosome": str})
        centromere = table["chromosome"].map(arms[arms["arm"] == "q"].set_index("chromosome")["start"])
        genes["arm"] += np.where(start < centromere, "p", "q")
    return genes.set_axis(pd.Index(table["symbol"].to_numpy()))


@cache
def load_gene_aliases(organism: str = "human") -> pd.Series:
    """The symbols of other releases that point at exactly one current symbol."""
    table = pd.read_csv(DATA_DIRECTORY / f"aliases_{organism}.tsv.xz", sep="\t", keep_default_na=False)
    return table.set_index("alias")["symbol"]


@cache
def load_entrez_symbols() -> pd.Series:
    """Current human symbols by NCBI's gene number, as text."""
    table = pd.read_csv(DATA_DIRECTORY / "entrez_human.tsv.xz", sep="\t", dtype=str, keep_default_na=False)
    return table.set_index("entrez")["symbol"]


@cache
def load_normal_panel() -> pd.DataFrame:
    """log2(CPM + 10) of 81 normal human cell types: genes x cell types."""
    with np.load(DATA_DIRECTORY / "normal_panel.npz") as stored:
        return pd.DataFrame(
            stored["steps"] * PANEL_STEP + np.log2(PANEL_PSEUDOCOUNT),
            index=stored["genes"].astype(str),
            columns=stored["cell_types"].astype(str),
        )
