"""A broad lineage for each cluster, by rank correlation with normal cell types, as in Aran et al. 2019."""

import numpy as np
import pandas as pd

from sctumor.algorithms.graph import normalize_rows
from sctumor.reference.genome import PANEL_PSEUDOCOUNT, load_normal_panel
from sctumor.schema.types import Bools, Floats

CELL_TYPES = {
    "t": ["T-cells"],
    "nk": ["NK-cells"],
    "b": ["B-cells"],
    "plasma": ["Plasma cells"],
    "myeloid": [
        "Macrophages", "monocytes", "dendritic cells", "Kupffer cells", "Hofbauer cells", "Langerhans cells",
        "Microglial cells",
    ],
    "mast": ["granulocytes"],  # the atlas's granulocytes are tissue mast cells: TPSAB1, CPA3
    "endothelial": ["Endothelial cells", "Lymphatic endothelial cells", "Adipocytes"],
    "fibroblast": [
        "Fibroblasts", "Endometrial stromal cells", "Ovarian stromal cells", "Leydig cells", "Peritubular cells",
        "Mesothelial cells",
    ],
    "perivascular": ["Smooth muscle cells"],
    "oligodendrocyte": ["Oligodendrocytes"],
    "other": [
        "Astrocytes", "Bipolar cells", "Cardiomyocytes", "Cone photoreceptor cells", "Early spermatids",
        "Erythroid cells", "Excitatory neurons", "Granulosa cells", "Horizontal cells", "Inhibitory neurons",
        "Late spermatids", "Melanocytes", "Muller glia cells", "Oligodendrocyte precursor cells", "Oocytes",
        "Rod photoreceptor cells", "Schwann cells", "Sertoli cells", "Skeletal myocytes", "Spermatocytes",
        "Spermatogonia",
    ],
}  # fmt: skip
LINEAGE_OF = {cell_type: lineage for lineage, types in CELL_TYPES.items() for cell_type in types}
# Blasts and dedifferentiated tumor cells resemble some normal type faintly. To be given a lineage, a cluster
# must also express that lineage's textbook markers.
MARKERS = {
    "t": ["CD3D", "CD3E", "CD3G", "CD2"],
    "nk": ["NKG7", "GNLY", "KLRD1", "PRF1"],
    "b": ["MS4A1", "CD79A", "CD79B", "BANK1"],
    "plasma": ["MZB1", "JCHAIN", "DERL3", "SSR4"],
    "myeloid": ["LYZ", "TYROBP", "AIF1", "FCER1G", "C1QA", "MPO"],
    "mast": ["TPSAB1", "TPSB2", "MS4A2", "CPA3"],
    "endothelial": ["PECAM1", "VWF", "CDH5", "CLDN5"],
    "fibroblast": ["COL1A1", "COL1A2", "DCN", "LUM"],
    "perivascular": ["ACTA2", "RGS5", "TAGLN", "MYH11"],
    "oligodendrocyte": ["PLP1", "MBP", "MOG", "MAG"],
    "epithelial": ["EPCAM", "KRT8", "KRT18", "KRT19", "KRT5", "KRT14", "KRT10", "ALB"],
}
MIN_MARKER_LEVEL = 0.25  # of the panel's level in that lineage, in the two best markers
MARKERS_PER_TYPE = 25
TIE = 0.1


def _rank_rows(values: Floats) -> Floats:
    ranks = pd.DataFrame(values).rank(axis=1).to_numpy()
    return normalize_rows(ranks - ranks.mean(axis=1, keepdims=True))


def _select_top_genes(contrast: Floats) -> Floats:
    return np.argsort(-contrast, axis=-1, kind="stable")[..., :MARKERS_PER_TYPE]


def _check_marker_support(observed: Floats, reference: Floats, symbols: pd.Index, lineages: Floats) -> Bools:
    """Clusters x cell types: does the cluster express the markers of that type's lineage?"""
    fractions, typical = observed / observed.sum(axis=1, keepdims=True), 2**reference - PANEL_PSEUDOCOUNT
    typical /= typical.sum(axis=1, keepdims=True)
    supported = np.ones((len(observed), len(lineages)), bool)
    for lineage, markers in MARKERS.items():
        genes = np.flatnonzero(symbols.isin(markers))
        if len(genes) >= 0.75 * len(markers):  # a file with a subset of genes cannot veto
            # Half the types of a lineage may lack a marker (KRT14), so "typical" is a high quantile.
            typical_level = np.quantile(typical[lineages == lineage][:, genes], 0.75, axis=0)
            level = fractions[:, genes] / typical_level.clip(min=1e-4)
            supported[:, lineages == lineage] = np.sort(level)[:, -2:].prod(axis=1)[:, None] >= MIN_MARKER_LEVEL**2
    return supported


def assign_lineages(profiles: Floats, human_symbols: pd.Series) -> list[str]:
    """The lineage of each profile's best-matching cell type. Types not listed above are epithelial."""
    panel = load_normal_panel()
    row = panel.index.get_indexer(pd.Index(human_symbols))
    marker = human_symbols.isin([gene for genes in MARKERS.values() for gene in genes]).to_numpy()
    measured = np.flatnonzero((row >= 0) & ((profiles.sum(axis=0) > 0) | marker))
    if len(measured) < 2 * MARKERS_PER_TYPE:
        return ["other"] * len(profiles)
    measured = measured[np.argsort(row[measured], kind="stable")]
    reference, observed = panel.to_numpy()[row[measured]].T, profiles[:, measured] + 1e-12
    lineages = np.array([LINEAGE_OF.get(cell_type, "epithelial") for cell_type in panel.columns])

    markers = np.unique(_select_top_genes(reference - np.quantile(reference, 0.8, axis=0)))
    correlation = _rank_rows(observed[:, markers]) @ _rank_rows(reference[:, markers]).T
    correlation[~_check_marker_support(observed, reference, panel.index[row[measured]], lineages)] = -1
    assigned = []
    for cluster, scores in enumerate(correlation):
        # Near ties (T and NK, B and plasma) are settled on the genes that tell those types apart.
        candidates = np.argsort(-scores)[:4]
        candidates = candidates[scores[candidates] > scores[candidates[0]] - TIE]
        best = candidates[0]
        if len(set(lineages[candidates])) > 1:
            genes = np.unique(
                _select_top_genes(reference[candidates, None] - reference[None, candidates])[
                    ~np.eye(len(candidates), dtype=bool)
                ]
            )
            best = candidates[
                np.argmax(_rank_rows(observed[[cluster]][:, genes]) @ _rank_rows(reference[candidates][:, genes]).T)
            ]
        assigned.append(str(lineages[best]))
    return assigned
