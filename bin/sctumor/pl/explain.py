"""The figure of a sample's perturbation scores."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sctumor.pl.style import create_axes
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata
from sctumor.schema.errors import InputError
from sctumor.schema.slots import get_state

COLUMN_PREFIXES = {"Calls": "", "Embedding": "embedding_"}


def plot_perturbations(adata: AnnData, *, ax: Axes | None = None) -> Figure:
    """Each component's score beside its null, and the floor that other seeds alone reach.

    Parameters
    ----------
    adata
        A sample after `tl.explain_calls`.
    ax
        Draw here, and not in a new figure.
    """
    check_anndata("adata", adata)
    if keys.EXPLANATION not in get_state(adata):
        raise InputError("adata has no explanation. Run sctumor.tl.explain_calls.")
    table = get_state(adata)[keys.EXPLANATION]["perturbation"]
    figure, panels = create_axes(ax, (10, 1.2 + 0.26 * len(table)), 2)
    rows = np.arange(len(table))
    for axes, (title, prefix) in zip(panels, COLUMN_PREFIXES.items(), strict=True):
        score, mean, sd, floor = (table[prefix + key] for key in ("score", "null_mean", "null_sd", "seed_floor"))
        axes.barh(rows, score, color="#0072B2", label="Component removed")
        axes.errorbar(mean, rows, xerr=sd, fmt="o", color="#E69F00", markersize=4, label="Random genes, mean and SD")
        axes.axvline(floor.max(), color="black", linestyle="--", linewidth=1, label="Other seeds, at most")
        axes.set(title=title, xlabel="S = 1 - V-measure", xlim=(0, max(axes.get_xlim()[1], 0.1)))
        axes.set(yticks=[], ylim=(len(table) - 0.4, -0.6))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(rows, table["component"], parse_math=False)
    panels[1].legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
