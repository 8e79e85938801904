"""Figures of a cohort's cells."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from sctumor.algorithms.blocks import sample_rows
from sctumor.algorithms.cohort.pseudobulk import list_specific_ancestors
from sctumor.pl.grid import create_panel_grid
from sctumor.pl.style import MAX_LEGEND, MAX_POINTS, add_color_legend, create_axes, escape_label
from sctumor.schema import keys
from sctumor.schema.cell_types import MALIGNANT, UNASSIGNED, list_ancestors
from sctumor.schema.cohort_data import Cohort
from sctumor.schema.constants import CALL_COLORS, PALETTE
from sctumor.schema.errors import InputError
from sctumor.schema.types import Floats
from sctumor.tl.integration import count_cell_types

# tab10's first, without the orange and red that are near the color of malignant cells, and the gray.
COLORS = (*(to_hex(colormaps["tab10"](index)) for index in (0, 2, 4, 9, 5, 6, 8)), *PALETTE[:-2])
UNASSIGNED_COLOR, MISSING_COLOR, MAX_WHITE_SHARE = "#777777", "#DDDDDD", 0.5
PANELS_PER_ROW = 4
MAX_TICK_LABELS = 100


def _assign_colors(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(COLORS)))


def _assign_cell_type_colors(cohort: Cohort) -> dict[str, str]:
    """Malignant cells first. Then each family, such as the T cells, has one hue, and its types differ in lightness."""
    names, families = cohort.cells[keys.PREDICTED_CELL_TYPE].cat.categories, dict[str, list[str]]()
    for name in sorted(names.drop(MALIGNANT, errors="ignore"), key=lambda name: list_ancestors(name)[::-1]):
        families.setdefault(next(reversed(list_specific_ancestors(name)), UNASSIGNED), []).append(name)
    colors = {MALIGNANT: CALL_COLORS[MALIGNANT]} if MALIGNANT in names else {}
    family_colors = _assign_colors(name for name in families if name != UNASSIGNED) | {UNASSIGNED: UNASSIGNED_COLOR}
    for family, members in families.items():
        base = np.array(to_rgb(family_colors[family]))
        for name, white_share in zip(members, np.linspace(0, MAX_WHITE_SHARE, len(members)), strict=True):
            colors[name] = to_hex(base + white_share * (1 - base))
    return colors


def _add_legend(axes: Axes, colors: dict[str, str]) -> None:
    entries = [(escape_label(name), color) for name, color in colors.items()]
    column_count = 1 + (len(entries) > MAX_LEGEND)
    add_color_legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1), ncols=column_count, columnspacing=0.5)


def _scatter_cells(axes: Axes, points: Floats, labels: pd.Series, colors: dict[str, str], title: str) -> None:
    """In random order, so that no sample hides another."""
    rows = np.random.default_rng(0).permutation(sample_rows(len(points), 2 * MAX_POINTS, 0))
    point_colors = labels.iloc[rows].astype(object).map(colors).fillna(MISSING_COLOR)
    size = np.clip(5000 / max(len(rows), 1), 1, 8)
    axes.scatter(points[rows, 0], points[rows, 1], c=list(point_colors), s=size, linewidths=0, rasterized=True)
    axes.set_title(title, fontsize=10, loc="left")
    axes.set(xticks=[], yticks=[])


def plot_cohort_umap(cohort: AnnData, *, ax: Axes | None = None) -> Figure:
    """The UMAP of the integrated cohort: by cell type, by sample and, if the cells have one, by condition.

    Parameters
    ----------
    cohort
        A result of `tl.integrate_samples`, or the content of `cohort/cohort.h5ad`.
    ax
        Draw inside these axes, in place of a new figure.
    """
    view = Cohort(cohort)
    panels = {"cell type": (view.cells[keys.PREDICTED_CELL_TYPE], _assign_cell_type_colors(view))}
    for name in (keys.SAMPLE, keys.CONDITION):
        if name in view.cells and view.cells[name].count():
            labels = view.cells[name].astype("category").cat.rename_categories(str)
            panels[name] = labels, _assign_colors(labels.cat.categories)
    figure, grid = create_panel_grid(ax, (13, 4.6), len(panels), 2)
    for axes, (name, (labels, colors)) in zip(grid, panels.items(), strict=True):
        _scatter_cells(axes, np.asarray(cohort.obsm[keys.UMAP]), labels, colors, f"Integrated UMAP, by {name}")
        if len(colors) <= 2 * MAX_LEGEND:
            _add_legend(axes, colors)
    return figure


def plot_sample_umaps(cohort: AnnData, samples: Sequence[str] | None = None, *, ax: Axes | None = None) -> Figure:
    """Each sample's own UMAP of uncorrected expression, by cell type.

    Parameters
    ----------
    cohort
        A result of `tl.integrate_samples`, or the content of `cohort/cohort.h5ad`.
    samples
        The names of the samples to plot. Default: all.
    ax
        Draw inside these axes, in place of a new figure.
    """
    view = Cohort(cohort)
    rows_by_sample, colors = view.cells.groupby(keys.SAMPLE).indices, _assign_cell_type_colors(view)
    names = list(rows_by_sample if samples is None else [samples] if isinstance(samples, str) else samples)
    if not names or not set(names) <= set(rows_by_sample):
        raise InputError(f"samples is {samples!r}; use some of {', '.join(rows_by_sample)}.")
    column_count = min(len(names), PANELS_PER_ROW)
    figure, grid = create_panel_grid(ax, (3 * column_count + 1.5, 3.2), len(names), column_count)
    for axes, name in zip(grid, names, strict=True):
        rows = rows_by_sample[name]
        points, labels = (
            np.asarray(cohort.obsm[keys.SAMPLE_UMAP])[rows],
            view.cells[keys.PREDICTED_CELL_TYPE].iloc[rows],
        )
        _scatter_cells(axes, points, labels, colors, f"{escape_label(name)} ({len(rows):,})")
    entries = [(escape_label(name), color) for name, color in colors.items()]
    position = {"loc": "outside right upper"} if ax is None else {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    add_color_legend(ax or figure, entries, ncols=1 + len(entries) // 16, **position)
    return figure


def plot_cell_types(cohort: AnnData, *, ax: Axes | None = None) -> Figure:
    """Each sample's composition, with the samples grouped by condition.

    Parameters
    ----------
    cohort
        A result of `tl.integrate_samples`, or the content of `cohort/cohort.h5ad`.
    ax
        Draw inside these axes, in place of a new figure.
    """
    fractions = count_cell_types(cohort).pivot(
        index=[keys.CONDITION, keys.SAMPLE], columns="cell_type", values="fraction"
    )
    colors = {name: color for name, color in _assign_cell_type_colors(Cohort(cohort)).items() if name in fractions}
    figure, (axes,) = create_axes(ax, (min(5 + 0.35 * len(fractions), 14), 5))
    positions, bottoms = np.arange(len(fractions)), np.zeros(len(fractions))
    for name, color in colors.items():
        axes.bar(positions, fractions[name], bottom=bottoms, color=color, width=0.9)
        bottoms += fractions[name].to_numpy()
    labels = [escape_label(f"{sample} ({condition})" if condition else sample) for condition, sample in fractions.index]
    step = 1 + len(labels) // (MAX_TICK_LABELS + 1)
    axes.set_xticks(positions[::step], labels[::step], rotation=90, fontsize=8 if len(labels) <= 50 else 6)
    axes.set(ylabel="Fraction of cells", ylim=(0, 1), xlim=(-0.6, len(labels) - 0.4))
    _add_legend(axes, colors)
    return figure
