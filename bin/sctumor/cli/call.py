"""`sctumor call`."""

from pathlib import Path
from typing import Any

import click

from sctumor.cli.options import PATH, add_call_options, add_failure_file, add_options, add_qc_file
from sctumor.schema.options import Options


@click.command()
@add_qc_file
@click.argument("cna_file", type=PATH)
@add_call_options
@click.option("--cell-type-profiles", type=PATH, metavar="FILE", help="From `sctumor profiles`.")
@add_failure_file
@add_options("call")
def command(
    qc_file: Path,
    cna_file: Path,
    output_directory: Path,
    cell_type_profiles: Path | None,
    options: Options,
    **call_parameters: Any,
) -> None:
    """Call malignant cells and write the sample's results, from the outputs of `sctumor qc` and `sctumor cna`."""
    from sctumor.io.sample_files import stage_sample_files, write_sample_files
    from sctumor.io.step_files import open_step_files, read_cell_type_profiles
    from sctumor.schema.sample import Sample, SampleResults
    from sctumor.tl.calling import call_malignant_cells
    from sctumor.tl.cell_types import add_cell_types

    with (
        open_step_files(qc_file, cna_file) as sample,
        stage_sample_files(output_directory, Sample(sample).name, [qc_file, cna_file]) as (staging_directory, h5ad),
    ):
        call_malignant_cells(sample, **call_parameters, **options.get_step_options("call"))
        if cell_type_profiles is not None:
            add_cell_types(sample, options.seed, read_cell_type_profiles(cell_type_profiles))
        write_sample_files(SampleResults(sample), staging_directory, h5ad)
