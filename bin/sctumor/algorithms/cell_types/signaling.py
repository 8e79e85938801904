"""Ligand-receptor scores between the cell types of one sample, against permutations of the types.

A score is the geometric mean of the ligand's level in the sender and the receptor's in the receiver, as in LIANA
(Dimitrov et al. 2022). A level is a mean of counts per 10,000, and not of their logarithm, which rises with depth and
would favor malignant cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.algorithms.ligand_receptor import PairGenes
from sctumor.algorithms.statistics import compute_fdr
from sctumor.schema.cell_types import MALIGNANT
from sctumor.schema.types import Bools, Floats, Ints

MIN_TYPE_CELLS = 10
MIN_EXPRESSING_FRACTION = 0.1  # of a type's cells, for each subunit, as in CellPhoneDB
PSEUDOCOUNT = 0.1  # counts per 10,000, in ratios of levels
TIE_TOLERANCE = 1 - 1e-5  # a permutation that ties in exact arithmetic counts


def compute_log2_ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.log2((numerator + PSEUDOCOUNT) / (denominator + PSEUDOCOUNT))


def _average_by_group(values: Floats, groups: Ints) -> Floats:
    sizes = np.bincount(groups)
    return build_indicator_matrix(groups, len(sizes), 1 / sizes[groups]) @ values


@dataclass(frozen=True)
class GroupLevels:
    """Groups x pairs; NaN for a pair with a gene that the sample did not measure."""

    names: pd.Index
    ligands: Floats
    receptors: Floats
    has_ligand: Bools
    has_receptor: Bools


class GroupedCells:
    """The cells of the groups that have at least MIN_TYPE_CELLS."""

    def __init__(self, values: Floats, labels: pd.Series, genes: PairGenes) -> None:
        """`values`: cells x `genes.columns`, in counts per 10,000. A cell whose label is NaN is left out."""
        is_used = (labels.map(labels.value_counts()) >= MIN_TYPE_CELLS).to_numpy()
        self.values, self.genes = values[is_used], genes
        self.groups, names = pd.factorize(labels[is_used], sort=True)
        detected = genes.compute_levels(_average_by_group((self.values > 0).astype(np.float32), self.groups))
        has_ligand, has_receptor = (fractions >= MIN_EXPRESSING_FRACTION * TIE_TOLERANCE for fractions in detected)
        levels = genes.compute_levels(_average_by_group(self.values, self.groups))
        self.levels = GroupLevels(names, *levels, has_ligand, has_receptor)

    def iterate_permutations(self, permutations: int, seed: int) -> Iterator[tuple[Floats, Floats]]:
        """The levels of ligands and of receptors after each permutation of the labels."""
        rng = np.random.default_rng(seed)
        for _ in range(permutations):
            yield self.genes.compute_levels(_average_by_group(self.values, rng.permutation(self.groups)))

    def compute_enrichment(self) -> tuple[Floats, Floats]:
        """Groups x pairs, for ligands and receptors: log2 of the level over its expectation under permutation."""
        ligands, receptors = self.genes.compute_levels(
            self.values.sum(axis=0, keepdims=True) / max(len(self.values), 1)
        )
        return compute_log2_ratio(self.levels.ligands, ligands), compute_log2_ratio(self.levels.receptors, receptors)


def _add_p_values(table: pd.DataFrame, exceedances: Ints | int, permutations: int) -> pd.DataFrame:
    p = np.broadcast_to((exceedances + 1) / (permutations + 1), len(table))
    return table.assign(p=p, fdr=compute_fdr(p))


def build_communication_table(cells: GroupedCells, permutations: int, seed: int) -> pd.DataFrame:
    """One row for each sender, receiver and pair that both express. Its index is the pair's."""
    levels = cells.levels
    senders, receivers, pairs = np.nonzero(levels.has_ligand[:, None] & levels.has_receptor)

    def multiply_levels(ligands: Floats, receptors: Floats) -> Floats:
        return ligands[senders, pairs] * receptors[receivers, pairs]

    observed = multiply_levels(levels.ligands, levels.receptors)
    permuted = cells.iterate_permutations(permutations if len(pairs) else 0, seed)
    exceedances = sum(multiply_levels(*null_levels) >= observed * TIE_TOLERANCE for null_levels in permuted)
    ligand_enrichment, receptor_enrichment = cells.compute_enrichment()
    table = pd.DataFrame({"sender": levels.names[senders], "receiver": levels.names[receivers]}, pairs)
    table = table.assign(
        **{name: values.to_numpy()[pairs] for name, values in cells.genes.pairs.items()},
        score=np.sqrt(observed),
        log2_enrichment=(ligand_enrichment[senders, pairs] + receptor_enrichment[receivers, pairs]) / 2,
    )
    return _add_p_values(table, exceedances, permutations).sort_values(
        ["p", "log2_enrichment"], ascending=[True, False]
    )


def find_top_senders(ligands: pd.DataFrame) -> pd.Series:
    """For each pair with a sender, the type with most of its ligand. `ligands`: types x pairs, NaN if not expressed."""
    return ligands.dropna(axis=1, how="all").idxmax() if len(ligands) else pd.Series(dtype=object)


def get_expressed_ligands(levels: GroupLevels) -> pd.DataFrame:
    return pd.DataFrame(levels.ligands, levels.names).where(levels.has_ligand)


def build_preference_table(types: GroupLevels, receivers: GroupedCells, permutations: int, seed: int) -> pd.DataFrame:
    """Malignant over normal epithelial cells, the groups of `receivers`, for each pair that a type sends to either.

    Both get the same ligand, so the ratio is that of the receptor. The test is two-sided.
    """
    levels, senders = receivers.levels, find_top_senders(get_expressed_ligands(types))
    is_comparable = len(levels.names) == 2
    pairs = senders.index[levels.has_receptor.any(axis=0)[senders.index] & is_comparable].to_numpy(int)
    rows = levels.names.get_indexer([MALIGNANT, *levels.names.drop(MALIGNANT, errors="ignore")])

    def compute_ratios(receptors: Floats) -> Floats:
        return compute_log2_ratio(*receptors[rows][:, pairs]) if is_comparable else np.zeros(0)

    observed = compute_ratios(levels.receptors)
    permuted = receivers.iterate_permutations(permutations if len(pairs) else 0, seed)
    exceedances = sum(
        np.abs(compute_ratios(receptors)) >= np.abs(observed) * TIE_TOLERANCE for _, receptors in permuted
    )
    table = receivers.genes.pairs.iloc[pairs].assign(top_sender=senders[pairs], log2_fold_change=observed)
    return _add_p_values(table, exceedances, permutations).sort_values(
        ["p", "log2_fold_change"], ascending=[True, False]
    )
