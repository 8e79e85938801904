"""The figures, table and report section of the integrated cohort."""

from html import escape
from itertools import batched

from sctumor.io.tables import write_tsv
from sctumor.pl.integration import plot_cell_types, plot_cohort_umap, plot_sample_umaps
from sctumor.pl.style import save_figure
from sctumor.report.cohort_run import AnalysisReport, CohortRun
from sctumor.report.multiqc_sections import render_image, render_paragraphs
from sctumor.schema.cohort import IntegrationSummary
from sctumor.tl.integration import count_cell_types

SAMPLES_PER_PAGE = 12
MAX_EMBEDDED_PAGES = 20  # more would make the report slow to open


def _describe_methods(summary: IntegrationSummary) -> str:
    correction = (
        f"The {summary.corrected_cells:,} cells that were not called malignant were integrated across samples with "
        "Harmony (Korsunsky et al. 2019); malignant cells were not corrected. "
    )
    return (
        f"The {summary.cells:,} cells of {summary.samples} single-cell samples were combined, and "
        f"{summary.components} principal components were computed from the log-normalized expression of "
        f"{summary.variable_genes:,} variable genes. {correction if summary.corrected_cells else ''}"
        "UMAPs (McInnes et al. 2018) were computed with igraph."
    )


def _write_sample_umaps(run: CohortRun) -> str:
    html = ""
    for number, names in enumerate(batched(run.cohort.samples.index, SAMPLES_PER_PAGE, strict=False), 1):
        save_figure(plot_sample_umaps(run.cohort.adata, names), path := run.directory / f"sample_umaps_{number}.png")
        link = f'<a href="../cohort/{path.name}">{path.name}</a>'
        body = render_image(path, "Each sample's UMAP") if number <= MAX_EMBEDDED_PAGES else link
        title = escape(f"Each sample's own UMAP: {names[0]} to {names[-1]}")
        html += f"<details{' open' * (number == 1)}><summary>{title}</summary>{body}</details>"
    return html


def write_integration(run: CohortRun) -> AnalysisReport:
    adata, summary = run.cohort.adata, run.cohort.summary
    write_tsv(count_cell_types(adata), run.directory / "cell_types.tsv", digits=4)
    html = render_paragraphs(
        f"cohort/cohort.h5ad has the {summary.cells:,} cells of {summary.samples} samples.",
        *summary.notes,
        *(f"{name} is left out. {reason}" for name, reason in summary.left_out.items()),
    )
    for name, title, plot in (("umap", "Cohort UMAP", plot_cohort_umap), ("cell_types", "Cell types", plot_cell_types)):
        save_figure(plot(adata), path := run.directory / f"{name}.png")
        html += render_image(path, title)
    return AnalysisReport(html + _write_sample_umaps(run), _describe_methods(summary))
