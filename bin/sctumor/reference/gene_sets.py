"""The bundled gene sets, and matching any gene set to a sample's genes."""

import lzma
from collections.abc import Iterable

import numpy as np
import pandas as pd

from sctumor.reference.genome import DATA_DIRECTORY, load_gene_aliases
from sctumor.schema.types import Bools

GO_PROCESSES = DATA_DIRECTORY / "go_processes.gmt.xz"
HALLMARK_SETS = DATA_DIRECTORY / "hallmark.gmt.xz"


def load_signatures() -> dict[str, list[str]]:
    """The model's nine groups."""
    return parse_gmt((DATA_DIRECTORY / "signatures.gmt").read_text(encoding="utf-8"))


def load_go_processes() -> dict[str, list[str]]:
    return parse_gmt(lzma.decompress(GO_PROCESSES.read_bytes()).decode())


def load_hallmark_sets() -> dict[str, list[str]]:
    """MSigDB's 50 sets under its names, such as HALLMARK_HYPOXIA, with current human symbols."""
    return parse_gmt(lzma.decompress(HALLMARK_SETS.read_bytes()).decode())


def load_driver_roles() -> dict[str, str]:
    """`oncogene`, `tumor_suppressor`, `both` or `unknown`, by human symbol."""
    table = pd.read_csv(DATA_DIRECTORY / "drivers.tsv", sep="\t", index_col="symbol")
    return dict(table["role"].items())


def parse_gmt(text: str) -> dict[str, list[str]]:
    """GMT (name, description, genes; tab-separated), or a list with one gene a line."""
    lines = [line.split("\t") for line in text.splitlines()]
    rows = [[field.strip().strip('"') for field in line] for line in lines if "".join(line).strip()]
    if all(not any(row[1:]) for row in rows):
        return {"signature": [row[0] for row in rows]}
    groups: dict[str, list[str]] = {}
    for row in rows:
        groups.setdefault(row[0], []).extend(filter(None, row[2:]))
    return groups


def match_genes(genes: pd.DataFrame, symbols: Iterable[str]) -> Bools:
    """Which of a sample's genes these symbols name. Human symbols reach mouse genes through orthologs."""
    names, aliases = {symbol.upper() for symbol in symbols}, load_gene_aliases()
    names |= set(aliases[aliases.index.str.upper().isin(names)].str.upper())
    return np.asarray(genes.index.str.upper().isin(names) | genes["human_symbol"].astype(str).str.upper().isin(names))
