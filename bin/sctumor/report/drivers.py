"""The table, oncoprint and report section of the cohort's driver genes."""

import pandas as pd

from sctumor.io.tables import write_tsv
from sctumor.pl.drivers import FOCAL_STATES, plot_oncoprint
from sctumor.pl.style import save_figure
from sctumor.report.cohort_run import AnalysisReport, CohortRun
from sctumor.report.multiqc_sections import render_image, render_paragraphs, render_table
from sctumor.tl.drivers import add_design_columns, build_driver_table

MAX_LISTED_CHANGES = 50
METHODS = (
    "Each clone's copy-number state at the driver genes of Bailey et al. (2018) was taken from its segments. Gains of "
    "tumor suppressors and losses of oncogenes were not counted as driver changes."
)


def _render_focal_changes(table: pd.DataFrame) -> str:
    focal = table[table["matches_role"] & table["state"].isin(FOCAL_STATES)]
    if focal.empty:
        return render_paragraphs("No driver is amplified or deeply lost.")
    grouped = focal.groupby(["sample", "state", "clone"])["gene"].agg(" ".join).reset_index().head(MAX_LISTED_CHANGES)
    return render_table(grouped.rename(columns=str.capitalize))


def write_drivers(run: CohortRun) -> AnalysisReport:
    left_out: dict[str, str] = {}
    table = add_design_columns(build_driver_table(run.sources, left_out), run.cohort.samples)
    write_tsv(table, run.directory / "drivers.tsv")
    html = render_paragraphs(*(f"{name} is left out. {reason}" for name, reason in left_out.items()))
    problem = f"{len(left_out)} tumor(s) of an earlier release have no genes.tsv." if left_out else ""
    if not table["matches_role"].any():
        return AnalysisReport(html + render_paragraphs("No clone has a change of a driver gene."), problem=problem)
    save_figure(plot_oncoprint(table), path := run.directory / "oncoprint.png")
    return AnalysisReport(render_image(path, "Oncoprint") + _render_focal_changes(table) + html, METHODS, problem)
