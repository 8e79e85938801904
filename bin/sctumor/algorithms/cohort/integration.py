"""Principal components of a cohort's expression, and Harmony (Korsunsky et al. 2019) on its microenvironment.

The components are fitted on a bounded set of landmark cells, and the counts are streamed through them.
"""

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import sample_stratified_rows, stack_blocks, take_rows
from sctumor.algorithms.graph import normalize_rows
from sctumor.algorithms.layout import compute_umap
from sctumor.algorithms.qc.clusters import Projection, select_variable_genes
from sctumor.runtime.threads import get_thread_count
from sctumor.schema.types import Bools, Floats, Ints, Matrix

LANDMARKS = 10_000
COHORT_LAYOUT_CELLS, SAMPLE_LAYOUT_CELLS = 8000, 2000
TARGET_SUM = 10_000
MIN_CORRECTED_CELLS = 60  # Harmony has one cluster for every 30 cells, and needs two


def compute_components(counts: Matrix, is_usable: Bools, strata: Ints, seed: int) -> tuple[Floats, int]:
    """Each cell's principal components, and the number of variable genes behind them.

    Landmarks are drawn evenly from `strata`, so that neither a large sample nor its tumor takes the components.
    Cells are normalized by their total over the genes `is_usable`, which every sample has or nearly so.
    """
    rng, mask = np.random.default_rng(seed), is_usable.astype(np.float32)
    landmarks = take_rows(counts, sample_stratified_rows(strata, LANDMARKS, rng))
    totals = landmarks @ mask
    target = min(float(np.median(totals)), TARGET_SUM)
    genes = select_variable_genes(landmarks, totals, target, is_usable, np.arange(len(mask)))
    project = Projection.fit(landmarks[:, genes], totals, target, np.empty(0, int), rng)
    return stack_blocks(lambda block, _: project(block[:, genes], block @ mask), counts, "Projecting"), len(genes)


def can_correct_batches(batches: Ints) -> bool:
    return len(batches) >= MIN_CORRECTED_CELLS and len(np.unique(batches)) > 1


def correct_batches(components: Floats, batches: Ints, seed: int) -> Floats:
    from harmonypy import run_harmony

    table = pd.DataFrame({"batch": batches})
    harmony = run_harmony(components, table, "batch", verbose=False, random_state=seed, ncores=get_thread_count())
    return np.asarray(harmony.Z_corr, np.float32)


def compute_expression_umap(components: Floats, anchor_count: int, strata: Ints, seed: int) -> Floats:
    """By cosine distance. The anchors are drawn evenly from `strata`, so that a rare cell type has its own island."""
    anchors = sample_stratified_rows(strata, anchor_count, np.random.default_rng(seed))
    return compute_umap(normalize_rows(components), anchors, seed)
