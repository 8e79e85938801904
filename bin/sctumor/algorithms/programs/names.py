"""A program's name, from the bundled gene set that it is most enriched for."""

from collections.abc import Collection, Mapping

import pandas as pd

from sctumor.algorithms.explain.genes import compute_enrichment
from sctumor.reference.gene_sets import load_go_processes, load_hallmark_sets

MAX_FDR = 1e-4
MIN_GENE_FRACTION = 0.2  # of the program, in the set
UNANNOTATED = "Unannotated"
# The terms of the single-cell literature. The NF-kB set has the immediate early genes of the stress program.
HALLMARK_TITLES = {
    "G2M_CHECKPOINT": "Cell cycle (G2/M)",
    "MITOTIC_SPINDLE": "Cell cycle (mitotic spindle)",
    "E2F_TARGETS": "Cell cycle (E2F targets)",
    "TNFA_SIGNALING_VIA_NFKB": "Stress (TNF-alpha via NF-kB)",
    "EPITHELIAL_MESENCHYMAL_TRANSITION": "EMT",
    "MYC_TARGETS_V1": "MYC targets",
    "MYC_TARGETS_V2": "MYC targets",
    "MTORC1_SIGNALING": "mTORC1 signaling",
}


def _format_title(gene_set: str) -> str:
    if (key := gene_set.removeprefix("HALLMARK_")) != gene_set:
        return HALLMARK_TITLES.get(key, key.replace("_", " ").capitalize())
    return gene_set[0].upper() + gene_set[1:].rpartition(" (GO:")[0]


def name_programs(programs: Mapping[str, set[str]], background: Collection[str]) -> pd.DataFrame:
    """name, gene_set and fdr by program: a Hallmark set if one fits, or else a GO process. Symbols are human."""
    matches = []
    for gene_sets in (load_hallmark_sets(), load_go_processes()):
        tests = compute_enrichment(dict(programs), set(background), gene_sets)
        sizes = tests["genes_tested"].map(lambda program: len(programs[program]))
        matches.append(tests[(tests["fdr"] < MAX_FDR) & (tests["overlap"] >= MIN_GENE_FRACTION * sizes)])
    best = pd.concat(matches).drop_duplicates("genes_tested").set_index("genes_tested").reindex(list(programs))
    names = best["gene_set"].map(_format_title, na_action="ignore").astype(object).fillna(UNANNOTATED)
    gene_set = best["gene_set"].astype(object).fillna("")
    return pd.DataFrame({"name": names, "gene_set": gene_set, "fdr": best["fdr"].astype(float)})
