"""`sctumor split`."""

import json
from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file, add_layer, add_metadata


@click.command()
@click.argument("input_path", metavar="INPUT", type=PATH)
@click.option("--split-by", required=True, help="The cell annotation that names each cell's sample.")
@add_layer
@add_metadata
@click.option(
    "--outdir", type=PATH, required=True, metavar="DIR", help="For 0.h5ad, 1.h5ad, ... and parts.json: their names."
)
@add_failure_file
def command(input_path: Path, split_by: str, layer: str | None, metadata: Path | None, outdir: Path) -> None:
    """Split INPUT, the counts of several samples, into one h5ad for each."""
    from sctumor.io.counts import open_counts
    from sctumor.io.output_files import OutputDirectory
    from sctumor.io.split import split_counts

    output_directory = OutputDirectory(outdir, "split", "parts.json", [input_path])
    with (
        open_counts(input_path, layer=layer, allow_several_samples=True) as raw_counts,
        output_directory.stage_files() as staging_directory,
    ):
        part_names = split_counts(raw_counts, metadata, split_by, staging_directory)
        (staging_directory / "parts.json").write_text(json.dumps(part_names))
