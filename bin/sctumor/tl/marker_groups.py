"""Groups of malignant cells from a user's marker sets, for the option survival_groups."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import log_normalize, sample_rows, take_rows
from sctumor.algorithms.programs.scores import score_gene_sets
from sctumor.algorithms.qc.genes import update_symbols
from sctumor.algorithms.survival.embedding import SCALING_CELLS
from sctumor.io.gene_sets import read_signatures
from sctumor.schema import keys
from sctumor.schema.errors import InputError
from sctumor.schema.slots import add_columns
from sctumor.schema.survival import GroupRecord
from sctumor.schema.survival_data import MalignantCells

MIN_SET_GENES, MAX_SETS = 3, 100
UNASSIGNED = "unassigned"

logger = logging.getLogger(__name__)


def add_marker_groups(cells: MalignantCells, path: Path, seed: int) -> GroupRecord:
    """Add obs["marker_group"]: the highest-scoring set of the GMT file `path`, or UNASSIGNED if none scores over 0."""
    if not path.is_file():
        raise InputError(f"The marker file {path} does not exist.")
    if len(gene_sets := read_signatures(path)) > MAX_SETS:
        raise InputError(f"{path.name} has {len(gene_sets):,} gene sets, and at most {MAX_SETS} can be groups.")
    rows = sample_rows(cells.adata.n_obs, SCALING_CELLS, seed)
    mean_expression = log_normalize(take_rows(cells.counts, rows), cells.totals[rows]).mean(axis=0)
    sets = {
        name: cells.genes.isin(update_symbols(pd.Index(symbols), "human")) & (mean_expression > 0)
        for name, symbols in gene_sets.items()
        if symbols
    }
    if not (sets := {name: members for name, members in sets.items() if members.sum() >= MIN_SET_GENES}):
        raise InputError(
            f"No set of {path.name} has {MIN_SET_GENES} genes that the malignant cells express. Each line of a GMT "
            "file has a name, a description and genes, separated by tabs."
        )
    problems = []
    if omitted := [name for name in gene_sets if name not in sets]:
        problems.append(f"Marker sets with under {MIN_SET_GENES} expressed genes are left out: {', '.join(omitted)}.")
        logger.warning("%s", problems[0])
    measured, samples = np.ones((len(cells.genes), 1), bool), np.zeros(cells.adata.n_obs, int)
    scores = score_gene_sets(cells.counts, cells.totals, list(sets.values()), mean_expression, measured, samples)
    labels = np.where(scores.max(axis=1) > 0, np.array(list(sets), object)[scores.argmax(axis=1)], UNASSIGNED)
    add_columns(cells.adata, pd.DataFrame({keys.MARKER_GROUP: pd.Categorical(labels)}))
    return GroupRecord(path.name, problems=tuple(problems))
