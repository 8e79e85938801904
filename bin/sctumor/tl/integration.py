"""One AnnData of a cohort's cells, with the microenvironment integrated across samples."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sctumor.algorithms.cohort.genes import build_gene_union, find_common_genes
from sctumor.algorithms.cohort.integration import (
    COHORT_LAYOUT_CELLS,
    SAMPLE_LAYOUT_CELLS,
    can_correct_batches,
    compute_components,
    compute_expression_umap,
    correct_batches,
)
from sctumor.algorithms.survival.cells import iterate_remapped_blocks
from sctumor.io.design import read_sheet_argument
from sctumor.io.h5ad import concatenate_tables, create_anndata, make_storable, write_counts
from sctumor.runtime.threads import limit_blas_threads, track_progress
from sctumor.schema import keys
from sctumor.schema.cohort import MIN_SAMPLES, IntegrationSummary
from sctumor.schema.cohort_data import Cohort
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import add_columns, add_obsm, get_user_columns, update_state
from sctumor.schema.types import FilePath, Sparse
from sctumor.tl.cell_types import add_cell_types
from sctumor.tl.sample_sources import (
    NamedSources,
    SampleSource,
    check_unique_names,
    iterate_usable_samples,
    name_samples,
    open_sample_source,
)

MAX_LISTED_SAMPLES = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _SampleTables:
    cells: pd.DataFrame
    annotations: pd.DataFrame
    genes: pd.DataFrame
    organism: str
    units: str


def find_slide_reason(results: SampleResults) -> str | None:
    return "It is a slide, whose spots are mixtures." if results.summary.assay == "spatial" else None


def name_cohort_samples(samples: SampleSource | Sequence[SampleSource] | Mapping[str, SampleSource]) -> NamedSources:
    """Sorted, so that the order of `samples` has no effect."""
    sources = name_samples(samples)
    hint = "List each sample once, and give each a distinct name: with --sample, or in Python as a mapping's keys."
    check_unique_names((name for name, _ in sources), hint)
    return sorted(sources, key=lambda source: source[0])


def _read_sample_tables(name: str, results: SampleResults, seed: int) -> _SampleTables:
    if keys.PREDICTED_CELL_TYPE not in results.cells:  # from an earlier release
        add_cell_types(results.adata, seed)
    cells = results.cells.filter(keys.CELL_COLUMNS)
    cells.insert(0, keys.SAMPLE, name)
    cells.insert(1, keys.BARCODE, cells.index)
    summary, genes = results.summary, results.genes[["chromosome", "human_symbol"]]
    return _SampleTables(cells, get_user_columns(results.adata), genes, summary.organism, summary.qc.units)


def _format_sample_names(names: Sequence[str]) -> str:
    omitted_count = len(names) - MAX_LISTED_SAMPLES
    return ", ".join(names[:MAX_LISTED_SAMPLES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")


def _describe_differences(cohort: Cohort) -> list[str]:
    """The differences between the samples that a reader of the results must know."""
    samples, notes = cohort.samples, []
    if samples["organism"].nunique() > 1:
        names = _format_sample_names(list(samples.index[samples["organism"] == "mouse"]))
        notes.append(f"The genes of the mouse sample(s) {names} are named after their human orthologs.")
    if names := _format_sample_names(list(samples.index[samples["units"] != "counts"])):
        notes.append(f"The values of {names} are not counts. For pseudo-bulk they are scaled to approximate molecules.")
    return notes


def _concatenate_samples(
    sources: NamedSources,
    sheet: pd.DataFrame | FilePath | None,
    left_out: dict[str, str],
    seed: int,
    file: h5py.File | None,
) -> Cohort:
    usable_samples = iterate_usable_samples(sources, left_out, find_slide_reason)
    parts = {name: _read_sample_tables(name, results, seed) for name, results in usable_samples}
    if len(parts) < MIN_SAMPLES:
        raise InputError(f"There are {len(parts)} single-cell sample(s) with results, and {MIN_SAMPLES} are needed.")
    names, tables = list(parts), list(parts.values())
    design = read_sheet_argument(sheet, names)
    union = build_gene_union([table.genes for table in tables], [table.organism for table in tables])
    sources_by_name = dict(sources)

    def iterate_blocks() -> Iterator[Sparse]:
        for name, columns in zip(names, union.columns, strict=True):
            with open_sample_source(sources_by_name[name]) as results:
                for block in iterate_remapped_blocks(results.counts, columns, len(union.genes)):
                    block.sort_indices()
                    yield block

    if file is None:
        counts = sparse.csr_matrix(sparse.vstack(list(iterate_blocks()), "csr"))
    else:
        counts = write_counts(file, iterate_blocks(), len(union.genes), np.float32)
    cells = concatenate_tables([table.cells for table in tables])
    annotations = concatenate_tables([table.annotations for table in tables])
    annotations.index = pd.Index(cells[keys.SAMPLE].astype(str) + "_" + cells[keys.BARCODE].astype(str), dtype=object)
    if sheet is not None:
        for position, (factor, values) in enumerate(design.items(), 2):
            categories = pd.Index(values[values != ""].unique(), dtype=object)  # the first condition is the reference
            codes = categories.get_indexer(values[cells[keys.SAMPLE].cat.categories])[cells[keys.SAMPLE].cat.codes]
            cells.insert(position, str(factor), pd.Categorical.from_codes(codes, categories))
    adata = create_anndata(counts, annotations, make_storable(union.genes), varm={keys.MEASURED: union.measured})
    add_columns(adata, cells)
    samples = design.loc[names].assign(
        organism=[table.organism for table in tables],
        units=[table.units for table in tables],
        cells=[len(table.cells) for table in tables],
    )
    update_state(adata, {keys.COHORT_SAMPLES: make_storable(samples)})
    return Cohort(adata)


@limit_blas_threads()
def build_cohort(
    sources: NamedSources, sheet: pd.DataFrame | FilePath | None, options: Options, file: h5py.File | None
) -> Cohort:
    """The counts are streamed into `file`, or kept in memory if it is None."""
    left_out: dict[str, str] = {}
    cohort = _concatenate_samples(sources, sheet, left_out, options.seed, file)
    adata, cells, seed = cohort.adata, cohort.cells, options.seed
    logger.info("Integrating %d cells of %d samples.", adata.n_obs, len(cohort.samples))
    batches, cell_types = (cells[name].cat.codes.to_numpy(int) for name in (keys.SAMPLE, keys.PREDICTED_CELL_TYPE))
    strata = batches * (cell_types.max() + 1) + cell_types
    is_usable = find_common_genes(adata.varm[keys.MEASURED]) & (cohort.genes["chromosome"] != "chrM").to_numpy()
    components, variable_gene_count = compute_components(cohort.counts, is_usable, strata, seed)

    notes, integrated = _describe_differences(cohort), components.copy()
    corrected_rows = np.flatnonzero(cells[keys.CALL] != "malignant")
    if can_correct_batches(batches[corrected_rows]):
        integrated[corrected_rows] = correct_batches(components[corrected_rows], batches[corrected_rows], seed)
    else:
        corrected_rows = corrected_rows[:0]
        notes.append("Too few cells or samples have a microenvironment to integrate, so no cell is corrected.")

    sample_umap = np.empty((adata.n_obs, 2), np.float32)
    for rows in track_progress(cells.groupby(keys.SAMPLE).indices.values(), "Sample UMAPs"):
        sample_umap[rows] = compute_expression_umap(components[rows], SAMPLE_LAYOUT_CELLS, cell_types[rows], seed)
    add_obsm(adata, keys.PCA, components)
    add_obsm(adata, keys.INTEGRATED, integrated)
    add_obsm(adata, keys.UMAP, compute_expression_umap(integrated, COHORT_LAYOUT_CELLS, strata, seed))
    add_obsm(adata, keys.SAMPLE_UMAP, sample_umap)
    summary = IntegrationSummary(
        samples=len(cohort.samples),
        cells=adata.n_obs,
        genes=adata.n_vars,
        variable_genes=variable_gene_count,
        components=components.shape[1],
        corrected_cells=len(corrected_rows),
        left_out=left_out,
        notes=notes,
        options=options.get_step_options("integrate"),
        versions={"harmonypy": version("harmonypy")},
    )
    update_state(adata, {keys.INTEGRATION: summary.to_json()})
    return cohort


def integrate_samples(
    samples: SampleSource | Sequence[SampleSource] | Mapping[str, SampleSource],
    *,
    sheet: pd.DataFrame | FilePath | None = None,
    seed: int = Options.seed,
) -> AnnData:
    """Combine called samples into one AnnData, and integrate their microenvironment with Harmony.

    Malignant cells are not corrected: what sets one tumor apart from another is biology. Slides and failed samples are
    left out, and the samples are not changed.

    Parameters
    ----------
    samples
        The pipeline's output directory; a sequence of called AnnData objects or result directories; or a mapping from
        names to those. Names must be distinct. The order has no effect.
    sheet
        A table or its path, with the column `sample`, and `patient`, `condition` or both. The sample sheet will do, and
        so will `cohort/samples.tsv`.
    seed
        Seed of every random choice.

    Returns
    -------
    The cells that passed QC, in memory, as in `cohort/cohort.h5ad`. obsm has `X_pca`, `X_integrated`, its `X_umap`, and
    each sample's own `X_umap_sample`. For a cohort too large for memory, run `sctumor integrate`, which streams.
    """
    return build_cohort(name_cohort_samples(samples), sheet, Options(seed=seed), None).adata


def count_cell_types(cohort: AnnData) -> pd.DataFrame:
    """Count each sample's cells by `predicted_cell_type`.

    Parameters
    ----------
    cohort
        A result of `integrate_samples`, or the content of `cohort/cohort.h5ad`.

    Returns
    -------
    The table `cohort/cell_types.tsv`, with a row for every sample and every cell type of the cohort.
    """
    view = Cohort(cohort)
    counts = pd.crosstab(view.cells[keys.SAMPLE], view.cells[keys.PREDICTED_CELL_TYPE].rename("cell_type"))
    table = counts.stack().rename("cells").reset_index().astype({keys.SAMPLE: object, "cell_type": object})
    table["fraction"] = table["cells"] / table.groupby(keys.SAMPLE)["cells"].transform("sum")
    table = table.join(view.samples[[keys.PATIENT, keys.CONDITION]], keys.SAMPLE)
    return table[[keys.SAMPLE, keys.PATIENT, keys.CONDITION, "cell_type", "cells", "fraction"]]
