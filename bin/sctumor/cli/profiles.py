"""`sctumor profiles`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file, add_metadata, add_options
from sctumor.schema.options import Options


@click.command()
@click.argument("reference", metavar="INPUT", type=PATH)
@click.option("--output", type=PATH, required=True, metavar="FILE", help="For `sctumor call --cell-type-profiles`.")
@add_metadata
@add_failure_file
@add_options("profiles")
def command(reference: Path, output: Path, metadata: Path | None, options: Options) -> None:
    """Write the mean expression of each cell type of a reference. INPUT is the counts of labeled cells."""
    from sctumor.io.output_files import refuse_overwrite
    from sctumor.io.step_files import write_cell_type_profiles
    from sctumor.tl.cell_type_reference import build_cell_type_profiles

    refuse_overwrite(output, reference, metadata)
    profiles = build_cell_type_profiles(reference, metadata, options)
    assert profiles is not None
    write_cell_type_profiles(profiles, output)
