"""`sctumor cohort`."""

import json
from pathlib import Path

import click

from sctumor.cli.options import PATH, Decorator, add_failure_file, add_options
from sctumor.schema.options import Options

add_clinical: Decorator = click.option(
    "--clinical", type=PATH, metavar="FILE", help="The bulk cohort's outcomes. Default: the h5ad's obs."
)


@click.command()
@click.argument("expression", type=PATH)
@add_clinical
@click.option(
    "--follow-up", type=PATH, metavar="FILE", help="The GDC's visits. Default: follow_up.tsv beside --clinical."
)
@click.option("--output", type=PATH, required=True, metavar="H5AD", help="For `sctumor survival`.")
@add_failure_file
@add_options("cohort")
def command(expression: Path, clinical: Path | None, follow_up: Path | None, output: Path, options: Options) -> None:
    """Match bulk expression with outcomes. EXPRESSION is a table or an h5ad."""
    from sctumor.io.bulk_cohort import read_bulk_cohort
    from sctumor.io.output_files import refuse_overwrite
    from sctumor.io.survival_inputs import write_cohort_file
    from sctumor.schema.survival_data import BulkCohort

    refuse_overwrite(output, expression, clinical, follow_up)
    cohort = read_bulk_cohort(expression, clinical, follow_up=follow_up, **options.get_step_options("cohort"))
    write_cohort_file(cohort, output)
    print(json.dumps(BulkCohort(cohort).summary.to_dict(), indent=2))
