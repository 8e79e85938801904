"""AnnData: in memory, or as a group of an HDF5 file or a Zarr store."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sctumor.io.formats.matrix_choice import choose_matrix
from sctumor.io.formats.raw_counts import RawCounts, build_raw_counts, check_size
from sctumor.io.formats.space_ranger import compute_visium_scale
from sctumor.io.h5ad import create_anndata
from sctumor.schema import keys
from sctumor.schema.disk_matrix import DiskMatrix, wrap_matrix
from sctumor.schema.errors import InputError
from sctumor.schema.slide import Slide
from sctumor.schema.types import Matrix

type Group = Any  # h5py.Group or zarr.Group

COORDINATE_KEYS = ("spatial", "X_spatial")


def _extract_slide(obs: pd.DataFrame, coordinates: Any, libraries: Any) -> Slide | None:
    """As scanpy and squidpy keep a slide: full-resolution pixels, with the scale factors and images in uns."""
    if coordinates is None:
        return None
    if np.ndim(coordinates) != 2 or np.shape(coordinates)[1] < 2:
        return Slide()
    positions = np.asarray(coordinates, float)[:, :2]
    in_tissue = obs["in_tissue"].astype(str).isin(["1", "1.0", "True"]).to_numpy() if "in_tissue" in obs else None
    candidates = [v for v in libraries.values() if isinstance(v, Mapping)] if isinstance(libraries, Mapping) else []
    if len(candidates) != 1 or "scalefactors" not in candidates[0]:
        return Slide(positions, in_tissue=in_tissue)
    factors, images = candidates[0]["scalefactors"], candidates[0].get("images", {})
    scale = compute_visium_scale(factors, positions)
    for size in ("lowres", "hires"):
        if size in images and f"tissue_{size}_scalef" in factors:
            image = np.atleast_3d(images[size])
            rgb = np.broadcast_to(image[..., :3], (*image.shape[:2], 3)) * (255 if image.max() <= 1 else 1)
            return Slide(positions, scale, in_tissue, rgb.astype(np.uint8), float(factors[f"tissue_{size}_scalef"]))
    return Slide(positions, scale, in_tissue)


def _list_matrices(adata: AnnData) -> dict[str, Any]:
    matrices = {f"layers/{name}": layer for name, layer in adata.layers.items() if name is not None}
    matrices |= {"X": adata.X} if adata.X is not None else {}
    return matrices | ({"raw/X": adata.raw.X} if adata.raw is not None else {})


def _add_input_entries(slide: Slide | None, get_entry: Callable[[str], Any]) -> Slide | None:
    """What `build_anndata` keeps of a slide in uns."""
    if slide is None:
        return Slide() if get_entry(keys.INPUT_ASSAY) == "spatial" else None
    return replace(slide, source_bins=get_entry(keys.INPUT_BINS), is_segmented=get_entry(keys.INPUT_ASSAY) == "cells")


def convert_anndata(adata: AnnData, layer: str | None = None) -> RawCounts:
    matrices = _list_matrices(adata)
    gene_counts = {name: matrix.shape[1] for name, matrix in matrices.items()}
    source, matrix = choose_matrix(gene_counts, lambda name: wrap_matrix(matrices[name]), layer)
    coordinates = next((adata.obsm[key] for key in COORDINATE_KEYS if key in adata.obsm), None)
    slide = _add_input_entries(_extract_slide(adata.obs, coordinates, adata.uns.get("spatial")), adata.uns.get)
    return build_raw_counts(matrix, adata.obs, adata.raw.var if source == "raw/X" else adata.var, source, slide)


def is_anndata_group(group: Group) -> bool:
    return "obs" in group and "var" in group


def has_data_frame_encoding(element: Any) -> bool:
    return bool(element.attrs.get("encoding-type") == "dataframe")


def read_data_frame(element: Any) -> pd.DataFrame:
    """obs or var. SeuratDisk leaves out the attributes by which anndata recognizes a data frame."""
    with warnings.catch_warnings(action="ignore"):  # anndata warns of older encodings
        content = anndata.io.read_elem(element)
    if isinstance(content, pd.DataFrame):
        return content
    index, categories = content.pop(element.attrs.get("_index", "_index")), content.pop("__categories", {})
    content |= {name: pd.Categorical.from_codes(content[name], labels) for name, labels in categories.items()}
    return pd.DataFrame({name: values for name, values in content.items() if np.ndim(values) == 1}, pd.Index(index))


def _get_shape(element: Any) -> tuple[int, ...]:
    return tuple(map(int, element.shape if hasattr(element, "shape") else element.attrs["shape"]))


def _load_matrix(element: Any) -> Matrix:
    shape = _get_shape(element)
    if hasattr(element, "shape"):
        check_size(shape, element.size)
        dense: Matrix = element
        return dense
    values = element["data"]
    check_size(shape, values.size)
    # Zarr reads a missing chunk as zeros, and no chunk of a sparse matrix's values is all zeros.
    if values.size and not isinstance(values, h5py.Dataset) and values.nchunks_initialized < values.nchunks:
        raise InputError(f"The Zarr store is incomplete: {values.path} lacks some of its chunks. Copy it again.")
    if element.attrs.get("encoding-type") == "csc_matrix":
        transposed: Matrix = DiskMatrix(element, shape[::-1])[0 : shape[1]].T.tocsr()
        return transposed
    return DiskMatrix(element, shape)


def read_anndata_group(group: Group, layer: str | None) -> RawCounts:
    def read_element(*names: str) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return next((anndata.io.read_elem(group[name]) for name in names if name in group), None)

    names = ["X", "raw/X", *(f"layers/{name}" for name in group.get("layers", []))]
    gene_counts = {
        name: _get_shape(group[name])[1]
        for name in names
        if name in group and group[name].attrs.get("encoding-type") != "null"
    }
    source, matrix = choose_matrix(gene_counts, lambda name: _load_matrix(group[name]), layer)
    obs, var = read_data_frame(group["obs"]), read_data_frame(group["raw/var" if source == "raw/X" else "var"])
    slide = _extract_slide(obs, read_element(*(f"obsm/{key}" for key in COORDINATE_KEYS)), read_element("uns/spatial"))
    return build_raw_counts(matrix, obs, var, source, _add_input_entries(slide, lambda key: read_element(f"uns/{key}")))


def build_anndata(raw: RawCounts) -> AnnData:
    """The inverse of `convert_anndata`, in memory."""
    adata = create_anndata(
        sparse.csr_matrix(raw.matrix[0 : raw.matrix.shape[0]]), raw.annotations, raw.build_gene_table()
    )
    if (slide := raw.slide) is None:
        return adata
    adata.uns[keys.INPUT_ASSAY] = "cells" if slide.is_segmented else "spatial"
    if slide.positions is not None:
        adata.obsm[keys.SPATIAL] = slide.positions
    if slide.source_bins is not None:
        adata.uns[keys.INPUT_BINS] = slide.source_bins
    if slide.in_tissue is not None:
        adata.obs["in_tissue"] = slide.in_tissue.astype(int)
    if slide.microns_per_unit is not None:
        factors, images = {"microns_per_pixel": slide.microns_per_unit}, {}
        if slide.image is not None and slide.pixels_per_unit is not None:
            factors["tissue_hires_scalef"], images["hires"] = slide.pixels_per_unit, slide.image
        adata.uns[keys.SPATIAL] = {"slide": {"scalefactors": factors, "images": images}}
    return adata
