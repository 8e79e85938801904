"""A called sample's figures."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.pl.style import add_count_legend, create_axes, scatter_by_label, select_spaced_rows
from sctumor.pl.tissue import Tissue
from sctumor.pp.in_place import select_results
from sctumor.schema import keys
from sctumor.schema.constants import CALL_COLORS, LINEAGE_COLORS
from sctumor.schema.errors import InputError
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import get_owned_entries
from sctumor.schema.types import Floats

MAX_NUMBERED_REGIONS = 15
HEATMAP_ROWS = 220
MAX_HEATMAP_CELLS = 40 * HEATMAP_ROWS
MIN_BAND = 0.08  # of the heatmap's height, so that a rare clone can be seen


def plot_qc(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """Detected genes and mitochondrial percentage against counts, by call.

    Parameters
    ----------
    adata
        A called sample.
    ax
        Draw here, and not in a new figure.
    """
    cells = select_results(adata).build_cell_table()
    cells = cells[cells[keys.TOTAL_COUNTS] > 0]
    figure, panels = create_axes(ax, (10, 3.2), 2, layout=None)
    if ax is None:
        figure.subplots_adjust(0.08, 0.17, 0.85, 0.95, wspace=0.25)
    labels = {keys.GENE_COUNT: "Detected genes", keys.MITO_PERCENT: "Mitochondrial share (%)"}
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        scatter_by_label(axes, cells[[keys.TOTAL_COUNTS, column]].to_numpy(), cells[keys.CALL], CALL_COLORS)
        axes.set(xscale="log", xlabel="Counts", ylabel=label)
        axes.set_ylim(0, max(axes.get_ylim()[1], 1))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if np.ptp(np.log10(axes.get_xlim())) < 3 else (1,)))
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].legend([], frameon=False)  # the second panel's serves both
    return figure


def plot_embedding(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """The UMAP of the model's embedding, by call and by lineage.

    Parameters
    ----------
    adata
        A called sample.
    ax
        Draw here, and not in a new figure.
    """
    results = select_results(adata)
    figure, (by_call, by_lineage) = create_axes(ax, (10, 3.8), 2, layout=None)
    if ax is None:
        figure.subplots_adjust(0.01, 0.02, 0.83, 0.92, wspace=0.55)
    scatter_by_label(by_call, results.get_obsm(keys.UMAP), results.cells[keys.CALL], CALL_COLORS)
    lineages = results.cells[keys.LINEAGE].astype(object).mask(results.cells[keys.CALL] == "malignant", "malignant")
    colors = LINEAGE_COLORS | {"malignant": CALL_COLORS["malignant"]}
    scatter_by_label(by_lineage, results.get_obsm(keys.UMAP), lineages, colors)
    for axes, title in ((by_call, "Embedding (UMAP), by call"), (by_lineage, "By lineage")):
        axes.set_title(title, fontsize=10, loc="left")
        axes.set_axis_off()
    return figure


def _average_bands(results: SampleResults) -> dict[tuple[str, int], Floats]:
    """For each clone, the uncertain cells and the normal cells (with their count), rows of similar cells' means."""
    cells, matrix = results.cells, results.get_obsm(keys.CNA_MATRIX)
    band = cells[keys.CLONE].astype(object).fillna(cells[keys.CALL].astype(object)).to_numpy()
    cluster, images = pd.Categorical(cells[keys.EXPRESSION_CLUSTER]).codes, {}
    for name in (*cells[keys.CLONE].cat.categories, "malignant", "uncertain", "normal"):
        if cell_count := len(rows := np.flatnonzero(band == name)):
            height = round(HEATMAP_ROWS * max(cell_count / len(band), MIN_BAND))
            rows = rows[select_spaced_rows(cell_count, MAX_HEATMAP_CELLS)]
            rows = rows[np.argsort(cluster[rows], kind="stable")]
            line = np.arange(len(rows)) * min(height, len(rows)) // len(rows)
            means = build_indicator_matrix(line, int(line[-1]) + 1, 1 / np.bincount(line)[line]) @ matrix[rows]
            images[name, cell_count] = means[np.arange(height) * len(means) // height]
    return images


def plot_cna_heatmap(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """Copy number along the genome, with a band for each clone, for uncertain cells and for normal cells.

    Parameters
    ----------
    adata
        A called sample.
    ax
        Draw here, and not in a new figure.
    """
    results = select_results(adata)
    bands = _average_bands(results)
    image, edges = np.vstack(list(bands.values())), np.cumsum([0, *map(len, bands.values())])
    colors = [to_rgb(CALL_COLORS.get(name, CALL_COLORS["malignant"])) for name, _ in bands]

    figure, (axes,) = create_axes(ax, (10, 4.6), layout=None)
    if ax is None:
        axes.set_position((0.145, 0.1, 0.77, 0.88))
    is_built_in = results.summary.cna.engine == "sctumor"
    limit = 1.0 if is_built_in else float(np.quantile(np.abs(image), 0.995)) + 1e-6
    mappable = axes.imshow(image, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    strip = axes.inset_axes((-0.02, 0, 0.016, 1))
    strip.imshow(np.repeat(colors, np.diff(edges), axis=0)[:, None], aspect="auto", interpolation="nearest")
    strip.set_yticks((edges[:-1] + edges[1:]) / 2, [f"{name} ({count:,})" for name, count in bands], fontsize=8)
    strip.set_xticks([])
    bins = get_owned_entries(results.adata, keys.OWNED_UNS)[keys.CNA_BINS]["bins"]
    chromosome = bins["chromosome"].astype(str).str.removeprefix("chr").to_numpy()
    starts = np.append(np.flatnonzero(chromosome != np.append("", chromosome[:-1])), len(chromosome))
    axes.set_xticks((starts[:-1] + starts[1:]) / 2 - 0.5, chromosome[starts[:-1]], fontsize=6.5)
    axes.vlines(starts[1:-1] - 0.5, -0.5, len(image) - 0.5, "#444444", linewidth=0.4)
    axes.hlines(edges[1:-1] - 0.5, -0.5, len(chromosome) - 0.5, "black", linewidth=0.8)
    axes.set(yticks=[], xlabel="Chromosome")
    label = "log2 copy ratio" if is_built_in else "Difference from diploid"
    figure.colorbar(mappable, axes.inset_axes((1.013, 0.23, 0.016, 0.57)), label=label).ax.tick_params(labelsize=7)
    return figure


def plot_tumor_map(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """The calls on the tissue, with the largest tumor regions numbered, and each spot's tumor fraction.

    Parameters
    ----------
    adata
        A called slide with coordinates.
    ax
        Draw here, and not in a new figure.
    """
    results = select_results(adata)
    if (positions := results.positions) is None:
        raise InputError("adata is not a slide with coordinates.")
    tissue, cells = Tissue(positions, results.image, results.summary.slide), results.cells
    figure, (by_call, by_fraction) = create_axes(ax, (10, 4.4), 2)
    tissue.draw_spots(
        by_call, "Calls and tumor regions", facecolors=list(cells[keys.CALL].astype(str).map(CALL_COLORS))
    )
    add_count_legend(by_call, cells[keys.CALL], CALL_COLORS)
    for region in np.unique(cells[keys.REGION].dropna())[:MAX_NUMBERED_REGIONS]:
        members = positions[(cells[keys.REGION] == region).fillna(False).to_numpy(bool)]
        center = members[np.linalg.norm(members - members.mean(axis=0), axis=1).argmin()]
        box = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.5}
        by_call.text(center[0], center[1], str(region), fontsize=7, ha="center", va="center", bbox=box)
    spots = tissue.draw_spots(
        by_fraction, "Tumor fraction", array=cells[keys.TUMOR_FRACTION], cmap="cividis", clim=(0, 1)
    )
    figure.colorbar(spots, ax=by_fraction, shrink=0.6)
    return figure
