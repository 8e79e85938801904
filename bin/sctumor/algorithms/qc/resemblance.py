"""How much a cell's expression resembles that of malignant cells, by the supervised model of aeacus.

It is no evidence of clonality. The model also scores fetal, cultured and neural cells and those of mice as malignant,
so it is applied to adult human epithelial and blood cells only.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from sctumor.algorithms.blocks import log_normalize, stack_slices
from sctumor.reference.genome import DATA_DIRECTORY
from sctumor.schema.constants import LEUKOCYTES
from sctumor.schema.types import Bools, Floats, Ints, Sparse

# Genes that are silenced after birth, each with the CPM above which it counts as expressed. A tumor may express one of
# them again, but fetal tissue and stem-cell cultures express several in most clusters.
FETAL_GENES = {
    "LIN28A": 10, "LIN28B": 10, "IGF2BP1": 10, "IGF2BP3": 10, "IGF2": 50, "H19": 50, "DLK1": 50, "HBG2": 50,
}  # fmt: skip
MIN_FETAL_GENES = 2
# Blasts often get no lineage, but they have these genes of all leukocytes.
LEUKOCYTE_GENES, MIN_LEUKOCYTE_CPM = ("ARHGDIB", "CD37", "CORO1A", "LAPTM5", "LCP1", "PTPRC"), 500
LAYER_NORM_EPSILON = 1e-5


@cache
def _load_model() -> dict[str, Floats]:
    with np.load(DATA_DIRECTORY / "resemblance.npz") as stored:
        return dict(stored)


def compute_logits(cells: Sparse, human_symbols: pd.Series) -> Floats:
    """The log odds of malignancy for each cell. A gene that the file lacks is given its mean in the training data."""
    model = _load_model()
    model_row = pd.Index(model["genes"].astype(str)).get_indexer(pd.Index(human_symbols))
    columns = np.flatnonzero((model_row >= 0) & ~human_symbols.duplicated().to_numpy())
    rows = model_row[columns]
    axes = (model["axes"][rows] / model["sd"][rows, None]).astype(np.float32)
    offset = model["mean"][rows].astype(np.float32) @ axes

    def score_block(block: slice) -> Floats:
        counts = cells[block]
        components: Floats = log_normalize(counts[:, columns], counts.sum(axis=1), 1e6) @ axes - offset
        # Cells x (expert 1, expert 2, gate) x hidden units.
        hidden = (components @ model["hidden_weight"]).reshape(len(components), 3, -1) + model["hidden_bias"]
        hidden -= hidden.mean(axis=2, keepdims=True)
        hidden /= np.sqrt(hidden.var(axis=2, keepdims=True) + LAYER_NORM_EPSILON)
        hidden = hidden * model["norm_weight"] + model["norm_bias"]
        gelu: Floats = hidden * special.ndtr(hidden)
        first, second, gate = ((gelu * model["output_weight"]).sum(axis=2) + model["output_bias"]).T
        logits: Floats = first + special.expit(gate) * (second - first)
        return logits

    return stack_slices(score_block, cells.shape[0])


def _compute_cpm(profiles: Floats, human_symbols: pd.Series, genes: list[str]) -> Floats:
    """Clusters x `genes`."""
    selected = np.array([profiles[:, (human_symbols == gene).to_numpy()].sum(axis=1) for gene in genes]).T
    return 1e6 * selected / profiles.sum(axis=1, keepdims=True)


def is_fetal(profiles: Floats, human_symbols: pd.Series) -> bool:
    """Whether the clusters are of fetal tissue or of a stem-cell culture."""
    levels = np.median(_compute_cpm(profiles, human_symbols, list(FETAL_GENES)), axis=0)
    return bool((levels >= list(FETAL_GENES.values())).sum() >= MIN_FETAL_GENES)


def find_scorable_clusters(profiles: Floats, lineages: Ints, human_symbols: pd.Series) -> Bools:
    leukocyte_cpm = _compute_cpm(profiles, human_symbols, list(LEUKOCYTE_GENES)).sum(axis=1)
    is_blast = (lineages == "other") & (leukocyte_cpm >= MIN_LEUKOCYTE_CPM)
    return (np.isin(lineages, ["epithelial", *LEUKOCYTES]) | is_blast) & (not is_fetal(profiles, human_symbols))
