"""`sctumor subpopulations`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sctumor.cli.options import PATH, add_failure_file, add_options, add_sheet, combine_decorators
from sctumor.runtime.software import require_gensim
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options

if TYPE_CHECKING:
    from sctumor.schema.survival import GroupRecord
    from sctumor.schema.survival_data import MalignantCells

add_scellbow_parameters = combine_decorators(
    click.argument("inputs", metavar="DIR...", type=PATH, nargs=-1),
    click.option(
        "--outdir", "output_directory", type=PATH, required=True, metavar="DIR", help="Where to write the results."
    ),
    click.option(
        "--pretrain",
        "--model",
        type=PATH,
        metavar="FILE",
        help="Single cells to pre-train on, or a saved model.npz. Default: the malignant cells.",
    ),
    add_sheet,
    click.option("--pathways", type=PATH, metavar="GMT", help="Gene sets to score. Default: MSigDB's Hallmark sets."),
    click.option(
        "--content", "content_directory", type=PATH, metavar="DIR", help="For the pipeline: the report's sections."
    ),
    add_failure_file,
)


def _extract_samples(inputs: Sequence[Path], groups: str, directory: Path) -> tuple[list[Path], dict[str, str]]:
    """Each sample's file of malignant cells, and the reasons for samples that have none.

    The files of the result directories among `inputs` are written into `directory`.
    """
    from sctumor.io.survival_inputs import write_cells_file
    from sctumor.tl.malignant_cells import extract_grouped_cells, find_exclusion_reason
    from sctumor.tl.sample_sources import DUPLICATE_NAME_HINT, check_unique_names, iterate_usable_samples, name_samples

    if missing := [path for path in inputs if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    files = [path for path in inputs if not path.is_dir()]
    left_out = {path.stem: path.read_text(encoding="utf-8") for path in files if path.suffix == ".failed"}
    paths = [path for path in files if path.suffix != ".failed"]
    sources = name_samples([path for path in inputs if path.is_dir()])
    check_unique_names((name for name, _ in sources), DUPLICATE_NAME_HINT)
    for name, results in iterate_usable_samples(sources, left_out, find_exclusion_reason):
        paths.append(directory / f"sample_{len(paths)}.h5ad")
        try:
            write_cells_file(paths[-1], partial(extract_grouped_cells, results, groups, None))
        except InputError as error:
            raise InputError(f"In the sample {name}: {error}") from error
    return paths, left_out


def _write_results(cells: MalignantCells, directory: Path) -> None:
    from sctumor.io.survival_files import write_subpopulation_tables
    from sctumor.pl.style import save_figure
    from sctumor.pl.survival import plot_pathways, plot_subpopulation_composition, plot_subpopulations
    from sctumor.schema.survival_data import Subpopulations

    write_subpopulation_tables(cells, directory)
    save_figure(plot_subpopulations(cells.adata), directory / "umap.png")
    save_figure(plot_subpopulation_composition(cells.adata), directory / "composition.png")
    if len(Subpopulations.from_anndata(cells.adata).pathways):
        save_figure(plot_pathways(cells.adata), directory / "pathways.png")


def _resolve_groups(cells: MalignantCells, options: Options) -> tuple[GroupRecord, str]:
    """How `cells` are grouped for the ranking, and the obs column of their groups."""
    from sctumor.schema import keys
    from sctumor.schema.labels import normalize_column_name
    from sctumor.tl.malignant_cells import is_marker_grouping, is_subpopulation_grouping
    from sctumor.tl.marker_groups import add_marker_groups

    requested = options.survival_groups
    groups = requested if is_marker_grouping(requested) else cells.record.groups
    if normalize_column_name(requested) not in (keys.SUBPOPULATION, normalize_column_name(groups)):
        raise InputError(f"survival_groups is '{requested}', but the inputs have '{groups}'.")
    if is_marker_grouping(groups):
        return add_marker_groups(cells, Path(groups), options.seed), keys.MARKER_GROUP
    return cells.record, keys.SUBPOPULATION if is_subpopulation_grouping(groups) else keys.SURVIVAL_GROUP


def run_subpopulations(
    inputs: Sequence[Path],
    output_directory: Path,
    sheet: Path | None,
    pretrain: Path | None,
    pathways: Path | None,
    content_directory: Path | None,
    groups_file: Path | None,
    options: Options,
) -> None:
    """The steps of `tl.find_subpopulations`, with the counts streamed through files in `output_directory`."""
    import h5py

    from sctumor.io.design import find_pipeline_sheet
    from sctumor.io.gene_sets import read_pathways
    from sctumor.io.output_files import OutputDirectory, refuse_overwrite
    from sctumor.io.survival_files import RANKING_FILES, SUBPOPULATION_FILES
    from sctumor.io.survival_inputs import open_cells_file, write_cells_file
    from sctumor.report.multiqc_sections import write_sections
    from sctumor.report.survival import create_subpopulation_section
    from sctumor.runtime.temporary import create_temporary_directory
    from sctumor.schema import keys
    from sctumor.tl.malignant_cells import combine_samples, subsample_groups
    from sctumor.tl.pretraining import load_or_pretrain_model
    from sctumor.tl.subpopulations import add_subpopulations

    if (output_directory / "summary.json").exists():
        raise InputError(f"--outdir {output_directory} has a sample's results, whose cells.tsv would be replaced.")
    if groups_file is not None:
        refuse_overwrite(groups_file, sheet, pretrain, pathways, *inputs)
    outdated = (*RANKING_FILES, "pathways.png", "pathways.pdf")  # an earlier ranking is of other groups
    input_files = [sheet, pretrain, pathways]
    output = OutputDirectory(output_directory, "survival", "subpopulations.json", input_files, outdated)
    output.check_names(SUBPOPULATION_FILES)
    gene_sets = read_pathways(pathways)
    pretrained = None if pretrain is None else load_or_pretrain_model(pretrain, options.seed)
    with (
        output.stage_files() as staging,
        create_temporary_directory(output_directory) as temporary_directory,
        h5py.File(temporary_directory / "counts.h5", "w") as file,
    ):
        paths, left_out = _extract_samples(inputs, options.survival_groups, temporary_directory)
        cells = combine_samples([partial(open_cells_file, path) for path in paths], file)
        record, group_column = _resolve_groups(cells, options)
        add_subpopulations(cells, sheet or find_pipeline_sheet(inputs), pretrained, gene_sets, left_out, options)
        _write_results(cells, staging)
        section = create_subpopulation_section(cells, staging)
        if groups_file is not None:
            labels = cells.cells[group_column]
            write_cells_file(groups_file, partial(subsample_groups, cells, labels, record, options.seed))
    if content_directory is not None:
        write_sections([section], content_directory)
    count = cells.cells[keys.SUBPOPULATION].nunique()
    print(f"{cells.adata.n_obs:,} cells in {count} subpopulations. Results are in {output_directory}")


@click.command()
@add_scellbow_parameters
@click.option("--groups", "groups_file", type=PATH, metavar="H5AD", help="Also write this, for `sctumor survival`.")
@add_options("extract", "subpopulations")
def command(**parameters: Any) -> None:
    """Embed and cluster malignant cells with SCellBOW.

    DIR is a sample's result directory, or the pipeline's whole --outdir. It may also be an output of `sctumor extract`,
    or that command's <sample>.failed file.
    """
    require_gensim()
    run_subpopulations(**parameters)
