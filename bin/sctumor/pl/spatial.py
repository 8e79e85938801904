"""Composition pies and signaling arrows, as in DeepMalignant's Figure 5."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from sctumor.pl.style import (
    DPI,
    NotebookFigure,
    add_color_legend,
    add_count_legend,
    assign_colors,
    create_axes,
    escape_label,
)
from sctumor.pl.tissue import MAX_VECTOR_SPOTS, Tissue
from sctumor.pp.in_place import select_results
from sctumor.schema.constants import CALL_COLORS, PALETTE
from sctumor.schema.errors import InputError
from sctumor.schema.slide_results import SlideResults
from sctumor.schema.spatial import NORMAL_EPITHELIUM, TUMOR, UNCERTAIN_EPITHELIUM

MAX_PIE_TYPES = len(PALETTE) - 2  # rarer types share one wedge
MIN_WEDGE_FRACTION = 0.02
EPITHELIUM_COLORS = {
    TUMOR: CALL_COLORS["malignant"],
    NORMAL_EPITHELIUM: CALL_COLORS["normal"],
    UNCERTAIN_EPITHELIUM: CALL_COLORS["uncertain"],
}
SENDER_COLOR, OTHER_COLOR = "#117733", "#DDDDDD"


def _select_slide(adata: AnnData) -> tuple[SlideResults, Tissue]:
    slide = SlideResults(select_results(adata).adata)
    if slide.positions is None:
        raise InputError("adata is not a slide with coordinates.")
    return slide, Tissue(slide.positions, slide.image, slide.summary.slide)


def _draw_pies(axes: Axes, tissue: Tissue, weights: pd.DataFrame, colors: dict[str, str]) -> None:
    """A wedge for each type in `colors`, and one for all other types."""
    common_weights = weights[list(colors)]
    fractions = np.column_stack([common_weights, np.maximum(1 - common_weights.sum(axis=1), 0)])
    rows, columns = np.nonzero(fractions >= MIN_WEDGE_FRACTION)
    turns = fractions.cumsum(axis=1)[rows, columns, None] - fractions[rows, columns, None] * np.linspace(0, 1, 14)
    arcs = tissue.diameter / 2 * np.stack([np.sin(2 * np.pi * turns), -np.cos(2 * np.pi * turns)], axis=2)
    wedges = np.concatenate([0 * arcs[:, :1], arcs], axis=1) + tissue.positions[rows, None]
    tissue.draw_frame(axes, "Composition (share of RNA)")
    facecolors, rasterized = np.array([*colors.values(), OTHER_COLOR])[columns], len(wedges) > MAX_VECTOR_SPOTS
    axes.add_collection(PolyCollection(list(wedges), facecolors=facecolors, linewidths=0, rasterized=rasterized), False)
    legend = colors | ({"rarer types": OTHER_COLOR} if weights.shape[1] > len(colors) else {})
    add_color_legend(axes, [(escape_label(name), color) for name, color in legend.items()])


def plot_composition(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """Each spot as a pie of its cell-type weights, and in the color of its type.

    Parameters
    ----------
    adata
        A slide with coordinates, after `tl.deconvolve_spots`.
    ax
        Draw here, and not in a new figure.
    """
    slide, tissue = _select_slide(adata)
    if slide.composition is None:
        raise InputError("adata has no composition. Run sctumor.tl.deconvolve_spots.")
    weights, types = slide.weights, slide.spot_types
    figure, (by_weight, by_type) = create_axes(ax, (12, 4.8), 2)
    colors = assign_colors(weights.mean().nlargest(MAX_PIE_TYPES).index)
    _draw_pies(by_weight, tissue, weights, colors)
    colors = {name: (colors | EPITHELIUM_COLORS).get(name, OTHER_COLOR) for name in types.value_counts().index}
    tissue.draw_spots(by_type, "Spot type", facecolors=list(types.map(colors)))
    add_count_legend(by_type, types, colors)
    return figure


def _draw_arrows(axes: Axes, tissue: Tissue, arrows: pd.DataFrame) -> None:
    """Lengths are proportional to the signal, and clipped at their 90th percentile."""
    if arrows.empty:
        return
    vectors = arrows[["dx", "dy"]].to_numpy()
    lengths = np.linalg.norm(vectors, axis=1)
    max_length = max(2 * tissue.spacing, np.ptp(tissue.positions[:, 0]) / 25)
    vectors = vectors / np.maximum(lengths, np.quantile(lengths, 0.9))[:, None] * max_length
    axes.quiver(*arrows[["x", "y"]].to_numpy().T, *vectors.T, angles="xy", scale_units="xy", scale=1, width=0.004)


def plot_signaling(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """The direction in which spots send each of the top four signals.

    Signals that prefer tumor or normal epithelium come first, then the strongest between two types.

    Parameters
    ----------
    adata
        A slide after `tl.infer_signaling`.
    ax
        Draw here, in one row of panels, and not in a new figure.
    """
    slide, tissue = _select_slide(adata)
    if slide.signaling is None:
        raise InputError("adata has no signaling. Run sctumor.tl.infer_signaling.")
    top_signals, arrows = slide.get_signaling_table("top_signals"), slide.get_signaling_table("arrows")
    legend = list((EPITHELIUM_COLORS | {"other sender": SENDER_COLOR, "other spots": OTHER_COLOR}).items())
    if ax is None:
        row_count = -(-len(top_signals) // 2)
        figure: Figure = NotebookFigure((10, 0.4 + 4 * row_count), DPI, layout="constrained")
        panels = [figure.add_subplot(row_count, 2, index + 1) for index in top_signals.index]
        add_color_legend(figure, legend, loc="outside lower center", ncols=len(legend))
    else:
        figure, panels = create_axes(ax, (10, 4), len(top_signals))
        add_color_legend(ax, legend)
    for index, (sender, ligand, receptor, prefers) in enumerate(top_signals.itertuples(index=False)):
        title = f"{escape_label(ligand)} to {escape_label(receptor)}, from {escape_label(sender)}"
        title += f"\nprefers {prefers} epithelium" if prefers else ""
        colors = list(slide.spot_types.map({sender: SENDER_COLOR} | EPITHELIUM_COLORS).fillna(OTHER_COLOR))
        tissue.draw_spots(panels[index], title, facecolors=colors, alpha=0.6)
        _draw_arrows(panels[index], tissue, arrows[arrows["signal"] == index])
    return figure
