"""10x Genomics' HDF5 files."""

import re

import h5py
import pandas as pd

from sctumor.algorithms.qc.xenograft import HUMAN_GENOME
from sctumor.io.formats.matrix_choice import check_single_matrix
from sctumor.io.formats.raw_counts import RawCounts, build_raw_counts, check_size, format_names
from sctumor.schema.disk_matrix import DiskMatrix
from sctumor.schema.errors import InputError
from sctumor.schema.slide import Slide

# Counts that say this of their origin are spots, even when given without their coordinates.
SLIDE_ORIGIN = re.compile(r"spaceranger|space ranger|visium|spatial", re.IGNORECASE)


def has_segmented_cells(barcodes: pd.Index) -> bool:
    return len(barcodes) > 0 and str(barcodes[0]).startswith("cellid_")


def list_matrix_groups(file: h5py.File) -> list[str]:
    return [
        name for name, group in file.items() if isinstance(group, h5py.Group) and {"barcodes", "indptr"} <= {*group}
    ]


def _choose_group(file: h5py.File, layer: str | None) -> h5py.Group:
    """Cell Ranger 2 has a group for each genome of a xenograft."""
    names = list_matrix_groups(file)
    if layer in names:
        return file[layer]
    if len(names) == 1:
        check_single_matrix(layer, "10x HDF5 file")
        return file[names[0]]
    if layer is not None or len(human_names := [name for name in names if HUMAN_GENOME.match(f"{name}_")]) != 1:
        raise InputError(f"The 10x HDF5 file has the genomes {format_names(names)}. Set layer to one of them.")
    return file[human_names[0]]


def read_10x_h5(file: h5py.File, layer: str | None) -> RawCounts:
    group = _choose_group(file, layer)
    gene_count, cell_count = group["shape"][:]
    check_size((cell_count, gene_count), len(group["data"]))

    def read_strings(name: str) -> pd.Index:
        return pd.Index(group[name].asstr()[:])

    if "features" in group:
        columns = {"gene_ids": read_strings("features/id"), "feature_types": read_strings("features/feature_type")}
        if "features/genome" in group:
            columns["genome"] = read_strings("features/genome")
        var = pd.DataFrame(columns, index=read_strings("features/name"))
    else:  # Cell Ranger 2
        var = pd.DataFrame(
            {"gene_ids": read_strings("genes"), "genome": group.name[1:]}, index=read_strings("gene_names")
        )
    origin = f"{file.attrs.get('software_version')} {file.attrs.get('chemistry_description')}"
    barcodes = read_strings("barcodes")
    slide = Slide(is_segmented=has_segmented_cells(barcodes)) if SLIDE_ORIGIN.search(origin) else None
    return build_raw_counts(
        DiskMatrix(group, (cell_count, gene_count)),
        pd.DataFrame(index=barcodes),
        var,
        "10x HDF5",
        slide,
    )
