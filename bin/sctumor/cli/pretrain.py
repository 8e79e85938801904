"""`sctumor pretrain`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH, add_failure_file, add_options
from sctumor.runtime.software import require_gensim
from sctumor.schema.options import Options


@click.command()
@click.argument("source", metavar="INPUT", type=PATH)
@click.option("--output", type=PATH, required=True, metavar="NPZ", help="For `sctumor subpopulations --model`.")
@add_failure_file
@add_options("pretrain")
def command(source: Path, output: Path, options: Options) -> None:
    """Train a SCellBOW model on a source data set. INPUT is counts of single cells, or a model to check."""
    require_gensim()
    from sctumor.io.model_file import write_model
    from sctumor.io.output_files import refuse_overwrite, write_file_atomically
    from sctumor.tl.pretraining import load_or_pretrain_model

    refuse_overwrite(output, source)
    model = load_or_pretrain_model(source, options.seed)
    with write_file_atomically(output) as temporary_path:
        write_model(model, temporary_path)
