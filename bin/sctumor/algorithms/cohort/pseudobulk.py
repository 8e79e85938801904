"""Summed counts and cell numbers, for each observation and cell type. An observation is a patient in a condition."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import stack_blocks, sum_by_group
from sctumor.algorithms.qc.units import estimate_molecule_units
from sctumor.schema.cell_types import UNASSIGNED, list_ancestors
from sctumor.schema.types import Floats, Ints, Matrix

OBSERVATION_COLUMNS = ["organism", "patient", "condition"]
# These mix cells that are too unlike for a difference in expression to be more than one in composition.
BROAD_TYPES = ("immune", "lymphoid", "myeloid", "stromal", "neural", "other", UNASSIGNED)


@dataclass(frozen=True)
class CellTypeGroup:
    name: str
    labels: list[str]  # of its cells
    is_major: bool  # no other group includes it


def list_specific_ancestors(label: str) -> list[str]:
    """`label` and the types that include it, from fine to coarse, without the BROAD_TYPES."""
    return [name for name in list_ancestors(label) if name not in BROAD_TYPES]


def list_cell_type_groups(labels: list[str], is_hierarchical: bool) -> list[CellTypeGroup]:
    """If `is_hierarchical`, a built-in type includes its subtypes: `t` is all T cells, not only the unresolved ones."""
    if not is_hierarchical:
        return [CellTypeGroup(label, [label], True) for label in labels]
    members: dict[str, list[str]] = {}
    for label in labels:
        for name in list_specific_ancestors(label):
            members.setdefault(name, []).append(label)
    # A type with one subtype and no cells of its own would repeat that subtype's tests.
    members = {name: group for name, group in members.items() if len(group) > 1 or group == [name]}
    return [
        CellTypeGroup(name, group, not any(parent in members for parent in list_ancestors(name)[1:]))
        for name, group in sorted(members.items())
    ]


@dataclass(frozen=True)
class Pseudobulk:
    observations: pd.DataFrame  # OBSERVATION_COLUMNS
    cell_counts: pd.DataFrame  # observations x labels
    sums: Floats  # rows x genes
    rows: pd.DataFrame  # observations x labels: the row of `sums`, or -1 where there is no cell

    def sum_counts(self, observations: list[int], labels: list[str]) -> Floats:
        """Genes x `observations`."""
        rows = self.rows.loc[observations, labels].to_numpy()
        return np.column_stack([self.sums[row[row >= 0]].sum(axis=0) for row in rows])


def compute_pseudobulk(counts: Matrix, observations: pd.DataFrame, indices: Ints, labels: pd.Categorical) -> Pseudobulk:
    """`indices` has each cell's row of `observations`. A cell with index -1 or without a label is left out.

    Values are scaled to approximate molecules. UMI counts stay as they are, and in reads or TPM no cell outweighs the
    others.
    """
    shape, is_used = (len(observations), len(labels.categories)), (indices >= 0) & (labels.codes >= 0)
    flat_indices = np.ravel_multi_index((indices[is_used], labels.codes[is_used]), shape)
    present, groups = np.unique(flat_indices), np.full(len(indices), -1)
    groups[is_used] = np.searchsorted(present, flat_indices)
    units = stack_blocks(lambda block, _: estimate_molecule_units(block), counts, "Measuring cells")
    sums = sum_by_group(counts, groups, len(present), 1 / np.where(units > 0, units, 1))
    cell_counts, rows = np.bincount(flat_indices, minlength=np.prod(shape)), np.full(np.prod(shape), -1)
    rows[present] = np.arange(len(present))
    tables = (pd.DataFrame(values.reshape(shape), columns=labels.categories) for values in (cell_counts, rows))
    return Pseudobulk(observations, next(tables), sums, next(tables))
