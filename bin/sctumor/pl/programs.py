"""The figure of the recurrent malignant programs."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sctumor.pl.style import create_axes, escape_label
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata
from sctumor.schema.errors import InputError
from sctumor.schema.program_data import Programs

MAX_LABELED_SAMPLES = 100


def plot_programs(cohort: AnnData, *, ax: Axes | None = None) -> Figure:
    """Each program's mean score in each tumor, with a dot where it was found to vary among the tumor's cells.

    Parameters
    ----------
    cohort
        A cohort after `tl.find_programs`, or the content of `cohort/cohort.h5ad`.
    ax
        Draw here, and not in a new figure.
    """
    check_anndata("cohort", cohort)
    if (programs := Programs.from_anndata(cohort)).table.empty:
        raise InputError(f"cohort has no program. {programs.why}")
    table = programs.table.astype({"program": str, "name": str})
    wide = programs.by_sample.pivot(index="program", columns=keys.SAMPLE).loc[table["program"]]
    scores = wide["mean_score"].sub(wide["mean_score"].mean(axis=1), axis=0)
    figure, (axes,) = create_axes(ax, (min(5.5 + 0.25 * scores.shape[1], 14), 3 + 0.25 * len(scores)))
    limit = float(scores.abs().max(axis=None))
    image = axes.imshow(scores, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    axes.set_facecolor("#bbbbbb")  # shows where a sample lacks most of a program's genes
    rows, columns = np.nonzero(wide["found"].to_numpy(bool))
    axes.plot(columns, rows, "o", color="k", markeredgecolor="w", markersize=5)
    if scores.shape[1] <= MAX_LABELED_SAMPLES:
        axes.set_xticks(range(scores.shape[1]), map(escape_label, scores.columns), fontsize=7, rotation=90)
    labels = table["program"].str.removeprefix("program_") + ". " + table["name"]
    axes.set_yticks(range(len(scores)), map(escape_label, labels), fontsize=8)
    axes.set_title("Dot: varies within this tumor", fontsize=10, loc="left")
    figure.colorbar(image, ax=axes, label="Mean score, centered")
    return figure
