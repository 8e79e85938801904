"""The figures of subpopulations and of their risk."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sctumor.algorithms.survival.composition import compute_subpopulation_fractions
from sctumor.pl.style import MAX_LEGEND, add_color_legend, assign_colors, create_axes, escape_label, scatter_by_label
from sctumor.pp.in_place import select_results
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata
from sctumor.schema.errors import InputError
from sctumor.schema.slots import get_owned_entries
from sctumor.schema.survival_data import MalignantCells, Ranking, Subpopulations, is_malignant_cells

MAX_PATHWAYS, MAX_TICK_LABELS = 25, 60
CURVES_PER_END = 3  # of the ranking
LOWER_RISK_COLOR, HIGHER_RISK_COLOR, UNRANKED_COLOR = "#0072B2", "#D55E00", "#888888"
NO_EFFECT_TITLE = "Not ranked: no group changes the risk more than a random removal does"
UNVALIDATED_TITLE = "Not validated: the model is not shown to predict survival, so this is no ranking"


def _build_umap_table(adata: AnnData) -> pd.DataFrame:
    """The subpopulation, sample, x and y of each embedded cell."""
    if is_malignant_cells(adata):
        cells = MalignantCells(adata).cells
    else:
        results = select_results(adata)
        adata, cells = results.adata, results.cells.assign(**{keys.SAMPLE: results.summary.sample})
    x, y = get_owned_entries(adata, keys.OWNED_OBSM)[keys.SCELLBOW_UMAP].T
    return cells[[keys.SUBPOPULATION, keys.SAMPLE]].assign(x=x, y=y).dropna()


def plot_subpopulations(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """The UMAP of SCellBOW's embedding, by subpopulation and by sample.

    Parameters
    ----------
    adata
        The result of `tl.find_subpopulations`, or a sample that it annotated.
    ax
        Draw here, and not in a new figure.
    """
    check_anndata("adata", adata)
    Subpopulations.from_anndata(adata)  # it raises an error if there are none
    if (cells := _build_umap_table(adata)).empty:
        raise InputError("adata has no cell in a subpopulation.")
    figure, panels = create_axes(ax, (11, 4.2), 2)
    for axes, column in zip(panels, (keys.SUBPOPULATION, keys.SAMPLE), strict=True):
        labels = cells[column].astype(str)
        scatter_by_label(axes, cells[["x", "y"]].to_numpy(), labels, assign_colors(labels.value_counts().index))
        axes.set_title(f"SCellBOW (UMAP), by {column}", fontsize=10, loc="left")
        axes.set_axis_off()
    box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
    for name, median in cells.groupby(keys.SUBPOPULATION, observed=True)[["x", "y"]].median().iterrows():
        panels[0].text(median["x"], median["y"], str(name), fontsize=8, ha="center", bbox=box)
    return figure


def plot_subpopulation_composition(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """The subpopulations' fractions by patient and, if there are conditions, their means over each one's patients.

    Parameters
    ----------
    adata
        The result of `tl.find_subpopulations`, or a sample that it annotated.
    ax
        Draw here, and not in a new figure.
    """
    check_anndata("adata", adata)
    if (table := Subpopulations.from_anndata(adata).composition).empty:
        raise InputError("adata has subpopulations of an earlier release. Run sctumor.tl.find_subpopulations again.")
    panels_by_factor = {keys.PATIENT: compute_subpopulation_fractions(table, keys.PATIENT)}
    if len(by_condition := compute_subpopulation_fractions(table, keys.CONDITION)):
        panels_by_factor[keys.CONDITION] = by_condition
    width = min(3 + len(panels_by_factor) * (1.5 + 0.3 * len(panels_by_factor[keys.PATIENT])), 14)
    figure, panels = create_axes(ax, (width, 4.6), len(panels_by_factor))
    colors = assign_colors(table[keys.SUBPOPULATION].unique())
    for axes, (factor, fractions) in zip(panels, panels_by_factor.items(), strict=True):
        positions, bottoms = np.arange(len(fractions)), fractions.cumsum(axis=1) - fractions
        for name, color in colors.items():
            axes.bar(positions, fractions[name], bottom=bottoms[name], color=color, width=0.9)
        if len(fractions) <= MAX_TICK_LABELS:
            axes.set_xticks(positions, map(escape_label, fractions.index), rotation=90, fontsize=7)
        axes.set(ylim=(0, 1), ylabel="Fraction of malignant cells")
        axes.set_title(f"By {factor}", fontsize=10, loc="left")
    add_color_legend(panels[-1], list(colors.items())[:MAX_LEGEND])
    return figure


def plot_pathways(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """GSVA scores of the 25 gene sets that vary most between subpopulations.

    Parameters
    ----------
    adata
        The result of `tl.find_subpopulations`, or a sample that it annotated.
    ax
        Draw here, and not in a new figure.
    """
    check_anndata("adata", adata)
    if (scores := Subpopulations.from_anndata(adata).pathways).empty:
        raise InputError("adata has no pathway scores: they need two subpopulations and a set of five expressed genes.")
    scores = scores.loc[scores.std(axis=1).nlargest(MAX_PATHWAYS).index]
    figure, (axes,) = create_axes(ax, (min(4.5 + 0.4 * scores.shape[1], 12), 1.2 + 0.22 * len(scores)))
    limit = float(scores.abs().max(axis=None))
    image = axes.imshow(scores, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(scores.shape[1]), scores.columns, fontsize=8, rotation=90 * (scores.shape[1] > 15))
    axes.set_yticks(range(len(scores)), map(escape_label, scores.index.str.removeprefix("HALLMARK_")), fontsize=8)
    figure.colorbar(image, ax=axes, label="GSVA score")
    return figure


def _draw_risk_changes(axes: Axes, risk: pd.DataFrame) -> None:
    positions = np.arange(len(risk))
    rank_colors = np.where(risk["risk_change"] < 0, LOWER_RISK_COLOR, HIGHER_RISK_COLOR)
    colors = list(np.where(risk["rank"].notna(), rank_colors, UNRANKED_COLOR))
    axes.hlines(positions, risk["lower"], risk["upper"], colors)
    axes.scatter(risk["risk_change"], positions, 16, colors)
    axes.axvline(0, color="k", linewidth=0.6)
    axes.set_yticks(positions, map(escape_label, risk["query"]), fontsize=8)
    axes.set(ylim=(len(risk) - 0.5, -0.5), xlabel="Change in risk on removal (SD among patients)")


def _draw_survival_curves(axes: Axes, risk: pd.DataFrame, curves: pd.DataFrame) -> None:
    ordered = list(risk.sort_values("risk_change")["query"])
    axes.step(curves["months"], curves["T"], "k", where="post", linewidth=2, label="T (whole tumor)")
    count = min(CURVES_PER_END, len(ordered) // 2)
    for queries, color in ((ordered[:count], LOWER_RISK_COLOR), (ordered[::-1][:count], HIGHER_RISK_COLOR)):
        for query, style in zip(queries, ("-", "--", ":"), strict=False):
            axes.step(curves["months"], curves[query], style, color=color, where="post", label=escape_label(query))
    axes.set(ylim=(0, 1.02), xlabel="Months", ylabel="Predicted survival")
    axes.legend(frameon=False, fontsize=8)


def plot_survival_risk(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """Each removal's change in risk with its 95% range, gray unless ranked, and the predicted survival curves.

    Parameters
    ----------
    adata
        An object after `tl.rank_survival_risk`.
    ax
        Draw here, and not in a new figure.
    """
    check_anndata("adata", adata)
    ranking = Ranking.from_anndata(adata)
    if ranking.risk.empty:
        raise InputError(f"adata has no risk scores. {ranking.validation.why}")
    figure, panels = create_axes(ax, (11, max(3.8, 1.2 + 0.2 * len(ranking.risk))), 2)
    if not ranking.validation.ranked:
        title = NO_EFFECT_TITLE if ranking.validation.validated else UNVALIDATED_TITLE
        (figure.suptitle if ax is None else ax.set_title)(title, fontsize=11)
    _draw_risk_changes(panels[0], ranking.risk)
    _draw_survival_curves(panels[1], ranking.risk, ranking.curves)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
