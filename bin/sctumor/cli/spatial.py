"""`sctumor spatial`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file, add_metadata, add_options, combine_decorators
from sctumor.schema.options import Options

add_slide_parameters = combine_decorators(
    click.argument("slide_directory", metavar="DIR", type=PATH),
    click.option("--pairs", type=PATH, metavar="FILE", help="A table of ligand, receptor and pathway."),
    add_failure_file,
)


@click.command()
@add_slide_parameters
@click.option(
    "--outdir", "output_directory", type=PATH, required=True, metavar="DIR", help="Where to write the results."
)
@click.option("--matched-cells", type=PATH, metavar="DIR", help="The results of the slide's single cells.")
@click.option("--cell-type-column", help="Their labels. Default: their lineages and calls.")
@add_metadata
@click.option("--flows", type=PATH, metavar="FILE", help="From `sctumor commot`, in place of the built-in solver.")
@click.option("--problem", "known_problems", multiple=True, help="For the pipeline: a line for the summary.")
@click.option(
    "--html", "html_path", type=PATH, metavar="FILE", help="For the pipeline: the slide's part of the report."
)
@add_options("spatial")
def command(
    *,
    slide_directory: Path,
    pairs: Path | None,
    output_directory: Path,
    matched_cells: Path | None,
    cell_type_column: str | None,
    metadata: Path | None,
    flows: Path | None,
    known_problems: tuple[str, ...],
    html_path: Path | None,
    options: Options,
) -> None:
    """Infer a slide's composition and signaling. DIR has the slide's results, from `sctumor run`."""
    from sctumor.io.output_files import OutputDirectory
    from sctumor.io.results import open_results
    from sctumor.io.spatial_files import OPTIONAL_FILES, write_spatial_tables
    from sctumor.pl.spatial import plot_composition, plot_signaling
    from sctumor.pl.style import save_figure
    from sctumor.report.slides import render_slide
    from sctumor.runtime.threads import limit_blas_threads
    from sctumor.schema.slide_results import SlideResults
    from sctumor.tl.slide_analysis import build_spatial_summary, deconvolve_with_fallback, try_infer_signaling

    summary_paths = [directory / "summary.json" for directory in (slide_directory, matched_cells) if directory]
    with limit_blas_threads(), open_results(slide_directory) as results:
        slide = SlideResults.from_results(results)
        problems = [*known_problems, *deconvolve_with_fallback(slide, matched_cells, cell_type_column, metadata)]
        problems += try_infer_signaling(slide, pairs, flows, options)
        summary = build_spatial_summary(slide, problems, options)
        owner, inputs = f"spatial {summary.sample}", [*summary_paths, pairs, metadata]
        with OutputDirectory(output_directory, owner, "summary.json", inputs, OPTIONAL_FILES).stage_files() as staging:
            write_spatial_tables(slide, summary, staging)
            if summary.composition is not None and slide.positions is not None:
                save_figure(plot_composition(slide.adata), staging / "composition.png")
            if summary.signaling is not None:
                save_figure(plot_signaling(slide.adata), staging / "signaling.png")
            html = render_slide(slide, summary, staging)
    if html_path is not None:
        html_path.write_text(html, encoding="utf-8")
    print(*problems, f"Results are in {output_directory}", sep="\n")
