"""From each tumor's factors to the programs that recur between patients.

The filters and the greedy clustering are those of Gavish et al. 2023, with the patient in place of the sample.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.schema.types import Ints

PROGRAM_GENES = 50
MIN_OVERLAP = 10  # genes that two factors share if they are one program
# The published minimum of six similar factors is for a pan-cancer atlas, and no small cohort could meet it.
MIN_PATIENTS, MIN_PATIENT_FRACTION = 2, 0.05

type GeneList = tuple[str, ...]  # in descending order of weight


@dataclass(frozen=True)
class Factor:
    sample: str
    patient: str
    genes: GeneList


@dataclass(frozen=True)
class Program:
    genes: GeneList
    patients: set[str]
    samples: set[str]


def count_overlaps(gene_lists: Sequence[GeneList]) -> Ints:
    """The number of genes that each pair of lists shares."""
    codes, genes = pd.factorize(pd.Index(chain.from_iterable(gene_lists)))
    owners = np.repeat(np.arange(len(gene_lists)), [len(members) for members in gene_lists])
    membership = build_indicator_matrix(owners, len(gene_lists)) @ build_indicator_matrix(codes, len(genes)).T
    overlaps: Ints = (membership @ membership.T).astype(np.int8).toarray()
    return overlaps


def _count_patient_overlaps(factors: Sequence[Factor]) -> tuple[Ints, Ints]:
    """The overlaps within patients, and those between patients. Each matrix is zero for the other pairs."""
    overlaps = count_overlaps([factor.genes for factor in factors])
    patients = pd.factorize(pd.Index([factor.patient for factor in factors]))[0]
    is_same_patient = patients[:, None] == patients
    return overlaps * is_same_patient, overlaps * ~is_same_patient


def _select_distinct_factors(factors: Sequence[Factor]) -> list[Factor]:
    """Of a patient's similar factors, the one that is most like another patient's."""
    within, between = _count_patient_overlaps(factors)
    best_overlaps, selected = between.max(axis=1), list[int]()
    for index in np.argsort(-best_overlaps, kind="stable"):
        if best_overlaps[index] >= MIN_OVERLAP and within[index, selected].max(initial=0) <= MIN_OVERLAP:
            selected.append(index)
    return [factors[index] for index in selected]


def _rank_genes(factors: Sequence[Factor]) -> list[tuple[str, int]]:
    """The top genes with their numbers of patients. Ties go to the genes that rank high in their factors."""
    pairs = {(gene, factor.patient) for factor in factors for gene in factor.genes}
    patient_counts = Counter(gene for gene, _ in pairs)
    weights = Counter[str]()
    for factor in factors:
        weights.update({gene: PROGRAM_GENES - index for index, gene in enumerate(factor.genes)})
    genes = sorted(weights, key=lambda gene: (-patient_counts[gene], -weights[gene], gene))
    return [(gene, patient_counts[gene]) for gene in genes[:PROGRAM_GENES]]


def _grow_cluster(founder: int, factors: Sequence[Factor], remaining: list[int]) -> list[Factor]:
    """Add the factor that best matches the cluster's genes until none does. Members are removed from `remaining`."""
    members, index = list[Factor](), founder
    while True:
        remaining.remove(index)
        members.append(factors[index])
        genes = {gene for gene, _ in _rank_genes(members)}
        overlaps = [len(genes.intersection(factors[candidate].genes)) for candidate in remaining]
        if max(overlaps, default=0) < MIN_OVERLAP:
            return members
        index = remaining[int(np.argmax(overlaps))]


def _create_program(members: Sequence[Factor], all_factors: Sequence[Factor]) -> Program:
    """`members` has one factor of a patient's similar ones, so the patient's other samples are in `all_factors`."""
    genes = tuple(gene for gene, count in _rank_genes(members) if count >= MIN_PATIENTS)
    patients, gene_set = {member.patient for member in members}, set(genes)
    similar_factors = [
        factor
        for factor in all_factors
        if factor.patient in patients and len(gene_set.intersection(factor.genes)) >= MIN_OVERLAP
    ]
    return Program(genes, patients, {factor.sample for factor in (*members, *similar_factors)})


def find_consensus_programs(all_factors: Sequence[Factor], patient_count: int) -> list[Program]:
    """The programs, most recurrent first. Each has the genes that two patients or more support."""
    ordered = sorted(all_factors, key=lambda factor: factor.genes)
    if not ordered or not (factors := _select_distinct_factors(ordered)):
        return []
    is_similar = _count_patient_overlaps(factors)[1] >= MIN_OVERLAP
    remaining, programs = list(range(len(factors))), []
    while (neighbor_counts := is_similar[np.ix_(remaining, remaining)].sum(axis=1)).any():
        members = _grow_cluster(remaining[neighbor_counts.argmax()], factors, remaining)
        programs.append(_create_program(members, all_factors))
    min_patients = max(MIN_PATIENTS, MIN_PATIENT_FRACTION * patient_count)
    recurrent = [program for program in programs if len(program.patients) >= min_patients]
    return sorted(recurrent, key=lambda program: -len(program.patients))
