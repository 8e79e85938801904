import anndata
import numpy as np
import pandas as pd
import pytest

from sctumor.algorithms.qc.genes import map_genes, update_symbols
from sctumor.algorithms.qc.species import check_species
from sctumor.algorithms.qc.xenograft import find_mouse_genes, strip_genome_prefix
from sctumor.io.formats.raw_counts import build_raw_counts
from sctumor.reference.gene_sets import load_go_processes, load_signatures, match_genes
from sctumor.reference.genome import load_gene_aliases, load_genes, load_normal_panel
from sctumor.schema.errors import InputError


def list_coding_symbols(organism):
    return load_genes(organism).query("coding").index.unique()[::20]


def locate_genes(organism, names):
    gene_map = map_genes(pd.Index([*list_coding_symbols(organism), *names]), None, None)
    assert gene_map.organism == organism
    return gene_map.genes.iloc[gene_map.column[-len(names) :]]


@pytest.mark.parametrize(
    ("names", "symbol", "arm"),
    [
        (["GBA1", "GBA", "ENSG00000177628.16"], "GBA1", "1q"),
        (["STING1", "TMEM173"], "STING1", "5q"),
        (["FIRRM", "C1orf112", "C1ORF112"], "FIRRM", "1q"),
        (["ENSG00000112096", "ENSG00000291237"], "SOD2", "6q"),  # its identifier changed
        (["ENSG00000295942"], "ENSG00000295942", "1q"),  # unnamed, and not in Ensembl 93
        (["HLA.A", "hla-a"], "HLA-A", "6p"),
        (["TBCE", "TBCE-1", "TBCE.1"], "TBCE", "1q"),
        (["LOC7157"], "TP53", "17p"),
    ],
)
def test_human_names_of_any_release_match_one_gene(names, symbol, arm):
    genes = locate_genes("human", names)
    assert set(zip(genes.index, genes["arm"], strict=True)) == {(symbol, arm)}


def test_mouse_symbols_of_other_releases_have_positions_and_orthologs():
    genes = locate_genes("mouse", ["Atp5f1a", "Atp5a1", "Gars1", "H2afz", "Ctgf", "mt.Co1"])
    assert list(genes["chromosome"]) == ["chr18", "chr18", "chr6", "chr3", "chr10", "chrM"]
    assert list(genes["human_symbol"]) == ["ATP5F1A", "ATP5F1A", "GARS1", "H2AZ1", "CCN2", "MT-CO1"]


def test_the_match_rate_counts_unknown_names():
    known = list_coding_symbols("human")[:300]
    assert map_genes(pd.Index([*known, *(f"UNKNOWN{k}" for k in range(100))]), None, None).match_rate == 0.75


@pytest.mark.parametrize("stated_organism", [None, "mouse"])
def test_upper_case_mouse_symbols_are_mouse(stated_organism):
    symbols = list_coding_symbols("mouse")
    actual = map_genes(symbols.str.upper(), None, stated_organism)
    assert actual.organism == "mouse"
    assert list(actual.genes.index) == list(symbols)


def test_human_symbols_contradict_the_organism_mouse():
    with pytest.raises(InputError, match="gene names are human"):
        map_genes(list_coding_symbols("human"), None, "mouse")


@pytest.mark.parametrize(
    ("species", "names"),
    [
        ("dog", [f"ENSCAFG{k:011d}" for k in range(30)]),
        ("dog", ["DLA88", "DLA-DRA", "C1H9orf40", "C2H1orf50"]),
        ("rat", ["RT1-A1", "RT1-Da", "RGD1304567", "AABR07000156.1"]),
        ("pig", ["SLA-1", "SLA-2", "SLA-DQB1", "HLA-DRA"]),
        ("macaque", ["MAMU-A", "MAMU-E", "MAMU-DRA"]),
        ("not human or mouse", [f"ENSMPUG{k:011d}" for k in range(30)]),
    ],
)
def test_other_species_are_refused_by_name(species, names):
    symbols = list_coding_symbols("human")
    with pytest.raises(InputError, match=f"The species is {species},"):
        map_genes(pd.Index([*symbols[~symbols.str.match("HLA|LINC|ENSG")], *names]), None, None)


def test_identifiers_and_genome_names_outweigh_human_symbols():
    symbols = list_coding_symbols("human")
    with pytest.raises(InputError, match="species is pig"):
        map_genes(symbols, pd.Index([f"ENSSSCG{k:011d}" for k in range(len(symbols))]), "human")
    adata = anndata.AnnData(np.ones((1, 2)), var=pd.DataFrame({"genome": ["CanFam3.1", ""]}, ["TP53", "CD3_antibody"]))
    with pytest.raises(InputError, match=r"species is dog, judging by the genome name CanFam3\.1"):
        build_raw_counts(adata.X, adata.obs, adata.var, "X")


@pytest.mark.parametrize("organism", ["human", "mouse"])
def test_no_subset_of_the_reference_symbols_is_another_species(organism):
    names = pd.Series(load_genes(organism).index)
    names = names[~names.str.match("HLA|H2-|LINC|ENS")]
    assert check_species(names, names[:0]) is None


@pytest.mark.parametrize(
    ("human", "mouse"),
    [("GRCh38-", "mm10---"), ("hg19.", "mm10."), ("GRCh38-2020-A-", "GRCm39-"), ("GRCh38_", "GRCm39_")],
)
def test_genome_prefixes_in_any_spelling(human, mouse):
    names = pd.Index([f"{human}HLA-A", f"{human}A2M", f"{mouse}mt-Co1", f"{mouse}C3"])
    assert list(strip_genome_prefix(names)) == ["HLA-A", "A2M", "mt-Co1", "C3"]
    assert list(find_mouse_genes(names, None)) == [False, False, True, True]


def test_bundled_tables_use_current_symbols():
    gene_sets = [*load_signatures().values(), *load_go_processes().values()]
    symbols = {*load_normal_panel().index, *load_gene_aliases(), *(name for genes in gene_sets for name in genes)}
    assert symbols <= set(load_genes("human").index.tolist())


def test_gene_sets_with_former_symbols_match():
    symbols = update_symbols(pd.Index(["FIRRM", "TP53"]), "human")
    assert list(match_genes(pd.DataFrame({"human_symbol": symbols}, symbols), ["C1orf112"])) == [True, False]
