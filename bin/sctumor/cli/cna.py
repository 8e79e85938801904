"""`sctumor cna`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_cna_matrix, add_failure_file, add_options, add_qc_file, add_tumor_lineage
from sctumor.schema.options import Options


@click.command()
@add_qc_file
@click.option("--output", type=PATH, required=True, metavar="H5AD", help="For `sctumor call`.")
@click.option(
    "--borrow",
    "profile_files",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="An output of `sctumor normals`. Repeat it for several.",
)
@add_cna_matrix
@add_tumor_lineage
@add_failure_file
@add_options("cna")
def command(
    qc_file: Path,
    output: Path,
    profile_files: tuple[Path, ...],
    cna_matrix: Path | None,
    tumor_lineage: str | None,
    options: Options,
) -> None:
    """Infer each cell's copy number. QC_FILE is the output of `sctumor qc`."""
    from sctumor.io.step_files import open_step_files, read_reference_profiles, write_cna_file
    from sctumor.tl.copy_number import add_copy_number

    profiles = [read_reference_profiles(path) for path in profile_files]
    with open_step_files(qc_file) as sample:
        add_copy_number(sample, options, profiles, cna_matrix, tumor_lineage)
        write_cna_file(sample, output)
