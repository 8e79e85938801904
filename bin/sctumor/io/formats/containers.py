"""HDF5 files and Zarr stores, by the groups that they hold."""

from dataclasses import replace
from pathlib import Path

import h5py

from sctumor.algorithms.qc.genes import compute_gene_name_fraction
from sctumor.io.formats.h5ad import Group, is_anndata_group, read_anndata_group, read_data_frame
from sctumor.io.formats.loom import read_loom
from sctumor.io.formats.raw_counts import ACCEPTED_FORMATS, RawCounts, format_names
from sctumor.io.formats.tenx import list_matrix_groups, read_10x_h5
from sctumor.schema.errors import InputError

ZARR_MARKERS = ("zarr.json", ".zgroup")
# The groups in which MuData and SpatialData keep their AnnData objects.
COLLECTIONS = ("mod", "tables")
RNA_MODALITIES = ("rna", "gex", "gene expression", "gene_expression")
MIN_GENE_NAME_FRACTION = 0.3
MIN_MODALITY_GENES = 1000  # antibody panels, whose names are often genes' too, have a few hundred


def _choose_modality(collection: Group) -> str:
    names = sorted(collection)
    candidates = [name for name in names if name.casefold() in RNA_MODALITIES] or names
    if len(candidates) > 1:
        features = {name: read_data_frame(collection[name]["var"]).index for name in candidates}
        candidates = [
            name
            for name, index in features.items()
            if len(index) >= MIN_MODALITY_GENES and compute_gene_name_fraction(index) >= MIN_GENE_NAME_FRACTION
        ]
    if len(candidates) != 1:
        raise InputError(f"The input holds {format_names(names)}. Set layer to the one with the RNA counts.")
    return str(candidates[0])


def _read_collection(root: Group, collection: Group, layer: str | None) -> RawCounts:
    """`layer` may begin with a modality, as in `rna` or `rna/counts`."""
    modality, _, remainder = (layer or "").partition("/")
    if modality in list(collection):
        layer = remainder or None
    else:
        modality = _choose_modality(collection)
    raw = read_anndata_group(collection[modality], layer)
    annotations = raw.annotations
    if "obs" in root and (shared := read_data_frame(root["obs"])).index.is_unique:  # MuData's, of all modalities
        shared = shared.drop(columns=annotations.columns, errors="ignore").reindex(annotations.index)
        annotations = annotations.assign(**{name: values.array for name, values in shared.items()})
    return replace(raw, annotations=annotations, source=f"{modality}/{raw.source}")


def read_container(root: Group, name: str, layer: str | None) -> RawCounts:
    for key in COLLECTIONS:
        if key in root:
            return _read_collection(root, root[key], layer)
    if is_anndata_group(root):
        return read_anndata_group(root, layer)
    if isinstance(root, h5py.File) and "row_attrs" in root:
        return read_loom(root, layer)
    if isinstance(root, h5py.File) and list_matrix_groups(root):
        return read_10x_h5(root, layer)
    if "assays" in root:
        raise InputError(f"{name} is an h5Seurat file. Save the object with saveRDS(), or convert it to h5ad.")
    kind = "an HDF5 file" if isinstance(root, h5py.File) else "a Zarr store"
    raise InputError(f"{name} is {kind} that holds {format_names(root)}, and no known matrix. Give {ACCEPTED_FORMATS}.")


def is_zarr_store(directory: Path) -> bool:
    return any((directory / name).is_file() for name in ZARR_MARKERS)


def read_zarr_store(directory: Path, layer: str | None) -> RawCounts:
    import zarr

    return read_container(zarr.open_group(directory, mode="r"), directory.name, layer)
