"""`sctumor pileup`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file


@click.command()
@click.argument("bam", type=PATH)
@click.option("--snp-sites", type=PATH, required=True, metavar="VCF", help="The SNPs to count alleles at.")
@click.option("--outdir", "output_directory", type=PATH, required=True, metavar="DIR", help="For the option --alleles.")
@add_failure_file
def command(bam: Path, snp_sites: Path, output_directory: Path) -> None:
    """Count each barcode's molecules of either allele in BAM, and write them as cellsnp-lite does."""
    from sctumor.io.alleles.files import write_cellsnp_directory
    from sctumor.io.alleles.pileup import count_alleles
    from sctumor.io.output_files import OutputDirectory

    # It has no marker file, by which a directory that cellsnp-lite wrote would pass for an earlier result.
    with OutputDirectory(output_directory, "pileup", "", [bam, snp_sites]).stage_files() as staging_directory:
        write_cellsnp_directory(count_alleles(bam, snp_sites), staging_directory)
