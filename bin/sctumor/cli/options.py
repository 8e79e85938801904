"""Decorators for the parameters that several commands share.

A command's module has this form; its help text defaults to its summary in commands.py.

    @click.command()
    @click.argument("input_path", metavar="INPUT", type=PATH)
    @add_metadata
    @add_failure_file
    @add_options("qc")
    def command(input_path: Path, metadata: Path | None, options: Options) -> None:
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sctumor.cli.commands import Invocation
from sctumor.schema.constants import TUMOR_LINEAGES
from sctumor.schema.options import Options, list_step_options

type Callback = Callable[..., None]
type Decorator = Callable[[Callback], Callback]

# Unchecked by click: the readers name the problem, and --failure-file records it.
PATH = click.Path(path_type=Path, readable=False)


def combine_decorators(*decorators: Decorator) -> Decorator:
    """One decorator that equals `decorators` stacked in this order."""
    return lambda callback: functools.reduce(lambda result, decorate: decorate(result), reversed(decorators), callback)


def add_options(*steps: str) -> Decorator:
    """The method's options that `steps` read. The callback receives them as one parameter, `options`."""
    option_fields = list_step_options(*steps)
    add_flags = combine_decorators(
        *(
            click.option(
                f"--{field.name.replace('_', '-')}",
                type=click.Choice(field.metadata["choices"]) if "choices" in field.metadata else field.metadata["kind"],
                default=field.default,
                show_default=True,
                help=field.metadata["help"],
            )
            for field in option_fields
        )
    )

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def call_with_options(**parameters: Any) -> None:
            options = Options(**{field.name: parameters.pop(field.name) for field in option_fields})
            callback(options=options, **parameters)

        return add_flags(call_with_options)

    return decorate


def _set_failure_file(context: click.Context, _parameter: click.Parameter, path: Path | None) -> None:
    context.ensure_object(Invocation).failure_file = path


# `main` handles it, so the callback has no parameter for it.
add_failure_file: Decorator = click.option(
    "--failure-file",
    type=PATH,
    metavar="FILE",
    expose_value=False,
    callback=_set_failure_file,
    help="For the pipeline: if the input cannot be processed, write the reason here and exit 0.",
)
add_metadata: Decorator = click.option(
    "--metadata", type=PATH, metavar="FILE", help="A table of cell annotations by barcode."
)
add_layer: Decorator = click.option(
    "--layer", help="The matrix to read: X, raw, a layer, an assay or a modality. Default: the nearest to raw counts."
)
add_overrides: Decorator = click.option(
    "--overrides", type=PATH, metavar="FILE", help="A table of calls that you set yourself."
)
add_sheet: Decorator = click.option(
    "--sheet",
    type=PATH,
    metavar="FILE",
    help="A table of sample, patient and condition. Default: cohort/samples.tsv, if DIR is the pipeline's --outdir.",
)
add_qc_file: Decorator = click.argument("qc_file", type=PATH)
add_cna_matrix: Decorator = click.option(
    "--cna", "cna_matrix", type=PATH, metavar="FILE", help="A ready CNA matrix, in place of inference."
)
add_tumor_lineage: Decorator = click.option(
    "--tumor-lineage",
    type=click.Choice(TUMOR_LINEAGES, case_sensitive=False),
    help="The lineage that may be malignant, where it is not the usual one.",
)
# Parameters: output_directory, tumor_lineage, signatures, overrides, alleles.
add_call_options = combine_decorators(
    click.option(
        "--outdir", "output_directory", type=PATH, required=True, metavar="DIR", help="Where to write the results."
    ),
    add_tumor_lineage,
    click.option("--signatures", type=PATH, metavar="GMT", help="Gene sets for the model's features."),
    add_overrides,
    click.option(
        "--alleles", type=PATH, metavar="PATH", help="Allele counts: Numbat's table, or a directory of cellsnp-lite."
    ),
)
