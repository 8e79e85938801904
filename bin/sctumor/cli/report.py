"""`sctumor report`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file


@click.command()
@click.argument("plan_path", metavar="PLAN", type=PATH)
@click.option(
    "--inputs",
    type=PATH,
    required=True,
    metavar="DIR",
    help="Has results/<sample>/, and the pipeline's failures/, stopped/, explained/, slides/, survival/ and cohort/.",
)
@click.option("--branch", "branches", multiple=True, metavar="NAME", help="A requested branch. Repeat it for several.")
@click.option("--outdir", "output_directory", type=PATH, required=True, metavar="DIR", help="Where to write cohort/.")
@click.option("--nextflow-version", help="Listed with the other software.")
@add_failure_file
def command(
    plan_path: Path, inputs: Path, branches: tuple[str, ...], output_directory: Path, nextflow_version: str | None
) -> None:
    """Write the cohort tables and the report's content. PLAN is the output of `sctumor check --plan`."""
    from sctumor.report.output import write_report

    write_report(plan_path, inputs, output_directory, branches, nextflow_version)
