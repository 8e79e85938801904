"""The oncoprint."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from sctumor.pl.style import add_color_legend, assign_colors, create_axes, escape_label
from sctumor.schema.errors import InputError
from sctumor.schema.tables import check_table
from sctumor.tl.drivers import COLUMNS

STATE_COLORS = {
    "amplification": "#B2182B", "gain": "#F4A582", "neutral": "#E0E0E0", "loss": "#92C5DE", "deep_loss": "#2166AC",
}  # fmt: skip
FOCAL_STATES = ("amplification", "deep_loss")
MAX_GENES, MAX_GENES_PER_CHROMOSOME, MAX_LABELED_CLONES = 30, 2, 80


def rank_drivers(drivers: pd.DataFrame) -> pd.DataFrame:
    """By human symbol, the patients with a change that matches the gene's role: `focal` ones, and `changed` at all.

    The genes with most focal changes come first. A changed arm singles out none of its drivers, so only a few are kept.
    """
    changes = drivers[drivers["matches_role"].astype(bool)].assign(size=drivers["log2_ratio"].abs())
    changes["focal_patient"] = changes["patient"].where(changes["state"].isin(FOCAL_STATES))
    table = changes.groupby("human_symbol").agg(
        focal=("focal_patient", "nunique"),
        changed=("patient", "nunique"),
        size=("size", "mean"),
        chromosome=("chromosome", "first"),
    )
    table = table.sort_values(["focal", "changed", "size"], ascending=False)
    return table[(table["focal"] > 0) | (table.groupby("chromosome").cumcount() < MAX_GENES_PER_CHROMOSOME)]


def plot_oncoprint(drivers: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """The copy-number state of up to 30 driver genes in each clone, with samples grouped by condition.

    Amplified and deeply lost genes come first, then the two most often changed genes of each chromosome.

    Parameters
    ----------
    drivers
        The result of `tl.tabulate_drivers`, or the table `cohort/drivers.tsv`.
    ax
        Draw inside these axes, in place of a new figure.
    """
    clone_columns = ["condition", "sample", "clone"]
    check_table("drivers", drivers, COLUMNS)
    if (ranks := rank_drivers(drivers).head(MAX_GENES)).empty:
        raise InputError("drivers has no change that matches a gene's role.")
    table = drivers.assign(code=pd.Index(STATE_COLORS).get_indexer(drivers["state"]))
    table[clone_columns] = table[clone_columns].astype(object).fillna("").astype(str)
    codes = table.pivot_table("code", "human_symbol", clone_columns, "first").loc[ranks.index]
    clones = codes.columns.to_frame(index=False)
    figure, (axes,) = create_axes(ax, (min(4.5 + 0.25 * len(clones), 14), 2.5 + 0.18 * len(codes)))
    colors, has_labels = ListedColormap(list(STATE_COLORS.values())), len(clones) <= MAX_LABELED_CLONES
    norm = Normalize(-0.5, len(STATE_COLORS) - 0.5)
    axes.pcolormesh(codes.to_numpy(float), cmap=colors, edgecolors="w", linewidth=0.5 * has_labels, norm=norm)
    sample_starts = np.flatnonzero(~clones["sample"].duplicated())
    axes.vlines(sample_starts[1:], 0, len(codes), "k", linewidth=0.8 if has_labels else 0.2)
    labels = [f"{escape_label(row.sample)} {row.clone}" for row in clones.itertuples()] if has_labels else []
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, rotation=90, fontsize=7)
    patient_count = drivers["patient"].nunique()
    labels = [f"{gene} ({count} of {patient_count})" for gene, count in ranks["changed"].items()]
    axes.set_yticks(np.arange(len(codes)) + 0.5, labels, fontsize=8)
    entries = [(state.replace("_", " "), color) for state, color in STATE_COLORS.items()] + [("not measured", "w")]
    condition_colors = assign_colors(name for name in clones["condition"].unique() if name)
    for name, color in condition_colors.items():
        axes.bar(np.flatnonzero(clones["condition"] == name) + 0.5, 0.7, 1, bottom=-1, color=color)
        entries.append((escape_label(name), color))
    axes.set(xlim=(0, len(clones)), ylim=(len(codes), -1 if condition_colors else 0))
    add_color_legend(axes, entries)
    return figure
