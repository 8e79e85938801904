"""`sctumor survival`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sctumor.cli.cohort import add_clinical
from sctumor.cli.options import PATH, add_options
from sctumor.cli.subpopulations import add_scellbow_parameters, run_subpopulations
from sctumor.runtime.software import require_gensim
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options, list_step_options

if TYPE_CHECKING:
    from anndata import AnnData

    from sctumor.io.output_files import OutputDirectory


def _run_ranking(
    groups_file: Path, cohort: AnnData, output: OutputDirectory, content_directory: Path | None, options: Options
) -> None:
    from sctumor.io.survival_files import write_ranking_tables
    from sctumor.io.survival_inputs import open_cells_file
    from sctumor.pl.style import save_figure
    from sctumor.pl.survival import plot_survival_risk
    from sctumor.report.multiqc_sections import write_sections
    from sctumor.report.survival import create_ranking_section
    from sctumor.schema import keys
    from sctumor.schema.slots import update_state
    from sctumor.schema.survival_data import BulkCohort
    from sctumor.tl.survival import compute_ranking

    with open_cells_file(groups_file, is_subsample=True) as subsample, output.stage_files() as staging:
        ranking = compute_ranking(subsample, BulkCohort(cohort), options)
        write_ranking_tables(ranking, staging)
        if len(ranking.risk):
            update_state(subsample.adata, {keys.SURVIVAL: ranking.to_entries()})
            save_figure(plot_survival_risk(subsample.adata), staging / "risk.png")
        section = create_ranking_section(ranking, staging)
    if content_directory is not None:
        write_sections([section], content_directory)
    print(ranking.validation.why, *ranking.validation.problems, f"Results are in {output.path}", sep="\n")


def _check_step_arguments(inputs: Sequence[Path], options: Options, **paths: Path | None) -> None:
    """Without --expression, the earlier steps have run, so their options would have no effect."""
    if len(inputs) != 2 or any(path.is_dir() for path in inputs):
        raise InputError("Give result directories and --expression, or the two files GROUPS and COHORT.")
    unused = [name for name, path in paths.items() if path is not None] + [
        field.name
        for field in list_step_options("extract", "subpopulations", "cohort")
        if field not in list_step_options("survival") and getattr(options, field.name) != field.default
    ]
    if unused:
        raise InputError(f"--{unused[0].replace('_', '-')} has no effect on GROUPS and COHORT; it needs --expression.")


@click.command()
@click.option("--expression", type=PATH, metavar="FILE", help="A bulk cohort's expression: a table or an h5ad.")
@add_clinical
@add_scellbow_parameters
@add_options("extract", "subpopulations", "cohort", "survival")
def command(
    inputs: Sequence[Path],
    expression: Path | None,
    clinical: Path | None,
    output_directory: Path,
    sheet: Path | None,
    pretrain: Path | None,
    pathways: Path | None,
    content_directory: Path | None,
    options: Options,
) -> None:
    """Find subpopulations of malignant cells, and rank them or other groups by survival risk.

    DIR is a sample's result directory, or the pipeline's whole --outdir. Without --expression, the arguments are the
    files GROUPS, from `sctumor subpopulations --groups`, and COHORT, from `sctumor cohort`.
    """
    require_gensim()
    from sctumor.io.bulk_cohort import read_bulk_cohort
    from sctumor.io.output_files import OutputDirectory
    from sctumor.io.survival_files import RANKING_FILES
    from sctumor.io.survival_inputs import read_cohort_file
    from sctumor.runtime.temporary import create_temporary_directory

    output = OutputDirectory(output_directory, "survival", "validation.json", [expression, clinical], RANKING_FILES)
    output.check_names(RANKING_FILES)
    if expression is None:
        _check_step_arguments(inputs, options, clinical=clinical, sheet=sheet, pretrain=pretrain, pathways=pathways)
        _run_ranking(inputs[0], read_cohort_file(inputs[1]), output, content_directory, options)
        return
    cohort = read_bulk_cohort(expression, clinical, **options.get_step_options("cohort"))
    with create_temporary_directory(output_directory) as temporary_directory:
        groups_file = temporary_directory / "groups.h5ad"
        run_subpopulations(inputs, output_directory, sheet, pretrain, pathways, content_directory, groups_file, options)
        _run_ranking(groups_file, cohort, output, content_directory, options)
