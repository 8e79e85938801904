"""`sctumor run`."""

from pathlib import Path
from typing import Any

import click

from sctumor.cli.options import PATH, add_call_options, add_cna_matrix, add_options
from sctumor.cli.qc import add_input_parameters, describe_input
from sctumor.schema.options import Options


@click.command()
@add_input_parameters
@add_call_options
@add_cna_matrix
@click.option(
    "--normal-reference", type=PATH, metavar="COUNTS", help="Normal cells from the same platform, as a baseline."
)
@click.option("--cell-type-reference", type=PATH, metavar="COUNTS", help="Labeled cells, for predicted_cell_type.")
@click.option("--cell-type-metadata", type=PATH, metavar="FILE", help="A table with their labels, if they have none.")
@click.option("--bam", type=PATH, metavar="BAM", help="Reads with cell barcodes, in place of --alleles.")
@click.option("--snp-sites", type=PATH, metavar="VCF", help="The SNPs at which the alleles of --bam are counted.")
@add_options("qc", "cna", "call", "profiles")
def command(
    input_path: Path,
    output_directory: Path,
    tumor_lineage: str | None,
    signatures: Path | None,
    overrides: Path | None,
    cna_matrix: Path | None,
    normal_reference: Path | None,
    cell_type_reference: Path | None,
    cell_type_metadata: Path | None,
    alleles: Path | None,
    bam: Path | None,
    snp_sites: Path | None,
    options: Options,
    **sheet_columns: Any,
) -> None:
    """Run QC, infer copy number and call the malignant cells of one sample. INPUT is a counts file or directory."""
    from sctumor.tl.analysis import AnalysisRequest, analyze_sample

    request = AnalysisRequest(
        input_path,
        describe_input(input_path, **sheet_columns),
        options,
        tumor_lineage,
        cna_matrix,
        signatures,
        normal_reference,
        overrides,
        alleles=alleles,
        bam=bam,
        snp_sites=snp_sites,
        cell_type_reference=cell_type_reference,
        cell_type_metadata=cell_type_metadata,
    )
    with analyze_sample(request, output_directory) as results:
        summary = results.summary
    counts = ", ".join(f"{count:,} {call}" for call, count in summary.counts.to_dict().items() if call != "barcodes")
    print(f"{summary.sample}: {summary.verdict} ({counts})\n{summary.why}")
    print(
        f"Read {summary.qc.matrix} ({summary.qc.units}, {summary.qc.genes:,} genes). Results are in {output_directory}"
    )
    if summary.slide:
        print(summary.slide.problem or "For composition and signaling, give that directory to `sctumor spatial`.")
