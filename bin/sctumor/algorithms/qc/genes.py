"""From whatever names a file gives its genes to current symbols with positions."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from sctumor.algorithms.qc.date_symbols import restore_date_gene_symbols
from sctumor.algorithms.qc.species import check_species, detect_organism
from sctumor.algorithms.qc.xenograft import strip_genome_prefix
from sctumor.reference.genome import ENSEMBL_PREFIX, load_entrez_symbols, load_gene_aliases, load_genes
from sctumor.schema.constants import ORGANISMS
from sctumor.schema.errors import InputError
from sctumor.schema.types import Ints

MIN_MATCHED_GENES = 200  # fewer cannot even assign a lineage


@dataclass(frozen=True)
class GeneMap:
    organism: str
    genes: pd.DataFrame  # one row for each distinct gene, in the file's order; unknown names have no position
    column: Ints  # for each of the file's genes, its row in `genes`
    match_rate: float


def _normalize_symbols(symbols: pd.Index) -> pd.Index:
    """Upper case, without what R changes: hyphens become dots, underscores hyphens, and X precedes a digit."""
    return symbols.str.upper().str.replace(r"[._]", "-", regex=True).str.replace(r"^X(\d)", r"\1", regex=True)


@cache
def _index_symbols(organism: str) -> tuple[pd.Series, pd.Series]:
    """The row in `load_genes` of each current or former symbol: as written, and normalized."""
    reference = load_genes(organism)
    # Where a symbol names several loci, the protein-coding one is meant.
    order = np.argsort(~reference["coding"].to_numpy(), kind="stable")
    rows = pd.Series(order, index=reference.index[order])
    rows = rows[~rows.index.duplicated()]
    rows = pd.concat([rows, load_gene_aliases(organism).map(rows)])
    normalized = rows.set_axis(_normalize_symbols(rows.index))
    return rows, normalized[~normalized.index.duplicated()]


def _match_by_name(names: pd.Series, organism: str) -> pd.Series:
    exact, normalized = _index_symbols(organism)
    rows = names.map(exact).astype(float)
    unmatched = names[rows.isna()]
    return rows.fillna(pd.Series(_normalize_symbols(pd.Index(unmatched)).map(normalized), unmatched.index, float))


def _match_by_id(ids: pd.Series, organism: str) -> pd.Series:
    numbers = ids.str.extract(ENSEMBL_PREFIX[organism] + r"(\d{11})", expand=False).astype(float)
    known = load_genes(organism)["ensembl"].to_numpy(dtype=float)
    return numbers.map(pd.Series(np.arange(len(known)), index=known)[known > 0])


def match_reference_rows(names: pd.Series, ids: pd.Series, organism: str) -> pd.Series:
    """Each gene's row in `load_genes`, or NaN: by Ensembl identifier, then symbol, then former symbol."""
    rows = _match_by_id(ids, organism).fillna(_match_by_name(names, organism))
    unmatched = names[rows.isna()]
    rows = rows.fillna(_match_by_id(unmatched, organism))
    # scanpy and R make a repeated symbol unique with a suffix.
    stems = unmatched.str.replace(r"[-.]\d$", "", regex=True)
    rows = rows.fillna(_match_by_name(stems[stems.isin(names[rows.notna()])], organism))
    if organism == "human" and len(loci := unmatched[unmatched.str.match(r"LOC\d+$")]):  # LOC + NCBI's gene number
        rows = rows.fillna(_match_by_name(loci.str[3:].map(load_entrez_symbols()).fillna(loci), organism))
    return rows


def _clean_symbols(names: pd.Index) -> pd.Series:
    """Names without a genome's prefix or TCGA's '|number', with NCBI's gene numbers and dates turned into symbols."""
    text = pd.Series(strip_genome_prefix(names.astype(str).fillna("").str.strip()), dtype=object)
    has_pipe = text.str.contains("|", regex=False)
    text[has_pipe] = text[has_pipe].str.replace(r"\|\d+$", "", regex=True)
    if (digits := text.str.isdigit()).mean() > 0.9:
        is_row_index = np.ptp(text[digits].astype(float)) < len(text) + 1
        return text if is_row_index else text.map(load_entrez_symbols()).fillna(text)
    return restore_date_gene_symbols(text)


def compute_gene_name_fraction(names: pd.Index) -> float:
    """The fraction of `names` that are Ensembl identifiers or, in any letter case, human symbols."""
    text = _clean_symbols(names)
    return float((text.str.contains(r"ENS[A-Z]*G\d{11}") | _match_by_name(text, "human").notna()).mean())


def update_symbols(names: pd.Index, organism: str) -> pd.Index:
    """Each name's current symbol, or the name itself where it is no known gene's."""
    text = _clean_symbols(names)
    row = match_reference_rows(text, text, organism)
    return pd.Index(row.map(pd.Series(load_genes(organism).index)).fillna(text), dtype=object)


def map_genes(names: pd.Index, ids: pd.Index | None, organism: str | None) -> GeneMap:
    """Find the organism, and match its genes. Repeated genes share a row."""
    if organism not in (None, *ORGANISMS):
        raise InputError(f"The organism is '{organism}'; use {' or '.join(ORGANISMS)}.")
    input_symbols = _clean_symbols(names)
    identifiers = input_symbols if ids is None else pd.Series(ids.astype(str)).fillna("")
    check_species(input_symbols, identifiers)
    organism = detect_organism(input_symbols, identifiers, organism)
    row = match_reference_rows(input_symbols, identifiers, organism)
    if row.count() < MIN_MATCHED_GENES:
        raise InputError(
            f"Only {row.count()} of {len(input_symbols)} gene names are human or mouse symbols, Ensembl identifiers "
            f"or human Entrez numbers (the first are {', '.join(input_symbols[:3])}). If these are cell barcodes, the "
            "matrix is transposed."
        )

    reference = load_genes(organism)
    genes = reference.reset_index(names="symbol").reindex(row.fillna(-1).astype(int)).reset_index(drop=True)
    genes["symbol"] = genes["symbol"].fillna(input_symbols)
    genes["given_name"] = input_symbols
    column, symbols = pd.factorize(genes["symbol"])
    genes = genes.drop_duplicates("symbol").set_axis(pd.Index(symbols, dtype=object))
    table = genes[["chromosome", "arm", "human_symbol", "given_name"]].fillna("").astype(object)
    table[["start", "end"]] = genes[["start", "end"]].fillna(0).astype(np.int64)
    return GeneMap(organism, table, column.astype(np.int32), float(row.notna().mean()))
