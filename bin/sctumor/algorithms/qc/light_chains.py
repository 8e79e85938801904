"""Which immunoglobulin light chain each B or plasma cell expresses."""

import numpy as np
import pandas as pd

from sctumor.schema.types import Bools, Floats, Ints

KAPPA, LAMBDA = 1, -1  # 0: unknown, or not a B or plasma cell
# The factor for a chain that exceeds the ambient level of both chains, and not only its own. The ambient chain is the
# harder one to show, so only such cells are a fair sample.
CERTAIN = 2
B_LINEAGES = ("b", "plasma")
KAPPA_GENES, LAMBDA_GENES = ("IGKC",), ("IGLC1", "IGLC2", "IGLC3", "IGLC7")
# A file without one of these has lost a chain, and all of its cells would seem to have the other.
REQUIRED_GENES = ("IGKC", "IGLC2")
# Clusters that these genes shaped would be restricted by construction.
CLONOTYPE_GENES = r"IG[HKL]V|IG[KL][CJ]|IGLL5$"
MIN_MOLECULES = 2
# Of a cell's own light chains. The two differ because a lambda cell still transcribes the kappa locus.
MAX_KAPPA_CELL_LAMBDA, MIN_LAMBDA_CELL_LAMBDA = 0.2, 0.4
# Plasmacytoid dendritic cells and B precursors transcribe the kappa locus alone, and can be given a B lineage.
GERMLINE_KAPPA_MARKERS = ("LILRA4", "CLEC4C", "IL3RA", "VPREB1", "IGLL1", "DNTT", "RAG1")
MAX_GERMLINE_MARKER_CPM = 100
AMBIENT_FOLD = 4  # a cell's own molecules must be this many times the ambient ones, which vary between droplets
DOUBLET_QUANTILE = 0.95  # other cells' counts are capped here, since a doublet with a plasma cell has thousands
MIN_AMBIENT_FRACTION = 0.03  # of the mean B or plasma cell's light chains, for samples that have no other cells


def find_mature_b_clusters(profiles: Floats, lineages: Ints, symbols: pd.Index) -> Bools:
    marker_cpm = 1e6 * profiles[:, symbols.isin(GERMLINE_KAPPA_MARKERS)].sum(axis=1) / profiles.sum(axis=1)
    is_mature: Bools = np.isin(lineages, B_LINEAGES) & (marker_cpm < MAX_GERMLINE_MARKER_CPM)
    return is_mature


def assign_light_chains(molecules: Floats, depth: Floats, is_b_cell: Bools, symbols: pd.Index) -> Ints:
    """`molecules`: cells x (kappa, lambda). `symbols`: the file's genes, in upper case."""
    if not (is_b_cell.any() and pd.Index(REQUIRED_GENES).isin(symbols).all()):
        return np.zeros(len(depth), np.int8)
    ambient = np.tile(MIN_AMBIENT_FRACTION * molecules.mean(axis=0), (len(depth), 1))
    if not is_b_cell.all():
        others = molecules[~is_b_cell]
        level = others.clip(max=np.quantile(others, DOUBLET_QUANTILE, axis=0) + 1).mean(axis=0)
        ambient = ambient.clip(min=np.outer((depth / np.median(depth[~is_b_cell])).clip(min=1), level))
    own: Floats = (molecules - ambient).clip(min=0)
    has_signal = ((own >= AMBIENT_FOLD * ambient) & (molecules >= MIN_MOLECULES)).T
    is_certain = own.max(axis=1) >= AMBIENT_FOLD * ambient.sum(axis=1)
    lambda_fraction = own[:, 1] / own.sum(axis=1).clip(min=1e-9)
    is_kappa = has_signal[0] & (lambda_fraction <= MAX_KAPPA_CELL_LAMBDA)
    is_lambda = has_signal[1] & (lambda_fraction >= MIN_LAMBDA_CELL_LAMBDA)
    chains: Ints = (KAPPA * is_kappa + LAMBDA * is_lambda) * is_b_cell
    return np.where(is_certain, CERTAIN * chains, chains).astype(np.int8)
