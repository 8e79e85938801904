"""Build the nine default signature groups, and the processes for enrichment, from Gene Ontology, and MSigDB's
Hallmark sets under current symbols.

apt-get install r-bioc-org.hs.eg.db r-bioc-go.db
cd /usr/lib/R/site-library
python "$OLDPWD"/tools/build_signatures.py org.Hs.eg.db/extdata/org.Hs.eg.sqlite GO.db/extdata/GO.sqlite HALLMARK_GMT
"""

import argparse
import lzma
import sqlite3
from collections import defaultdict
from pathlib import Path

from sctumor.reference.gene_sets import GO_PROCESSES, HALLMARK_SETS, parse_gmt
from sctumor.reference.genome import DATA_DIRECTORY, load_gene_aliases, load_genes

# A group is the genes annotated to its biological processes or to their descendants.
GROUPS = {
    "cell_cycle": ["GO:0044772"],  # mitotic cell cycle phase transition
    "dna_damage": ["GO:0042770"],  # signal transduction in response to DNA damage
    "dna_repair": ["GO:0006281"],  # DNA repair
    "invasion": ["GO:0001837", "GO:0022617"],  # EMT; extracellular matrix disassembly
    "evading_growth_suppressors": ["GO:0030308", "GO:0072331"],  # growth arrest; p53 signaling
    "replicative_immortality": ["GO:0000723", "GO:0090398"],  # telomere maintenance; senescence
    "genome_instability": ["GO:0000819", "GO:0007098"],  # chromatid segregation; centrosome cycle
    "resisting_cell_death": ["GO:2001234"],  # negative regulation of apoptotic signaling
    "normal_enriched": ["GO:0001894", "GO:0019882"],  # tissue homeostasis; antigen presentation
}
QUERY = "SELECT DISTINCT go_id, symbol FROM go_bp_all JOIN gene_info USING (_id)"

PROCESS_GENES = range(20, 501)  # smaller terms have too few signature genes to test; larger ones are unspecific


def write_hallmark_sets(source: Path) -> None:
    current_symbols = load_gene_aliases().to_dict()
    with lzma.open(HALLMARK_SETS, "wt", preset=9) as gmt:
        for name, symbols in parse_gmt(source.read_text()).items():
            print(name, "", *sorted({current_symbols.get(symbol, symbol) for symbol in symbols}), sep="\t", file=gmt)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations")
    parser.add_argument("ontology")
    parser.add_argument("hallmark_gmt", type=Path)
    arguments = parser.parse_args()
    write_hallmark_sets(arguments.hallmark_gmt)
    genes = load_genes("human")
    coding = set(genes.index[genes["coding"]])
    current_symbols = load_gene_aliases().to_dict()
    members = defaultdict(set)
    for term, symbol in sqlite3.connect(arguments.annotations).execute(QUERY):
        members[term] |= {current_symbols.get(symbol, symbol)} & coding
    with (DATA_DIRECTORY / "signatures.gmt").open("w") as gmt:
        for group, terms in GROUPS.items():
            print(group, ",".join(terms), *sorted(set().union(*map(members.get, terms))), sep="\t", file=gmt)
    with lzma.open(GO_PROCESSES, "wt", preset=9) as gmt:
        for term, name in sqlite3.connect(arguments.ontology).execute("SELECT go_id, term FROM go_term ORDER BY go_id"):
            if len(members[term]) in PROCESS_GENES:
                print(f"{name} ({term})", "", *sorted(members[term]), sep="\t", file=gmt)
