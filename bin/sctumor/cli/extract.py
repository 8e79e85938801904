"""`sctumor extract`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file, add_metadata, add_options
from sctumor.schema.constants import get_h5ad_name
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options


@click.command()
@click.argument("sample_directory", metavar="DIR", type=PATH)
@click.option("--output", type=PATH, required=True, metavar="H5AD", help="For `sctumor subpopulations`.")
@add_metadata
@add_failure_file
@add_options("extract")
def command(sample_directory: Path, output: Path, metadata: Path | None, options: Options) -> None:
    """Write a sample's malignant cells. DIR has its results, from `sctumor run`."""
    from sctumor.io.output_files import refuse_overwrite
    from sctumor.io.results import open_results
    from sctumor.io.survival_inputs import write_cells_file
    from sctumor.tl.malignant_cells import extract_grouped_cells, find_exclusion_reason

    with open_results(sample_directory) as results:
        refuse_overwrite(output, metadata, sample_directory / get_h5ad_name(results.summary.sample))
        if (reason := find_exclusion_reason(results)) is not None:
            raise InputError(reason)
        write_cells_file(output, lambda file: extract_grouped_cells(results, options.survival_groups, metadata, file))
