"""The benchmark's sections of the report, and the figure files that they embed."""

from html import escape
from pathlib import Path

import pandas as pd

from sctumor.pl.benchmark import plot_method_agreement, plot_method_scores
from sctumor.pl.style import save_figure
from sctumor.report.multiqc_sections import Section, create_section, render_image, render_table

MAX_REPORT_ROWS = 40
METHOD_COLUMN_TITLES = {
    "title": "Method", "licence": "Licence", "samples": "Samples", "failures": "Failures", "mean_f1": "Mean F1",
    "median_f1": "Median F1", "worst_f1": "Worst F1", "worst_specificity": "Worst specificity",
    "p_wilcoxon": "p against sctumor", "total_seconds": "Seconds", "peak_memory_gb": "Peak GB",
}  # fmt: skip


def create_score_section(scores: pd.DataFrame, methods: pd.DataFrame, image_path: Path) -> Section:
    """It writes the figure to `image_path` if any sample has labels."""
    table = methods[list(METHOD_COLUMN_TITLES)].rename(columns=METHOD_COLUMN_TITLES)
    page = render_table(table.dropna(axis=1, how="all"))
    if scores["specificity"].notna().any() or scores["f1"].notna().any():
        save_figure(plot_method_scores(scores, methods), image_path)
        page += render_image(image_path, "Scores by method")
    notes = scores[scores["note"] != ""].groupby(["method", "status", "note"], sort=False)["sample"].agg(", ".join)
    if len(notes):
        page += render_table(notes.rename("samples").reset_index().head(MAX_REPORT_ROWS))
    description = "Every method got the same cells. A crash or a time-out counts as an F1 of 0. p is Wilcoxon's, on F1."
    return create_section("benchmark", "Benchmark", description, "html", page)


def create_agreement_section(agreement: pd.DataFrame, disputes: pd.DataFrame, image_path: Path) -> Section:
    """It writes the figure to `image_path`."""
    title = "Agreement between methods"
    save_figure(plot_method_agreement(agreement), image_path)
    page = render_image(image_path, title)
    if len(disputes):
        page += "<details><summary>The largest clusters on which methods disagree</summary>"
        page += render_table(disputes.nlargest(MAX_REPORT_ROWS, "cells")) + "</details>"
    description = "The share of cells on which two methods agree, averaged over samples. It needs no labels."
    return create_section("agreement", title, description, "html", page)


def create_slide_section(image_paths: dict[str, Path]) -> Section:
    """`image_paths` has each slide's figure of calls, by sample name."""
    page = "".join(
        f"<h5>{escape(sample)}</h5>{render_image(path, 'Calls on the slide')}" for sample, path in image_paths.items()
    )
    description = "Orange spots are called malignant, blue ones normal, and gray ones neither."
    return create_section("benchmark_slides", "Methods on slides", description, "html", page)
