"""`sctumor signals`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_options
from sctumor.cli.spatial import add_slide_parameters
from sctumor.schema.options import Options


@click.command()
@add_slide_parameters
@click.option("--output", type=PATH, required=True, metavar="NPZ", help="For `sctumor commot`.")
@add_options("signals")
def command(slide_directory: Path, pairs: Path | None, output: Path, options: Options) -> None:
    """Write a slide's input for the commot package. DIR has the slide's results, from `sctumor run`."""
    from sctumor.algorithms.spatial.signals import measure_signals
    from sctumor.io.results import open_results
    from sctumor.io.signaling_pairs import load_pairs
    from sctumor.io.spatial_files import write_signals
    from sctumor.schema.slide_results import SlideResults

    with open_results(slide_directory) as results:
        slide = SlideResults.from_results(results)
        pair_table = load_pairs(pairs, slide.summary.organism, options.signaling_kinds)
        signals = measure_signals(slide, pair_table, options.signaling_microns)
    write_signals(signals, options.signaling_microns, output)
