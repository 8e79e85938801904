"""`sctumor normals`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file, add_options, add_qc_file, add_tumor_lineage
from sctumor.schema.options import Options


@click.command()
@add_qc_file
@click.option("--output", type=PATH, required=True, metavar="FILE", help="For `sctumor cna --borrow`.")
@click.option("--all-normal", is_flag=True, help="The sample is known to hold only normal cells.")
@add_tumor_lineage
@add_failure_file
@add_options("normals")
def command(qc_file: Path, output: Path, all_normal: bool, tumor_lineage: str | None, options: Options) -> None:
    """Write the profiles of a sample's normal cells, as a reference for others. QC_FILE is from `sctumor qc`."""
    from sctumor.algorithms.cna.inference import find_reference_profiles
    from sctumor.io.step_files import open_step_files, write_reference_profiles
    from sctumor.runtime.threads import limit_blas_threads
    from sctumor.schema.sample import Sample

    with limit_blas_threads(), open_step_files(qc_file) as sample:
        profiles = find_reference_profiles(Sample(sample), options.seed, tumor_lineage, all_normal=all_normal)
    write_reference_profiles(profiles, output)
