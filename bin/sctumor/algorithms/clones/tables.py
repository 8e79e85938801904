"""A clone's copy-number states, by segment, by arm and by gene."""

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.clones.gene_segments import find_gene_segments
from sctumor.algorithms.clones.profiles import CloneProfile, locate_regions
from sctumor.algorithms.cna.arms import Arms, compute_region_means
from sctumor.algorithms.cna.focal import FocalEvent
from sctumor.reference.gene_sets import load_driver_roles
from sctumor.reference.genome import compute_genome_positions
from sctumor.schema.constants import COPY_STATES
from sctumor.schema.types import Floats, Ints

MIN_AMPLIFIED_COPIES, MAX_DEEP_LOSS_COPIES = 5.0, 0.5  # where the zero level has the normal number


def _name_states(segments: pd.DataFrame, variances: Floats, sex: str | None, thresholds: Thresholds) -> Ints:
    levels = segments["log2_ratio"].to_numpy()
    copies = np.where((segments["chromosome"] == "chrX") & (sex == "male"), 1, 2) * 2**levels
    conditions = {
        "neutral": ~thresholds.find_changed_levels(levels, variances),
        "amplification": copies >= MIN_AMPLIFIED_COPIES,
        "deep_loss": copies <= MAX_DEEP_LOSS_COPIES,
        "gain": levels > 0,
    }
    return np.select(list(conditions.values()), list(conditions), "loss")


def _locate_event(event: FocalEvent, axis_genes: pd.DataFrame) -> tuple[int, int]:
    """A gene belongs to the segment that has its start, so the event ends before the next gene starts."""
    genes, following = axis_genes.iloc[event.genes], axis_genes.iloc[event.genes.stop :].head(1)
    next_starts = following["start"][following["chromosome"] == genes["chromosome"].iloc[0]]
    return genes["start"].min(), max(genes["start"].max(), min([genes["end"].max(), *next_starts - 1]))


def build_segment_table(
    clone: CloneProfile, bins: pd.DataFrame, axis_genes: pd.DataFrame, sex: str | None, thresholds: Thresholds
) -> pd.DataFrame:
    """The broad segments, divided where a focal event lies in them. `axis_genes` has the genes' positions."""
    broad = locate_regions(bins, clone.segments)
    broad["log2_ratio"], variances = compute_region_means(clone.profile, clone.segments, len(broad))
    rows = broad.assign(state=_name_states(broad, variances, sex, thresholds), focal=False).to_dict("records")
    for event, level in clone.focal_events:
        chromosome = axis_genes["chromosome"].iloc[event.genes.start]
        start, end = _locate_event(event, axis_genes)
        pieces = [row for row in rows if row["chromosome"] != chromosome]
        for row in (row for row in rows if row["chromosome"] == chromosome):
            pieces += [row | {"end": min(row["end"], start - 1)}, row | {"start": max(row["start"], end + 1)}]
        focal = {"chromosome": chromosome, "start": start, "end": end, "log2_ratio": level, "state": event.state}
        rows = [*(row for row in pieces if row["start"] <= row["end"]), focal | {"focal": True}]
    table = pd.DataFrame(rows)
    table = table.iloc[np.argsort(compute_genome_positions(table))]
    gene_counts = np.bincount(find_gene_segments(table, axis_genes), minlength=len(table))
    is_whole = table["start"].isin(broad["start"]) & table["end"].isin(broad["end"])
    return table.assign(n_genes=gene_counts, log2_ratio=table["log2_ratio"].round(3))[(gene_counts > 0) | is_whole]


def select_measured_genes(genes: pd.DataFrame, bins: pd.DataFrame) -> pd.DataFrame:
    """The detected genes of the chromosomes that have bins, in genome order, with their `column` in the counts."""
    genes = genes.assign(column=np.arange(len(genes)))
    genes = genes[(genes["n_cells"] > 0) & genes["chromosome"].isin(bins["chromosome"].unique())]
    genes = genes.iloc[np.argsort(compute_genome_positions(genes), kind="stable")]
    return genes.assign(driver_role=genes["human_symbol"].astype(str).map(load_driver_roles()).fillna(""))


def build_gene_table(segments: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """`genes` is from `select_measured_genes`."""
    rows = find_gene_segments(segments, genes)
    table = genes[["chromosome", "start", "driver_role"]].rename_axis("gene").reset_index()
    states = pd.Categorical(segments["state"], COPY_STATES)[rows]
    return table.assign(log2_ratio=segments["log2_ratio"].to_numpy()[rows], state=states)


def build_arm_table(clone: CloneProfile, arms: Arms, thresholds: Thresholds) -> pd.DataFrame:
    mean, variance = arms.compute_means(clone.profile)
    change = np.select([~thresholds.find_changed_levels(mean, variance), mean > 0], ["neutral", "gain"], "loss")
    error = np.sqrt(variance)
    columns = {"log2_ratio": mean.round(3), "z": (mean / error).round(1), "standard_error": error.round(3)}
    return pd.DataFrame({"arm": arms.names, "change": change} | columns)


def add_allele_columns(table: pd.DataFrame, state_column: str, alleles: pd.DataFrame) -> pd.DataFrame:
    """`alleles` is from `AlleleSource.measure_regions`, with a row for each of the table's."""
    has_loh = alleles["loh"].to_numpy(bool)
    return table.assign(
        major_allele_fraction=alleles["major_allele_fraction"].to_numpy().round(3),
        loh=has_loh,
        copy_neutral_loh=has_loh & (table[state_column] == "neutral"),
    )
