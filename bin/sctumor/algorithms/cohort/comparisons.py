"""Every comparison of a cohort's conditions, as tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sctumor.algorithms.cohort.design import Contrast, Design, choose_design
from sctumor.algorithms.cohort.differential import (
    MIN_GENES,
    compare_abundance,
    compare_genes,
    compare_pathways,
    fit_genes,
)
from sctumor.algorithms.cohort.pseudobulk import CellTypeGroup, Pseudobulk
from sctumor.algorithms.statistics import compute_fdr
from sctumor.schema.types import Bools, Floats, Ints

MIN_CELLS = 10  # of a cell type, for a patient's pseudo-bulk; and in all, for a patient's composition
SIGNIFICANT_FDR = 0.05
STATISTICS = ["log2_fold_change", "p", "fdr"]
COMPARISON_COLUMNS = [
    "contrast", "first", "second", "analysis", "cell_type", "design", "patients_first", "patients_second", "tested",
    "significant", "reason", "note",
]  # fmt: skip
EXPRESSION_COLUMNS = ["cell_type", "contrast", "gene", *STATISTICS, "mean_log2_cpm"]
PATHWAY_COLUMNS = ["cell_type", "contrast", "pathway", *STATISTICS, "genes", "leading_genes"]
ABUNDANCE_COLUMNS = ["cell_type", "contrast", *STATISTICS, "fraction_first", "fraction_second"]


class ConditionTables(NamedTuple):
    """The names are those of the files, and of the keys of uns["sctumor"]."""

    comparisons: pd.DataFrame
    differential_expression: pd.DataFrame
    pathway_enrichment: pd.DataFrame
    differential_abundance: pd.DataFrame


@dataclass(frozen=True)
class ComparisonInput:
    pseudobulk: Pseudobulk  # its observations also have `is_counts`
    groups: Sequence[CellTypeGroup]
    measured: Bools  # genes x observations
    memberships: pd.DataFrame  # pathways x genes
    seed: int


def _concatenate_parts(parts: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    tables = [part.reindex(columns=columns) for part in parts if len(part)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def compute_screened_fdr(p: Floats, families: Ints) -> Floats:
    """Benjamini and Hochberg's FDR within each family, but no less than the family's own FDR among the families.

    The first alone would give a contrast of ten cell types a false hit four times in ten, and one FDR over all types
    would lose most power where only one changes. A family's p is Simes's, which is the least FDR in it.
    """
    fdr = pd.Series(p).groupby(families).transform(lambda values: compute_fdr(values.to_numpy()))
    family_fdr = compute_fdr(fdr.groupby(families).min().to_numpy())[families]
    return np.maximum(fdr.to_numpy(), family_fdr)


def _adjust_parts(parts: list[pd.DataFrame], columns: list[str], contrast: Contrast) -> pd.DataFrame:
    """`parts` are the tests of each cell type. An `fdr` that they have is a lower bound."""
    table = _concatenate_parts(parts, columns).astype(dict.fromkeys(STATISTICS, float))
    families = pd.factorize(table["cell_type"], sort=True)[0]
    fdr = np.fmax(table["fdr"], compute_screened_fdr(table["p"].to_numpy(), families))
    return table.assign(contrast=contrast.name, fdr=fdr).iloc[np.lexsort([table["p"], families])]


def _select_observations(observations: pd.DataFrame, contrast: Contrast) -> tuple[pd.DataFrame, str]:
    """The contrast's observations of the organism that has most replicates, and a note on what could confound them."""
    observations = observations[observations["condition"].isin([contrast.first, contrast.second])]
    notes = []
    if observations["organism"].nunique() > 1:
        organism = pd.crosstab(observations["organism"], observations["condition"]).min(axis=1).idxmax()
        observations = observations[observations["organism"] == organism]
        notes.append(f"Only the {organism} samples are compared.")
    if observations["is_counts"].nunique() > 1:
        notes.append("Some samples have counts and others do not, so a difference may be that of their platforms.")
    return observations, " ".join(notes)


def _describe_design(design: Design, analysis: str, cell_type: str, reason: str) -> dict[str, object]:
    return {
        "analysis": analysis,
        "cell_type": cell_type,
        "design": "paired" if design.layout.is_paired else "unpaired",
        "patients_first": design.patient_counts[0],
        "patients_second": design.patient_counts[1],
        "reason": reason,
    }


def _compare_cell_numbers(data: ComparisonInput, design: Design) -> pd.DataFrame:
    if not min(design.patient_counts):
        return pd.DataFrame()
    by_label = data.pseudobulk.cell_counts.loc[design.rows]
    groups = [group for group in data.groups if by_label[group.labels].to_numpy().sum() >= MIN_CELLS]
    if not any(is_major := [group.is_major for group in groups]):
        return pd.DataFrame()
    counts = np.array([by_label[group.labels].sum(axis=1) for group in groups])
    table = compare_abundance(counts, by_label.sum(axis=1).to_numpy(), np.array(is_major), design)
    return table.assign(cell_type=[group.name for group in groups])


def _compare_contrast(data: ComparisonInput, contrast: Contrast) -> ConditionTables:
    pseudobulk = data.pseudobulk
    observations, note = _select_observations(pseudobulk.observations, contrast)

    def choose_replicates(cell_counts: pd.DataFrame) -> Design:
        return choose_design(observations[cell_counts.loc[observations.index].sum(axis=1) >= MIN_CELLS], contrast)

    design = choose_replicates(pseudobulk.cell_counts)
    abundance = _adjust_parts([_compare_cell_numbers(data, design)], ABUNDANCE_COLUMNS, contrast)
    rows, gene_parts, pathway_parts = [_describe_design(design, "abundance", "all", design.reason)], [], []
    for group in data.groups:
        design = choose_replicates(pseudobulk.cell_counts[group.labels])
        reason = design.reason and f"{design.reason} A patient counts with {MIN_CELLS} or more cells of the type."
        if min(design.patient_counts):
            counts = pseudobulk.sum_counts(design.rows, group.labels)
            if (genes := fit_genes(counts, data.measured[:, design.rows], design)) is None:
                reason = reason or f"Fewer than {MIN_GENES} genes have enough counts."
            else:
                gene_table = compare_genes(genes, data.memberships.columns, design, data.seed)
                gene_parts.append(gene_table.assign(cell_type=group.name))
                pathway_parts.append(compare_pathways(genes, data.memberships, design).assign(cell_type=group.name))
        rows.append(_describe_design(design, "expression", group.name, reason))
    expression = _adjust_parts(gene_parts, EXPRESSION_COLUMNS, contrast)
    for row in rows:
        is_abundance = row["analysis"] == "abundance"
        fdr = abundance["fdr"] if is_abundance else expression["fdr"][expression["cell_type"] == row["cell_type"]]
        row.update(tested=fdr.count(), significant=(fdr <= SIGNIFICANT_FDR).sum(), note=note)
    comparisons = pd.DataFrame(rows).assign(contrast=contrast.name, first=contrast.first, second=contrast.second)
    return ConditionTables(comparisons, expression, _adjust_parts(pathway_parts, PATHWAY_COLUMNS, contrast), abundance)


def compare_contrasts(data: ComparisonInput, contrasts: Sequence[Contrast]) -> ConditionTables:
    by_table = zip(*(_compare_contrast(data, contrast) for contrast in contrasts), strict=True)
    columns = COMPARISON_COLUMNS, EXPRESSION_COLUMNS, PATHWAY_COLUMNS, ABUNDANCE_COLUMNS
    return ConditionTables(*map(_concatenate_parts, by_table, columns, strict=True))
