"""Figures of the whole cohort."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sctumor.pl.grid import create_panel_grid
from sctumor.schema.tables import check_table


def plot_arm_frequencies(arms: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Plot the number of tumors that gained or lost each chromosome arm, in one panel for each organism.

    Parameters
    ----------
    arms
        The table `cohort/arms.tsv`.
    ax
        Draw inside these axes, in place of a new figure.
    """
    check_table("arms", arms, ["organism", "arm", "tumors", "gained", "lost"])
    figure, panels = create_panel_grid(ax, (10, 3), arms["organism"].nunique(), 1)
    for axes, (organism, table) in zip(panels, arms.groupby("organism"), strict=True):
        tumor_count, names = table["tumors"].iloc[0], table["arm"].astype(str)  # mouse arms are read as numbers
        axes.bar(names, table["gained"], color="#B2182B", label="Gained")
        axes.bar(names, -table["lost"], color="#2166AC", label="Lost")
        axes.axhline(0, color="k", linewidth=0.6)
        axes.set_ylabel(f"{str(organism).capitalize()} tumors, of {tumor_count}")
        axes.set_ylim(-1.05 * tumor_count, 1.05 * tumor_count)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{abs(value):.0f}"))
        axes.tick_params("x", labelsize=8, rotation=90)
        axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
        axes.spines[["top", "right"]].set_visible(False)
    return figure
