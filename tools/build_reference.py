"""Build the gene tables and the normal panel in bin/sctumor/reference/data from their public sources.

    python tools/build_reference.py SOURCE_DIR

bin/sctumor/reference/data/README.md lists the source tables that SOURCE_DIR must hold.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.reference.genome import DATA_DIRECTORY, PANEL_PSEUDOCOUNT, PANEL_STEP

POSITION = ["chromosome", "start", "end"]
# Bailey et al. list genes by their point mutations, so these lack a row or a role.
AMPLIFIED_ONCOGENES = (
    "AR",
    "BCL2L1",
    "CCNE1",
    "CDK6",
    "FGFR1",
    "IGF1R",
    "MCL1",
    "MDM2",
    "MDM4",
    "NKX2-1",
    "SOX2",
    "TERT",
)
MAX_SHIFT = 1_000_000  # of one gene's start between releases


def read_table(source: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(source / name, sep="\t", dtype={"chromosome": str}, keep_default_na=False)


def write_table(table: pd.DataFrame, name: str) -> None:
    table.to_csv(DATA_DIRECTORY / name, sep="\t", index=False)


def compact_gene_table(genes: pd.DataFrame) -> pd.DataFrame:
    """Identifiers as numbers and positions in kilobases: half the size, and enough for arms."""
    return pd.DataFrame(
        {
            "symbol": genes["symbol"].mask(genes["symbol"] == genes["ensembl_id"], ""),
            "ensembl": genes["ensembl_id"].str[-11:].replace("", "0").astype(int),
            "chromosome": genes["chromosome"],
            "start_kb": genes["start"] // 1000,
            "length_kb": (genes["end"] - genes["start"]) // 1000 + 1,
            "coding": (genes["biotype"] == "protein_coding").astype(int),
        }
    )


def append_genes(genes: pd.DataFrame, additions: pd.DataFrame) -> pd.DataFrame:
    """In genome order. A gene that only changed its identifier keeps its position, and stays one coding gene."""
    known = genes.sort_values("biotype", key=lambda biotype: biotype != "protein_coding", kind="stable")
    known = known.drop_duplicates("symbol").set_index("symbol").reindex(additions["symbol"]).set_axis(additions.index)
    is_same_locus = additions["start"].isna() | (
        (known["chromosome"] == additions["chromosome"]) & ((known["start"] - additions["start"]).abs() < MAX_SHIFT)
    )
    additions = additions.copy()
    additions.loc[is_same_locus, POSITION] = known.loc[is_same_locus, POSITION]
    additions.loc[is_same_locus, "biotype"] = "second_identifier"
    table = pd.concat([genes, additions.dropna(subset="start")]).astype({"start": int, "end": int})
    table["order"] = pd.factorize(table["chromosome"])[0]
    return table.sort_values(["order", "start"], kind="stable", ignore_index=True)


def pair_symbols(aliases: pd.Series, symbols: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"alias": aliases, "symbol": symbols}).dropna()


def merge_aliases(tiers: list[pd.DataFrame], genes: pd.DataFrame) -> pd.DataFrame:
    """Each name that is no current symbol, with its gene in the first tier that gives it exactly one."""
    tiers = [tier[tier["symbol"].isin(genes["symbol"]) & (tier["alias"] != "")] for tier in tiers]
    aliases = pd.concat(tier.drop_duplicates().drop_duplicates("alias", keep=False) for tier in tiers)
    aliases = aliases[~aliases["alias"].isin(genes["symbol"])]
    return aliases.drop_duplicates("alias").sort_values(["symbol", "alias"])


def build_human(source: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The genes of Ensembl 93 and GENCODE 49 under their latest symbols, and their formerly approved symbols."""
    genes = read_table(source, "genes_human_GRCh38_ens93.tsv.gz")
    gencode = read_table(source, "genes_human_GRCh38_gencode49.tsv.gz")
    entrez = read_table(source, "entrez_human.tsv.gz")
    # NCBI drops the MT- prefix and gives unnamed genes LOC numbers; users have neither.
    is_mitochondrial = entrez["ensembl_id"].isin(genes.loc[genes["chromosome"] == "MT", "ensembl_id"])
    entrez = entrez[~is_mitochondrial & ~entrez["symbol"].str.startswith("LOC")].drop_duplicates(
        "ensembl_id", keep=False
    )
    ncbi_symbols = entrez.set_index("ensembl_id")["symbol"]
    unique_ids = entrez.drop_duplicates("symbol", keep=False).set_index("symbol")["ensembl_id"]
    # The source lacks some identifiers. NCBI's is taken where no other row has it.
    filled_ids = gencode["symbol"].map(unique_ids[~unique_ids.isin(gencode["ensembl_id"])]).fillna("")
    gencode["ensembl_id"] = gencode["ensembl_id"].where(gencode["ensembl_id"] != "", filled_ids)

    genes["former_symbol"] = genes["symbol"]
    named = gencode[(gencode["ensembl_id"] != "") & ~gencode["symbol"].str.startswith("ENSG")]
    renamed = genes["ensembl_id"].map(ncbi_symbols[ncbi_symbols.index.isin(unique_ids)])
    genes["symbol"] = renamed.mask(renamed.isin(genes["symbol"])).fillna(genes["symbol"])
    latest = genes["ensembl_id"].map(named.drop_duplicates("ensembl_id").set_index("ensembl_id")["symbol"])
    genes["symbol"] = latest.fillna(genes["symbol"])
    is_known = np.where(
        gencode["ensembl_id"] == "",
        gencode["symbol"].isin(genes["symbol"]),
        gencode["ensembl_id"].isin(genes["ensembl_id"]),
    )
    genes = append_genes(genes, gencode[~is_known])
    write_table(compact_gene_table(genes), "genes_human.tsv.xz")

    orthologs = read_table(source, "orthologues_human_mouse.tsv.gz").drop_duplicates("human_ensembl_id")
    tiers = [
        pair_symbols(names, genes["symbol"])
        for names in (
            genes["former_symbol"],
            genes["ensembl_id"].map(ncbi_symbols),
            genes["ensembl_id"].map(orthologs.set_index("human_ensembl_id")["human_symbol"]),
        )
    ]
    hgnc = read_table(source, "hgnc_previous_alias_2020.tsv.gz")
    hgnc["symbol"] = hgnc["symbol"].map(merge_aliases(tiers, genes).set_index("alias")["symbol"]).fillna(hgnc["symbol"])
    tiers.append(hgnc.loc[hgnc["type"] == "previous", ["alias", "symbol"]])
    is_coding = hgnc["symbol"].isin(genes.loc[genes["biotype"] == "protein_coding", "symbol"])
    informal = hgnc.loc[(hgnc["type"] == "alias") & is_coding, ["alias", "symbol"]]
    write_table(merge_aliases([*tiers, informal], genes), "aliases_human.tsv.xz")
    return genes[genes["ensembl_id"] != ""], merge_aliases(tiers, genes)


def build_entrez(source: Path, human: pd.DataFrame) -> None:
    entrez = read_table(source, "entrez_human.tsv.gz")
    by_id = entrez["ensembl_id"].map(human.set_index("ensembl_id")["symbol"])
    entrez["symbol"] = entrez["symbol"].where(entrez["symbol"].isin(human["symbol"]), by_id)
    table = entrez.rename(columns={"entrez_id": "entrez"}).dropna(subset="symbol").drop_duplicates("entrez")
    write_table(table.sort_values("entrez")[["entrez", "symbol"]], "entrez_human.tsv.xz")


def build_pairs(source: Path) -> None:
    for organism in ("human", "mouse"):
        write_table(read_table(source, f"cellchatdb_v1_commot_{organism}.tsv"), f"cellchatdb_{organism}.tsv.xz")


def build_mouse(source: Path, human: pd.DataFrame, former_human_symbols: pd.DataFrame) -> None:
    """The genes of Ensembl 100, under the later symbols and identifiers that the ortholog table has."""
    genes = read_table(source, "genes_mouse_GRCm38_ens100.tsv.gz")
    pairs = read_table(source, "orthologues_human_mouse.tsv.gz")
    later = pairs.rename(columns={"mouse_ensembl_id": "ensembl_id", "mouse_symbol": "symbol"})
    later = later.loc[later["symbol"] != "", ["ensembl_id", "symbol"]].drop_duplicates("ensembl_id")
    genes["former_symbol"] = genes["symbol"]
    genes["symbol"] = genes["ensembl_id"].map(later.set_index("ensembl_id")["symbol"]).fillna(genes["symbol"])
    genes = append_genes(
        genes,
        later[~later["ensembl_id"].isin(genes["ensembl_id"])]
        .reindex(columns=genes.columns)
        .astype({"chromosome": object, "biotype": object}),
    )
    pairs = pairs[pairs["homology_type"] == "ortholog_one2one"].drop_duplicates("mouse_ensembl_id")
    human_id = genes["ensembl_id"].map(pairs.set_index("mouse_ensembl_id")["human_ensembl_id"])
    orthologs = human_id.map(human.set_index("ensembl_id")["symbol"])
    orthologs = orthologs.fillna(orthologs.groupby(genes["symbol"]).transform("first"))
    write_table(compact_gene_table(genes).assign(human_symbol=orthologs), "genes_mouse.tsv.xz")

    # Orthologs are renamed together (Ctgf to Ccn2, as CTGF to CCN2), so human symbols fill in for other releases.
    by_ortholog = pair_symbols(orthologs, genes["symbol"]).drop_duplicates("alias").set_index("alias")["symbol"]
    tiers = [
        pair_symbols(genes["former_symbol"], genes["symbol"]),
        pair_symbols(orthologs.str.capitalize(), genes["symbol"]),
        pair_symbols(former_human_symbols["alias"].str.capitalize(), former_human_symbols["symbol"].map(by_ortholog)),
    ]
    write_table(merge_aliases(tiers, genes), "aliases_mouse.tsv.xz")


def build_arms(source: Path) -> None:
    arms = read_table(source, "arms_hg38.tsv")
    arms["chromosome"] = arms["chromosome"].str.removeprefix("chr")
    write_table(arms[["chromosome", "arm", "start", "end"]], "arms_human.tsv")


def build_drivers(source: Path, human: pd.DataFrame) -> None:
    """Each gene's role over all cancer types. A possible role counts only where no type has a definite one."""
    table = read_table(source, "driver_genes_bailey2018.tsv.gz")
    symbols = table["ensembl_id"].map(human.set_index("ensembl_id")["symbol"]).fillna(table["symbol"])

    def name_role(roles: pd.Series) -> str:
        found = set(roles) & {"oncogene", "tsg"} or set(roles.str.removeprefix("possible ")) - {""}
        return {(): "unknown", ("oncogene",): "oncogene", ("tsg",): "tumor_suppressor"}.get(tuple(found), "both")

    roles = dict(table["role"].groupby(symbols).agg(name_role)) | dict.fromkeys(AMPLIFIED_ONCOGENES, "oncogene")
    write_table(pd.DataFrame(sorted(roles.items()), columns=["symbol", "role"]), "drivers.tsv")


def build_panel(source: Path, human: pd.DataFrame) -> None:
    """log2(CPM + 10) of the normal cell types, one byte a value."""
    panel = read_table(source, "normal_cell_types_hpa.tsv.gz").drop(columns="symbol").set_index("ensembl_id")
    symbols = panel.index.map(human.set_index("ensembl_id")["symbol"])
    panel = panel.groupby(symbols).sum()
    panel = panel[panel.max(axis=1) >= 2]
    level = np.log2(panel / panel.sum() * 1e6 + PANEL_PSEUDOCOUNT) - np.log2(PANEL_PSEUDOCOUNT)
    with (DATA_DIRECTORY / "normal_panel.npz").open("wb") as handle:
        np.savez_compressed(
            handle,
            steps=np.rint(level.to_numpy() / PANEL_STEP).astype(np.uint8, order="C"),  # compresses 10% better
            genes=panel.index.to_numpy(dtype="S"),
            cell_types=panel.columns.to_numpy(dtype="S"),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    directory = parser.parse_args().source
    human_genes, former_symbols = build_human(directory)
    build_mouse(directory, human_genes, former_symbols)
    build_entrez(directory, human_genes)
    build_pairs(directory)
    build_arms(directory)
    build_drivers(directory, human_genes)
    build_panel(directory, human_genes)
