"""`sctumor export`."""

from pathlib import Path
from typing import Any

import click

from sctumor.cli.options import add_metadata, add_options, add_qc_file
from sctumor.schema.options import Options


@click.command()
@add_qc_file
@click.option("--prefix", required=True, help="Writes PREFIX.input/, PREFIX.truth.json and PREFIX.training.h5ad.")
@add_metadata
@click.option("--truth-column", help="The annotation with the labels.")
@click.option("--truth-values", default="malignant", show_default=True, help="Its values that mean malignant.")
@click.option("--matrix-market", is_flag=True, help="Also write the counts for R.")
@add_options("export")
def command(qc_file: Path, prefix: str, options: Options, **export_arguments: Any) -> None:
    """Write a sample's input for all methods, and its labels. QC_FILE is the output of `sctumor qc`."""
    from sctumor.benchmark.export import export_sample
    from sctumor.io.step_files import open_step_files
    from sctumor.schema.sample import Sample

    with open_step_files(qc_file) as sample:
        export_sample(Sample(sample), prefix, seed=options.seed, **export_arguments)
