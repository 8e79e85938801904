"""`tl.annotate_cell_types`."""

from anndata import AnnData

from sctumor.pp.in_place import copy_results, open_called_sample
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata, check_counts_source, check_path
from sctumor.schema.options import Options
from sctumor.schema.slots import get_state
from sctumor.schema.types import FilePath
from sctumor.tl.calling import call_malignant_cells
from sctumor.tl.cell_type_reference import build_cell_type_profiles
from sctumor.tl.cell_types import add_cell_types


def annotate_cell_types(
    adata: AnnData,
    *,
    cell_type_reference: AnnData | FilePath | None = None,
    cell_type_labels: str = Options.cell_type_labels,
    cell_type_metadata: FilePath | None = None,
    seed: int = Options.seed,
) -> None:
    """Give each cell the most specific type that its counts support, or `malignant` if that is its call.

    `tl.call_malignant_cells` runs first if it has not. It adds `predicted_cell_type` to `adata.obs`, and changes no
    call. Filtered cells get NaN, and a slide's other spots their lineage. It removes single cells' results of
    `tl.infer_signaling`, which depend on the types.

    Parameters
    ----------
    adata
        One sample, which may be from `io.read_results` of any release.
    cell_type_reference
        Labeled cells, in place of the built-in reference: an AnnData, or counts in any supported format.
    cell_type_labels
        The column with their labels.
    cell_type_metadata
        A table of their barcodes that has that column, if their `obs` does not.
    seed
        Seed of every random choice.
    """
    check_anndata("adata", adata)
    reference = check_counts_source("cell_type_reference", cell_type_reference)
    options = Options(seed=seed, cell_type_labels=cell_type_labels)
    metadata = check_path("cell_type_metadata", cell_type_metadata)
    profiles = build_cell_type_profiles(reference, metadata, options)
    if keys.SUMMARY not in get_state(adata):
        call_malignant_cells(adata, seed=seed)
    with open_called_sample(adata) as results:
        add_cell_types(results.adata, seed, profiles)
        copy_results(results.adata, adata)
