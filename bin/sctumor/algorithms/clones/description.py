"""The tables, tree and summaries of a sample's clones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec import UNSET
from msgspec.structs import replace

from sctumor.algorithms.calling.combined_evidence import CombinedEvidence
from sctumor.algorithms.clones import events
from sctumor.algorithms.clones.expression import sum_clone_expression
from sctumor.algorithms.clones.markers import find_clone_markers
from sctumor.algorithms.clones.profiles import fit_clone_profiles, locate_regions
from sctumor.algorithms.clones.tables import (
    add_allele_columns,
    build_arm_table,
    build_gene_table,
    build_segment_table,
    select_measured_genes,
)
from sctumor.algorithms.clones.tree import build_tree
from sctumor.algorithms.cna.arms import X_ARMS
from sctumor.algorithms.cna.external import UNPLACED
from sctumor.schema import keys
from sctumor.schema.summary import CloneSummary
from sctumor.schema.types import Bools, Ints

COLUMNS = {
    keys.SEGMENTS: ["clone", "chromosome", "start", "end", "n_genes", "log2_ratio", "state", "focal"],
    keys.ARMS: ["clone", "arm", "log2_ratio", "z", "change", "standard_error"],
    keys.GENES: ["clone", "gene", "chromosome", "start", "log2_ratio", "state", "driver_role"],
    keys.CLONE_MARKERS: [
        "clone", "kind", "name", "log2_fold_change", "p", "fdr", "copy_number_log2_ratio", "explained_by_copy_number",
    ],
}  # fmt: skip


@dataclass(frozen=True)
class CloneDescription:
    tables: dict[str, pd.DataFrame]  # by their keys in COLUMNS
    tree: str  # Newick
    summaries: list[CloneSummary]


def _concatenate_tables(tables: Sequence[pd.DataFrame], key: str) -> pd.DataFrame:
    """Columns that only some samples have come last."""
    if not tables:
        return pd.DataFrame(columns=COLUMNS[key])
    return pd.concat(tables, ignore_index=True)[list(dict.fromkeys([*COLUMNS[key], *tables[0].columns]))]


def _summarize_cells(evidence: CombinedEvidence, name: str, in_clone: Bools, support: float) -> CloneSummary:
    members = in_clone[evidence.context.subset.rows]
    population = evidence.measure_population(members, is_selected_by_cna=False) if members.any() else None
    log_bayes_factor = UNSET if population is None else round(population.log_bayes_factor, 1)
    return CloneSummary(name, int(in_clone.sum()), [], [], log_bayes_factor, support)


def _summarize_changes(summary: CloneSummary, tables: dict[str, pd.DataFrame]) -> CloneSummary:
    segments, arms, genes = (
        tables[key][tables[key]["clone"] == summary.name] for key in (keys.SEGMENTS, keys.ARMS, keys.GENES)
    )
    drivers, lengths = genes[genes["driver_role"] != ""], segments["end"] - segments["start"] + 1
    return replace(
        summary,
        gains=list(arms["arm"][arms["change"] == "gain"]),
        losses=list(arms["arm"][arms["change"] == "loss"]),
        fraction_genome_altered=round(float(np.average(segments["state"] != "neutral", weights=lengths)), 3),
        aneuploidy_score=int(((arms["change"] != "neutral") & ~arms["arm"].isin(X_ARMS)).sum()),
        amplified_drivers=list(drivers["gene"][drivers["state"] == "amplification"]),
        deleted_drivers=list(drivers["gene"][drivers["state"] == "deep_loss"]),
    )


def _build_tables(
    evidence: CombinedEvidence, labels: Ints, names: Sequence[str], genes: pd.DataFrame, sex: str | None
) -> dict[str, pd.DataFrame]:
    context, arms, alleles = evidence.context, evidence.copy_number_source.arms, evidence.allele_source
    bins, axis_genes = context.copy_number.bins, context.sample.genes.iloc[context.expression.baseline.axis.columns]
    expression = sum_clone_expression(context.sample, labels)
    tables: dict[str, list[pd.DataFrame]] = {key: [] for key in COLUMNS}
    for index, clone in enumerate(fit_clone_profiles(evidence, labels, expression)):
        segment_table = build_segment_table(clone, bins, axis_genes, sex, context.thresholds)
        arm_table = build_arm_table(clone, arms, context.thresholds)
        if alleles is not None:
            by_segment, by_arm = (
                alleles.measure_regions(labels == index, regions)
                for regions in (segment_table, locate_regions(bins, arms.of_bin))
            )
            segment_table = add_allele_columns(segment_table, "state", by_segment)
            arm_table = add_allele_columns(arm_table, "change", by_arm)
        tables[keys.SEGMENTS].append(segment_table.assign(clone=names[index]))
        tables[keys.ARMS].append(arm_table.assign(clone=names[index]))
        tables[keys.GENES].append(build_gene_table(segment_table, genes).assign(clone=names[index]))
    copy_number = np.array([table["log2_ratio"] for table in tables[keys.GENES]])
    tables[keys.CLONE_MARKERS] = find_clone_markers(expression, names, genes, copy_number)
    return {key: _concatenate_tables(parts, key) for key, parts in tables.items()}


def describe_clones(
    evidence: CombinedEvidence, clone: pd.Series, supports: Sequence[float], sex: str | None
) -> CloneDescription:
    """From the cells that are finally assigned to each clone."""
    context, labels, names = evidence.context, clone.cat.codes.to_numpy(int), list(clone.cat.categories)
    summaries = [_summarize_cells(evidence, name, labels == index, supports[index]) for index, name in enumerate(names)]
    if not names or (context.copy_number.bins["chromosome"] == UNPLACED).any():
        tables = {key: _concatenate_tables([], key) for key in COLUMNS}
        return CloneDescription(tables, build_tree(pd.DataFrame(index=pd.Index(names))).format_newick(), summaries)
    genes = select_measured_genes(context.sample.genes, context.copy_number.bins)
    tables = _build_tables(evidence, labels, names, genes, sex)
    levels = [
        events.call_arm_levels(tables[keys.ARMS], context.thresholds),
        events.call_focal_levels(tables[keys.SEGMENTS], names, genes),
    ]
    if evidence.allele_source is not None:
        levels.append(events.call_allelic_levels(tables[keys.ARMS]))
    tree = build_tree(pd.concat(levels, axis=1)).format_newick()
    return CloneDescription(tables, tree, [_summarize_changes(summary, tables) for summary in summaries])
