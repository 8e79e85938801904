"""Figures with several rows of panels."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sctumor.pl.style import create_axes

PANEL_EXTENT = 0.8  # of a grid cell inside the caller's axes; the rest is for titles and tick labels


def create_panel_grid(
    ax: Axes | None, row_size: tuple[float, float], panel_count: int, column_count: int
) -> tuple[Figure, list[Axes]]:
    """Panels in row-major order: in a new figure of `row_size` inches a row, or inside the caller's `ax`."""
    row_count = max(math.ceil(panel_count / column_count), 1)
    figure, (parent,) = create_axes(ax, (row_size[0], row_size[1] * row_count))
    if ax is None:
        parent.remove()
        return figure, [figure.add_subplot(row_count, column_count, index + 1) for index in range(panel_count)]
    if panel_count == 1:
        return figure, [parent]
    parent.set_axis_off()
    width, height = 1 / min(column_count, max(panel_count, 1)), 1 / row_count
    cells = (divmod(index, column_count) for index in range(panel_count))
    return figure, [
        parent.inset_axes((column * width, 1 - (row + 1) * height, PANEL_EXTENT * width, PANEL_EXTENT * height))
        for row, column in cells
    ]
