"""`sctumor integrate`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file, add_options, add_sheet
from sctumor.schema.options import Options


@click.command()
@click.argument("inputs", metavar="DIR...", type=PATH, nargs=-1, required=True)
@click.option(
    "--outdir", "output_directory", type=PATH, required=True, metavar="DIR", help="Where to write the results."
)
@add_sheet
@click.option("--pathways", type=PATH, metavar="GMT", help="Gene sets to test. Default: MSigDB's Hallmark sets.")
@click.option("--pairs", type=PATH, metavar="FILE", help="A table of ligand, receptor and pathway.")
@click.option(
    "--content", "content_directory", type=PATH, metavar="DIR", help="For the pipeline: the report's sections."
)
@add_failure_file
@add_options("integrate")
def command(
    inputs: tuple[Path, ...],
    output_directory: Path,
    sheet: Path | None,
    pathways: Path | None,
    pairs: Path | None,
    content_directory: Path | None,
    options: Options,
) -> None:
    """Analyze single-cell samples together: one integrated object, conditions and drivers.

    DIR is a sample's result directory, or the pipeline's whole --outdir.
    """
    from sctumor.io.design import find_pipeline_sheet
    from sctumor.report.cohort_output import write_cohort_results
    from sctumor.report.multiqc_sections import write_sections

    sheet = sheet or find_pipeline_sheet(inputs)
    summary, sections = write_cohort_results(inputs, output_directory, sheet, pathways, options, pairs)
    if content_directory is not None:
        write_sections(sections, content_directory)
    for name, problem in summary.problems.items():
        print(f"{name}: {problem}")
    integration = summary.integration
    print(f"{integration.cells:,} cells of {integration.samples} samples. Results are in {output_directory}")
