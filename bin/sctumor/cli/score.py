"""`sctumor score`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH


@click.command()
@click.argument("plan_path", metavar="PLAN", type=PATH)
@click.argument("methods_path", metavar="METHODS", type=PATH)
@click.option("--inputs", type=PATH, required=True, metavar="DIR", help="Has truth/, runs/ and imports/.")
@click.option(
    "--outdir", "output_directory", type=PATH, required=True, metavar="DIR", help="Where to write the tables."
)
@click.option(
    "--content", "content_directory", type=PATH, required=True, metavar="DIR", help="Where to write report sections."
)
def command(plan_path: Path, methods_path: Path, inputs: Path, output_directory: Path, content_directory: Path) -> None:
    """Score and compare the methods.

    PLAN is the output of `sctumor check --plan`, and METHODS that of `sctumor methods --plan`.
    """
    from sctumor.benchmark.output import write_benchmark

    write_benchmark(plan_path, methods_path, inputs, output_directory, content_directory)
