"""`sctumor explain`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_call_options, add_failure_file, add_options, add_qc_file
from sctumor.schema.options import Options


@click.command()
@add_qc_file
@click.argument("cna_file", type=PATH)
@add_call_options
@click.option("--html", type=PATH, metavar="FILE", help="For the pipeline: the sample's part of the report.")
@add_failure_file
@add_options("explain")
def command(
    qc_file: Path,
    cna_file: Path,
    output_directory: Path,
    tumor_lineage: str | None,
    signatures: Path | None,
    overrides: Path | None,  # accepted beside the call's other options, and ignored
    alleles: Path | None,
    html: Path | None,
    options: Options,
) -> None:
    """Find which genes the embedding tracks and what the calls depend on, from `sctumor qc` and `sctumor cna`."""
    from sctumor.io.output_files import OutputDirectory
    from sctumor.io.step_files import open_step_files
    from sctumor.report.explain import write_explanation
    from sctumor.schema.sample import Sample
    from sctumor.tl.explain import explain_calls

    with open_step_files(qc_file, cna_file) as sample:
        owner, inputs = f"explain {Sample(sample).name}", [qc_file, cna_file, signatures]
        with OutputDirectory(output_directory, owner, "perturbation.tsv", inputs).stage_files() as staging_directory:
            explain_calls(
                sample,
                tumor_lineage=tumor_lineage,
                signatures=signatures,
                alleles=alleles,
                **options.get_step_options("explain"),
            )
            page = write_explanation(sample, staging_directory)
    if html is not None:
        html.write_text(page, encoding="utf-8")
