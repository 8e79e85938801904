"""`sctumor qc`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sctumor.cli.options import PATH, add_failure_file, add_layer, add_metadata, add_options, combine_decorators
from sctumor.schema.constants import ASSAYS, ORGANISMS
from sctumor.schema.options import Options

if TYPE_CHECKING:
    from sctumor.schema.summary import SampleMetadata

add_input_parameters = combine_decorators(
    click.argument("input_path", metavar="INPUT", type=PATH),
    click.option("--sample", help="The sample's name. Default: the input's."),
    add_layer,
    click.option("--organism", type=click.Choice(ORGANISMS), help="Default: found from the gene names."),
    click.option("--assay", type=click.Choice(ASSAYS), help="Default: spatial if the input has coordinates."),
    click.option("--microns-per-unit", type=float, help="A slide's scale, where its files do not give it."),
    add_metadata,
    click.option("--normal-column", help="The annotation that marks cells known to be normal."),
    click.option("--normal-values", help="Its values for those cells, separated by commas or semicolons."),
)


def describe_input(input_path: Path, sample: str | None, **sheet_columns: Any) -> SampleMetadata:
    """The metadata from the values of `add_input_parameters`."""
    from sctumor.pp.qc import describe_sample

    path = input_path.absolute()
    default_name = path.name.removesuffix(".zarr") if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return describe_sample(sample or default_name, **sheet_columns)


@click.command()
@add_input_parameters
@click.option("--output", type=PATH, required=True, metavar="H5AD", help="The sample, for later steps.")
@add_failure_file
@add_options("qc")
def command(input_path: Path, output: Path, options: Options, **sheet_columns: Any) -> None:
    """Filter, cluster and type one sample's cells. INPUT is a counts file or directory."""
    import h5py

    from sctumor.io.counts import open_counts
    from sctumor.io.output_files import refuse_overwrite, write_file_atomically
    from sctumor.io.step_files import write_slots
    from sctumor.pp.qc import build_sample

    refuse_overwrite(output, input_path)
    with (
        open_counts(input_path, options.bin_microns, sheet_columns["layer"]) as raw_counts,
        write_file_atomically(output) as temporary_path,
        h5py.File(temporary_path, "w") as file,
    ):
        write_slots(build_sample(raw_counts, describe_input(input_path, **sheet_columns), options, file), file)
