"""`sctumor methods`."""

import json
from pathlib import Path

import click

from sctumor.benchmark.plan import TOOL_COLUMNS, plan_benchmark
from sctumor.cli.options import PATH, add_failure_file


@click.command()
@click.option("--only", "method_names", metavar="NAMES", help="Methods to run, separated by commas.")
@click.option("--tools", type=PATH, metavar="FILE", help=f"A table of method, {', '.join(TOOL_COLUMNS)}.")
@click.option("--predictions", type=PATH, metavar="FILE", help="A table of sample, method and path.")
@click.option("--plan", "plan_path", type=PATH, metavar="FILE", help="For the pipeline: write the list here as JSON.")
@add_failure_file
def command(method_names: str | None, tools: Path | None, predictions: Path | None, plan_path: Path | None) -> None:
    """List the methods that the benchmark would run, and those whose predictions it would read from files."""
    plan = plan_benchmark(method_names, tools, predictions)
    if plan_path is None:
        click.echo("\n".join(plan.format_lines()))
    else:
        plan_path.write_text(json.dumps(plan.to_dict(), indent=1))
