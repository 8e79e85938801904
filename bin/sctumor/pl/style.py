"""What the figures share."""

import io
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from sctumor.schema.constants import PALETTE
from sctumor.schema.errors import InputError
from sctumor.schema.types import Floats, Ints

DPI = 110
PNG_COLORS = 128
MAX_POINTS = 10_000
MAX_LEGEND = 20


class NotebookFigure(Figure):
    """A figure outside pyplot, which is not thread-safe, that a notebook still displays."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def select_spaced_rows(row_count: int, max_count: int) -> Ints:
    return np.linspace(0, row_count - 1, min(row_count, max_count)).astype(int)


def assign_colors(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(PALETTE)))


def escape_label(text: str) -> str:
    """A user's label, short enough for a figure, and not to be read as mathematics."""
    return (text if len(text) <= 34 else f"{text[:33]}…").replace("$", r"\$")


def add_color_legend(owner: Axes | Figure, entries: list[tuple[str, str]], **position: Any) -> None:
    """A dot for each text and color; to the right of the axes, unless `position` is given."""
    handles = [Line2D([], [], marker="o", linestyle="", color=color) for _, color in entries]
    position = position or {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    owner.legend(handles, [text for text, _ in entries], frameon=False, fontsize=8, handletextpad=0.1, **position)


def add_count_legend(axes: Axes, labels: pd.Series, colors: dict[str, str]) -> None:
    sizes = labels.value_counts()
    present = [label for label in colors if sizes.get(label, 0)][:MAX_LEGEND]
    add_color_legend(axes, [(f"{escape_label(label)} ({sizes[label]:,})", colors[label]) for label in present])


def scatter_by_label(axes: Axes, points: Floats, labels: pd.Series, colors: dict[str, str]) -> None:
    """Largest groups first, so that rare ones lie on top."""
    visible_rows, sizes = select_spaced_rows(len(points), MAX_POINTS), labels.value_counts()
    size = float(np.clip(110 / np.sqrt(len(visible_rows)), 1.6, 5))
    for label in sizes.index[sizes > 0]:
        rows = visible_rows[(labels.iloc[visible_rows] == label).to_numpy()]
        axes.plot(*points[rows].T, ".", color=colors[label], markersize=size, markeredgewidth=0)
    add_count_legend(axes, labels, colors)


def create_axes(
    ax: Axes | None, size: tuple[float, float], panel_count: int = 1, layout: Any = "constrained"
) -> tuple[Figure, list[Axes]]:
    """A row of panels: in a new figure of `size` inches, or inside the caller's `ax`."""
    if ax is None:
        figure = NotebookFigure(size, DPI, layout=layout)
        return figure, list(figure.subplots(1, panel_count, squeeze=False)[0])
    if not isinstance(ax, Axes):
        raise InputError(f"ax is a {type(ax).__name__}; it must be a matplotlib Axes.")
    parent = cast(Figure, ax.get_figure(root=True))
    if panel_count == 1:
        return parent, [ax]
    ax.set_axis_off()
    return parent, [ax.inset_axes((index / panel_count, 0, 0.7 / panel_count, 1)) for index in range(panel_count)]


def save_figure(figure: Figure, path: Path) -> None:
    """A PNG with a palette, at a third of the size, since the report holds every one; and a PDF for print."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.quantize(PNG_COLORS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, dpi=(DPI, DPI))
    figure.savefig(path.with_suffix(".pdf"), dpi=2 * DPI, metadata={"CreationDate": None})
