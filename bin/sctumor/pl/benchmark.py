"""Figures of the benchmark, from the tables under benchmark/."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sctumor.pl.grid import create_panel_grid
from sctumor.pl.style import create_axes, escape_label
from sctumor.pl.tissue import Tissue
from sctumor.schema import keys
from sctumor.schema.constants import CALL_COLORS
from sctumor.schema.errors import InputError
from sctumor.schema.tables import check_table
from sctumor.schema.types import Floats

METRIC_TITLES = {"recall": "Recall", "precision": "Precision", "f1": "F1", "specificity": "Specificity"}
MAPS_PER_ROW = 5
UNMAPPED_COLUMNS = ("barcode", "consensus", "malignant_votes", "normal_votes")


def plot_method_scores(scores: pd.DataFrame, methods: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Plot each method's recall, precision, F1 and specificity over samples, as in DeepMalignant's Figure 2.

    One asterisk marks a paired difference in F1 from sctumor at p < 0.05, and two at p < 0.01.

    Parameters
    ----------
    scores
        The table `benchmark/scores.tsv`.
    methods
        The table `benchmark/methods.tsv`, or the rows of it to show.
    ax
        Draw inside these axes, in place of a new figure.
    """
    check_table("scores", scores, ["method", *METRIC_TITLES])
    check_table("methods", methods, ["method", "samples", "p_wilcoxon"])
    if (methods := methods[methods["samples"] > 0][::-1]).empty:
        raise InputError("methods has no method that ran on a sample.")
    figure, panels = create_axes(ax, (10, 1 + 0.3 * len(methods)), len(METRIC_TITLES))
    for axes in panels[1:]:
        axes.sharey(panels[0])
        axes.tick_params(labelleft=False)
    for axes, (metric, title) in zip(panels, METRIC_TITLES.items(), strict=True):
        values = [scores.loc[scores["method"] == method, metric].dropna() for method in methods["method"]]
        axes.boxplot(values, orientation="horizontal", widths=0.6, showfliers=False, medianprops={"color": "#D55E00"})
        for position, points in enumerate(values, 1):
            axes.plot(points, position + np.linspace(-0.15, 0.15, len(points)), ".", color="#0072B2", markersize=4)
        axes.set(title=title, xlim=(-0.04, 1.04))
        axes.spines[["top", "right"]].set_visible(False)
    asterisks = np.select([methods["p_wilcoxon"] < 0.01, methods["p_wilcoxon"] < 0.05], [" **", " *"], "")
    panels[0].set_yticks(range(1, len(methods) + 1), methods["method"] + asterisks, parse_math=False)
    return figure


def plot_method_agreement(agreement: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Plot the fraction of cells on which each pair of methods agrees, averaged over samples.

    Parameters
    ----------
    agreement
        The table `benchmark/agreement.tsv`.
    ax
        Draw into these axes, in place of a new figure.
    """
    check_table("agreement", agreement, ["first", "second", "agreement"])
    methods = list(dict.fromkeys([*agreement["first"], *agreement["second"]]))
    means = agreement.pivot_table("agreement", "second", "first").reindex(index=methods[1:], columns=methods[:-1])
    figure, (axes,) = create_axes(ax, (2.5 + 0.5 * len(methods), 1.8 + 0.35 * len(methods)))
    axes.imshow(means, cmap="cividis", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(means.to_numpy()):
        if np.isfinite(value):
            color = "k" if value > 0.6 else "w"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=color)
    axes.set_xticks(range(len(means.columns)), means.columns, rotation=40, ha="right", parse_math=False)
    axes.set_yticks(range(len(means)), means.index, parse_math=False)
    axes.spines[:].set_visible(False)
    return figure


def _find_positions(barcodes: pd.Series, cells: pd.DataFrame) -> Floats:
    positions = (cells.set_index("barcode") if "barcode" in cells else cells)[list(keys.COORDINATES)].dropna()
    if not positions.index.equals(pd.Index(barcodes)):  # in the same order, repeated barcodes match too
        positions = positions[~positions.index.duplicated(keep=False)].reindex(barcodes)
    if len(missing := positions.index[positions.isna().any(axis=1)]):
        raise InputError(f"cells has no single x and y for the barcode {missing[0]} of calls.")
    return positions.to_numpy()


def plot_method_calls(calls: pd.DataFrame, cells: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Plot each method's calls on a slide, after the true labels if there are any, as in DeepMalignant's Figure 4.

    Parameters
    ----------
    calls
        The table `benchmark/calls/<sample>.tsv`.
    cells
        The table `samples/<sample>/cells.tsv`, or any with `x`, `y`, and barcodes in `barcode` or in its index.
    ax
        Draw inside these axes, in place of a new figure.
    """
    check_table("calls", calls, ["barcode"])
    check_table("cells", cells, keys.COORDINATES)
    tissue = Tissue(_find_positions(calls["barcode"], cells))
    # A second column named consensus is a method's: imported predictions can have any name.
    is_mapped = (~calls.columns.isin(UNMAPPED_COLUMNS) | calls.columns.duplicated()) & (calls.fillna("") != "").any()
    maps = calls.loc[:, is_mapped.to_numpy()]
    figure, panels = create_panel_grid(ax, (10, 2.1), maps.shape[1], MAPS_PER_ROW)
    for axes, (name, labels) in zip(panels, maps.items(), strict=True):
        colors = [CALL_COLORS.get(label, CALL_COLORS["filtered"]) for label in labels]
        tissue.draw_spots(axes, escape_label(str(name)), facecolors=colors)
    return figure
