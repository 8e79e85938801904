"""A slide's composition: the cell-type weights and the type of each spot."""

import logging
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd
from anndata import AnnData
from msgspec import UNSET

from sctumor.algorithms.spatial.composition import (
    CellTypeReference,
    assign_spot_types,
    build_matched_reference,
    build_panel_reference,
    label_cells_by_call,
)
from sctumor.algorithms.spatial.deconvolution import deconvolve_counts
from sctumor.io.annotations import read_cell_groups
from sctumor.io.h5ad import make_storable
from sctumor.io.results import open_results
from sctumor.pp.in_place import copy_results, open_called_sample, select_results
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.arguments import check_path
from sctumor.schema.errors import InputError
from sctumor.schema.sample import SampleResults
from sctumor.schema.slide_results import SlideResults
from sctumor.schema.slots import add_columns, add_obsm, get_state, update_state
from sctumor.schema.spatial import CompositionSummary
from sctumor.schema.types import FilePath

MAX_FRAME_COLUMNS = 4000  # an h5ad lists a data frame's columns in an HDF5 attribute of at most 64 KB

logger = logging.getLogger(__name__)


def add_spot_types(sample: AnnData, types: pd.Series) -> None:
    """Also removes the signaling, which depends on the previous types."""
    add_columns(sample, make_storable(types.astype("category").to_frame(keys.SPOT_TYPE)))
    for key in (keys.SIGNALS_SENT, keys.SIGNALS_RECEIVED):
        sample.obsm.pop(key, None)
    sample.uns[keys.STATE] = {key: value for key, value in get_state(sample).items() if key != keys.SIGNALING}


def add_spot_table(sample: AnnData, key: str, table: pd.DataFrame) -> None:
    """A data frame, or an array if it has too many columns for an h5ad."""
    is_too_wide = table.shape[1] > MAX_FRAME_COLUMNS
    add_obsm(sample, key, table.to_numpy() if is_too_wide else make_storable(table).set_axis(sample.obs_names))


def add_composition(slide: SampleResults, reference: CellTypeReference) -> None:
    logger.info("Deconvolving %d spots into %d types of %s.", slide.adata.n_obs, len(reference.types), reference.name)
    fit = deconvolve_counts(slide.counts, reference.columns, reference.profiles)
    summary = CompositionSummary(
        reference=reference.name,
        labels=reference.label_source,
        too_few_cells=UNSET if reference.excluded_types is None else reference.excluded_types,
        genes=fit.gene_count,
        sigma=fit.sigma,
    )
    add_spot_types(slide.adata, assign_spot_types(slide.cells, fit.weights, reference))
    add_spot_table(slide.adata, keys.CELL_TYPE_WEIGHTS, pd.DataFrame(fit.weights, columns=reference.types))
    entries = {keys.SUMMARY: summary.to_json(), "cell_types": list(reference.types)}
    update_state(slide.adata, {keys.COMPOSITION: entries})


def _open_matched_cells(matched_cells: AnnData | FilePath) -> AbstractContextManager[SampleResults]:
    if isinstance(matched_cells, AnnData):
        return open_called_sample(matched_cells, "matched_cells")
    return open_results(check_path("matched_cells", matched_cells))


def _label_matched_cells(matched: SampleResults, column: str | None, metadata: Path | None) -> pd.Series:
    if matched.summary.slide is not None:
        raise InputError(f"{matched.summary.sample} is a slide, and not single cells.")
    if column is None:
        return label_cells_by_call(matched.cells)
    return read_cell_groups(matched.annotations, metadata, column)


@limit_blas_threads()
def deconvolve_spots(
    adata: AnnData,
    *,
    matched_cells: AnnData | FilePath | None = None,
    cell_type_column: str | None = None,
    metadata: FilePath | None = None,
) -> None:
    """Estimate each cell type's fraction of each spot's RNA, with RCTD's model, and give each spot a type.

    It adds `spot_type` to `adata.obs`, the data frame `cell_type_weights` to `adata.obsm`, and `composition` to
    `adata.uns["sctumor"]`. Filtered spots get NaN. It removes the results of `tl.infer_signaling`, which depend on the
    types.

    Parameters
    ----------
    adata
        A slide after `tl.call_malignant_cells`, or from `io.read_results`.
    matched_cells
        Single cells of the same tissue: a called AnnData, or a sample's result directory. Default: the lineages of the
        built-in panel are the reference.
    cell_type_column
        The column with the labels of `matched_cells`. Default: their lineages, and `tumor` for malignant cells.
    metadata
        A table of the barcodes of `matched_cells` that has `cell_type_column`, if their `obs` does not.
    """
    SlideResults.from_results(select_results(adata))
    if not isinstance(cell_type_column, str | None):
        raise InputError(f"cell_type_column is a {type(cell_type_column).__name__}; it must be a column's name.")
    if cell_type_column is not None and matched_cells is None:
        raise InputError(f"cell_type_column is {cell_type_column!r}, but matched_cells is None.")
    if (metadata_path := check_path("metadata", metadata)) is not None and cell_type_column is None:
        raise InputError(f"metadata is {metadata_path}, but cell_type_column is None.")
    if matched_cells is None:
        with open_called_sample(adata) as slide:
            add_composition(slide, build_panel_reference(slide))
            copy_results(slide.adata, adata)
        return
    with _open_matched_cells(matched_cells) as matched:
        labels = _label_matched_cells(matched, cell_type_column, metadata_path)
        with open_called_sample(adata) as slide:
            label_source = cell_type_column or "lineages and calls"
            add_composition(slide, build_matched_reference(slide, matched, labels, label_source))
            copy_results(slide.adata, adata)
