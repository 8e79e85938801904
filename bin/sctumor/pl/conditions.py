"""Figures of the differences between conditions."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sctumor.algorithms.cohort.comparisons import SIGNIFICANT_FDR
from sctumor.pl.grid import create_panel_grid
from sctumor.pl.style import create_axes, escape_label
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata, check_choice
from sctumor.schema.errors import InputError
from sctumor.schema.slots import get_state

UP_COLOR, DOWN_COLOR, NEUTRAL_COLOR = "#B2182B", "#2166AC", "#BBBBBB"
MAX_PANELS, PANELS_PER_ROW, LABELED_GENES, MAX_PATHWAYS = 8, 4, 5, 20


def _select_tested_rows(cohort: AnnData, key: str, contrast: str | None) -> tuple[str, pd.DataFrame]:
    check_anndata("cohort", cohort)
    if key not in get_state(cohort):
        raise InputError("cohort has no comparison of conditions. Run sctumor.tl.compare_conditions.")
    table = get_state(cohort)[key].dropna(subset="p")
    if table.empty:
        raise InputError(f"{key} has no p-values. The table uns['sctumor']['comparisons'] has the reasons.")
    check_choice("contrast", contrast, list(table["contrast"].unique()))
    contrast = contrast or table["contrast"].iloc[0]
    return contrast, table[table["contrast"] == contrast]


def _assign_colors(table: pd.DataFrame) -> list[str]:
    colors = np.where(table["log2_fold_change"] > 0, UP_COLOR, DOWN_COLOR)
    return list(np.where(table["fdr"] <= SIGNIFICANT_FDR, colors, NEUTRAL_COLOR))


def plot_differential_expression(cohort: AnnData, contrast: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Volcano plots of the eight cell types with the smallest p. Genes at an FDR of 0.05 or less are colored.

    Parameters
    ----------
    cohort
        After `tl.compare_conditions`, or the content of `cohort/cohort.h5ad`.
    contrast
        Such as `treated_vs_control`. Default: the first with p-values.
    ax
        Draw inside these axes, in place of a new figure.
    """
    contrast, table = _select_tested_rows(cohort, keys.DIFFERENTIAL_EXPRESSION, contrast)
    table = table.assign(score=-np.log10(table["p"].clip(lower=1e-300))).sort_values("p")
    names = table["cell_type"].unique()[:MAX_PANELS]
    column_count = min(len(names), PANELS_PER_ROW)
    figure, panels = create_panel_grid(ax, (3.2 * column_count, 3), len(names), column_count)
    for axes, name in zip(panels, names, strict=True):
        genes = table[table["cell_type"] == name]
        hits = genes[genes["fdr"] <= SIGNIFICANT_FDR]
        for rows in (genes.drop(hits.index), hits):
            axes.scatter(
                rows["log2_fold_change"], rows["score"], 5, _assign_colors(rows), linewidths=0, rasterized=True
            )
        for row in hits.head(LABELED_GENES).itertuples():
            axes.annotate(escape_label(row.gene), (row.log2_fold_change, row.score), fontsize=7)
        axes.set_title(f"{escape_label(name)}: {len(hits):,} of {len(genes):,}", fontsize=9, loc="left")
        axes.set_xlabel(f"log2 {escape_label(contrast)}", fontsize=8)
        axes.set_ylabel("-log10 p", fontsize=8)
    return figure


def plot_pathway_enrichment(cohort: AnnData, contrast: str | None = None, *, ax: Axes | None = None) -> Figure:
    """The 20 pathways with the smallest p, by cell type. A dot marks an FDR of 0.05 or less.

    Parameters
    ----------
    cohort
        After `tl.compare_conditions`, or the content of `cohort/cohort.h5ad`.
    contrast
        Such as `treated_vs_control`. Default: the first with p-values.
    ax
        Draw inside these axes, in place of a new figure.
    """
    contrast, table = _select_tested_rows(cohort, keys.PATHWAY_ENRICHMENT, contrast)
    pathways = table.sort_values("p")["pathway"].unique()[:MAX_PATHWAYS]
    effects, fdr = (
        table.pivot(index="pathway", columns="cell_type", values=name).loc[pathways]
        for name in ("log2_fold_change", "fdr")
    )
    figure, (axes,) = create_axes(ax, (5 + 0.35 * effects.shape[1], 2.5 + 0.2 * len(effects)))
    limit = max(effects.abs().max(axis=None), 0.5)
    mesh = axes.pcolormesh(effects.to_numpy(float), cmap="RdBu_r", vmin=-limit, vmax=limit)
    rows, columns = np.nonzero(fdr.to_numpy(float) <= SIGNIFICANT_FDR)
    axes.plot(columns + 0.5, rows + 0.5, "o", color="k", markeredgecolor="w", markersize=5)
    axes.set_xticks(np.arange(effects.shape[1]) + 0.5, map(escape_label, effects.columns), rotation=90, fontsize=8)
    labels = [escape_label(name.removeprefix("HALLMARK_")) for name in pathways]
    axes.set_yticks(np.arange(len(effects)) + 0.5, labels, fontsize=8)
    axes.invert_yaxis()
    figure.colorbar(mesh, ax=axes, shrink=0.7, label=f"log2 {escape_label(contrast)}")
    return figure
