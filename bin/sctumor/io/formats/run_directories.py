"""Finding the counts in the output directory of Cell Ranger, Space Ranger, STARsolo, Parse, kallisto or alevin-fry."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.blocks import read_block
from sctumor.io.formats.containers import is_zarr_store, read_zarr_store
from sctumor.io.formats.file_names import find_files, list_entries
from sctumor.io.formats.hd_bins import choose_bin_directory
from sctumor.io.formats.matrix_market import read_matrix_market
from sctumor.io.formats.raw_counts import ACCEPTED_FORMATS, SAMPLE_COLUMN, RawCounts, ReadRequest, format_names
from sctumor.io.formats.space_ranger import attach_slide
from sctumor.io.tables import read_table
from sctumor.schema.errors import InputError
from sctumor.schema.types import Matrix, Sparse

logger = logging.getLogger(__name__)

type PathReader = Callable[[Path, ReadRequest], RawCounts]

MULTI_SAMPLES = "per_sample_outs"
# 10x's names for a matrix, as an HDF5 file or a directory, best first. Any prefix may precede them.
TENX_MATRICES = (
    "filtered_feature_bc_matrix", "sample_feature_bc_matrix", "filtered_feature_cell_matrix",
    "filtered_gene_bc_matrices", "raw_feature_bc_matrix", "raw_feature_cell_matrix", "raw_gene_bc_matrices",
)  # fmt: skip
# The subdirectories that lead to the counts, best first: filtered before raw, and with introns before without.
SUBDIRECTORIES = (
    "outs", "binned_outputs", "segmented_outputs", "count", "multi",  # 10x
    "genefull_ex50pas", "genefull_exonoverintron", "genefull", "gene", "filtered", "raw",  # STARsolo
    "all-sample", "all-well", "dge_filtered", "dge_unfiltered",  # Parse
    "counts_filtered", "counts_unfiltered",  # kallisto|bustools
    "af_quant", "alevin",  # simpleaf and alevin-fry
)  # fmt: skip
COUNTS_ENDINGS = (".h5ad", ".h5mu", ".h5", ".loom", ".zarr", ".rds", ".rdata", ".rda", "solo.out")
AGGREGATION_FILES = ("aggregation.csv", "aggregation_csv.csv")


class StackedMatrix:
    """The rows of several matrices, which stay where they are."""

    def __init__(self, matrices: list[Matrix]) -> None:
        self.matrices, self.offsets = matrices, np.cumsum([0, *(matrix.shape[0] for matrix in matrices)])
        self.shape = (int(self.offsets[-1]), matrices[0].shape[1])

    def __getitem__(self, rows: slice) -> Sparse:
        bounds = np.clip(self.offsets, rows.start, rows.stop)
        blocks = [
            read_block(matrix, slice(bounds[index] - offset, bounds[index + 1] - offset))
            for index, (matrix, offset) in enumerate(zip(self.matrices, self.offsets, strict=False))
            if bounds[index] < bounds[index + 1]
        ]
        return sparse.vstack(blocks, "csr")


def _list_multi_samples(outs: Path) -> list[Path]:
    directory = outs / MULTI_SAMPLES
    return [path for path in list_entries(directory) if path.is_dir()] if directory.is_dir() else []


def check_multi_pool(path: Path, request: ReadRequest) -> None:
    """From version 10, `cellranger multi` writes the pool of all samples where `count` writes one sample."""
    target = path.resolve()
    if target.name.removesuffix(".h5") in TENX_MATRICES and not request.allows_several_samples:
        names = [sample.name for sample in _list_multi_samples(target.parent)]
        if len(names) > 1:
            raise InputError(
                f"{path.name} pools {len(names)} samples: {format_names(names)}. Give one directory of "
                f"{MULTI_SAMPLES} or, in the sample sheet, the run's directory with split_by '{SAMPLE_COLUMN}'."
            )


def _read_multi_samples(directories: list[Path], request: ReadRequest, read_path: PathReader) -> RawCounts:
    request.check_sample_count([path.name for path in directories], f"give one directory of {MULTI_SAMPLES}")
    samples = {path.name: read_path(path, request) for path in directories}
    first = samples[directories[0].name]
    if not all(raw.gene_names.equals(first.gene_names) for raw in samples.values()):
        raise InputError(f"The samples of {MULTI_SAMPLES} have different genes. Give each one's directory in a row.")
    annotations = pd.concat([raw.annotations.assign(**{SAMPLE_COLUMN: name}) for name, raw in samples.items()])
    matrix = StackedMatrix([raw.matrix for raw in samples.values()]) if len(samples) > 1 else first.matrix
    return replace(first, matrix=matrix, annotations=annotations)


def _add_library_columns(raw: RawCounts, path: Path) -> RawCounts:
    """After `aggr`, a barcode's suffix is its library's row in the aggregation table."""
    table = read_table(path, ["sample_id", "library_id"])
    table = table.drop(columns=["molecule_h5", "sample_outs", "cloupe_file", "spatial_folder"], errors="ignore")
    rows = pd.to_numeric(raw.annotations.index.str.extract(r"-(\d+)$", expand=False)) - 1
    if not rows.isin(range(len(table))).all() or rows.nunique() < len(table):  # a row of `multi` has several suffixes
        return raw
    return replace(raw, annotations=table.iloc[rows].set_axis(raw.annotations.index))


def _find_next_entry(directory: Path, request: ReadRequest) -> Path | None:
    """The entry that is the counts or leads to them, or None if they are this directory's Matrix Market files."""
    entries = list_entries(directory)
    subdirectories = {path.name.lower(): path for path in entries if path.is_dir()}
    for name in SUBDIRECTORIES[:2]:
        if name in subdirectories:
            return subdirectories[name]
    if (bin_directory := choose_bin_directory(directory, request.bin_microns)) is not None:
        return bin_directory
    for name in TENX_MATRICES:
        for endings in ((f"{name}.h5", f"{name}_h5.h5"), (name, f"{name}_mex"), (f"{name}.tar",)):
            if len(paths := find_files(directory, *endings)) == 1:
                return paths[0]
            if paths:
                names = format_names(path.name for path in paths)
                raise InputError(f"{directory.name} has the matrices of several samples: {names}. Give one of them.")
    if find_files(directory, ".mtx"):
        return None
    if known_names := [name for name in SUBDIRECTORIES if name in subdirectories]:
        return subdirectories[known_names[0]]
    if find_files(directory, "quants_mat"):
        raise InputError(f"{directory.name} has alevin's binary matrix. Quantify with --use-mtx or --dumpMtx.")
    candidates = find_files(directory, *COUNTS_ENDINGS)
    for paths in (candidates, candidates or list(subdirectories.values()), entries):
        if len(paths) == 1:
            return paths[0]
    description = format_names(path.name + "/" * path.is_dir() for path in entries)
    raise InputError(
        f"{directory.name} holds {description}, which is not one sample's counts. Give {ACCEPTED_FORMATS}."
    )


def read_directory(directory: Path, request: ReadRequest, read_path: PathReader) -> RawCounts:
    """`read_path` reads an entry, which may be a directory again."""
    if is_zarr_store(directory):
        return read_zarr_store(directory, request.layer)
    # `layer` may choose between a run's subdirectories, such as STARsolo's Gene and GeneFull.
    if selected := [path for path in list_entries(directory) if path.name == request.layer and path.is_dir()]:
        raw = read_path(selected[0], replace(request, layer=None))
    elif samples := _list_multi_samples(directory):
        raw = _read_multi_samples(samples, request, read_path)
    elif (entry := _find_next_entry(directory, request)) is None:
        raw = read_matrix_market(directory, request)
    else:
        raw = read_path(entry, request)
        if entry.is_file():
            raw = replace(raw, source=f"{request.get_relative_name(entry)}: {raw.source}")
    for path in find_files(directory, *AGGREGATION_FILES)[:1] if raw.annotations.columns.empty else []:
        raw = _add_library_columns(raw, path)
        if not request.allows_several_samples and len(columns := raw.annotations.columns):
            logger.warning(
                "The libraries of %s are one sample. To separate them, set split_by to %s.", path, columns[0]
            )
    is_located = raw.slide is not None and raw.slide.positions is not None
    return raw if is_located else attach_slide(raw, directory, request.bin_microns)
