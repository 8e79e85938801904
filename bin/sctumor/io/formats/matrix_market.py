"""A directory with a Matrix Market file and the names of its rows and columns.

| Writer            | Matrix                         | Genes                                | Cells                |
|-------------------|--------------------------------|--------------------------------------|----------------------|
| 10x, STARsolo     | matrix.mtx                     | features.tsv or genes.tsv            | barcodes.tsv         |
| 3CA               | Exp_data_UMIcounts.mtx         | Genes.txt                            | Cells.csv            |
| Parse             | count_matrix.mtx or DGE.mtx    | all_genes.csv                        | cell_metadata.csv    |
| kallisto bustools | cells_x_genes[.<part>].mtx     | *.genes.txt and *.genes.names.txt    | *.barcodes.txt       |
| alevin-fry        | quants_mat.mtx                 | quants_mat_cols.txt                  | quants_mat_rows.txt  |
"""

import io
import operator
import re
from collections.abc import Callable
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.io.compression import open_decompressed
from sctumor.io.formats.file_names import find_files, strip_compression_suffix
from sctumor.io.formats.matrix_choice import check_single_matrix
from sctumor.io.formats.raw_counts import RawCounts, ReadRequest, build_raw_counts, check_size, format_names
from sctumor.io.formats.tenx import has_segmented_cells
from sctumor.io.tables import read_table, read_text
from sctumor.schema.errors import InputError
from sctumor.schema.slide import Slide
from sctumor.schema.types import Sparse

MAX_BYTES = 50e9
GENE_FILES = ("features.tsv", "genes.tsv", "genes.txt", "all_genes.csv", "quants_mat_cols.txt")
CELL_FILES = ("barcodes.tsv", "barcodes.txt", "cells.csv", "cell_metadata.csv", "quants_mat_rows.txt")
CELL_NAME_COLUMNS = {"cells.csv": "cell_name", "cell_metadata.csv": "bc_wells"}
# Of several matrices, the first pattern that matches one has the counts: kallisto's sum, STARsolo's, 3CA's.
WHOLE_MATRIX_PATTERNS = (r"\.total\.mtx$", r"^matrix\.mtx$", r"count")
# Parts that share their names and add up to the counts: kallisto's and STARsolo's.
MATRIX_PARTS = (("mature", "nascent", "ambiguous"), ("spliced", "unspliced", "ambiguous"))


def _choose_matrix_files(directory: Path, layer: str | None) -> list[Path]:
    """The files whose sum is the counts."""
    paths = find_files(directory, ".mtx")

    def select_paths(pattern: str) -> list[Path]:
        return [path for path in paths if re.search(pattern, strip_compression_suffix(path))]

    def select_part(part: str) -> list[Path]:
        return select_paths(rf"(^|[._-]){re.escape(part.lower())}\.mtx$")

    if layer is not None and len(matches := select_part(layer)) == 1:
        return matches
    if len(paths) == 1:
        check_single_matrix(layer, "Matrix Market directory")
        return paths
    if layer in (None, "X", "counts"):
        for pattern in WHOLE_MATRIX_PATTERNS:
            if len(matches := select_paths(pattern)) == 1 and len(find_files(directory, *CELL_FILES[:2])) <= 1:
                return matches
        for parts in MATRIX_PARTS:
            if all(len(select_part(part)) == 1 for part in parts):
                return [select_part(part)[0] for part in parts]
    raise InputError(
        f"{directory.name} has {len(paths)} matrices: {format_names(path.name for path in paths)}. Put each sample's "
        "files in a directory of their own or, if they are one sample's, set layer to a matrix's name without .mtx."
    )


def _find_name_file(matrix_file: Path, endings: tuple[str, ...], axis_name: str) -> Path:
    prefix = strip_compression_suffix(matrix_file).removesuffix("mtx").removesuffix("matrix.")
    for ending in endings:
        paths = find_files(matrix_file.parent, ending)
        if len(paths) > 1:
            paths = [path for path in paths if strip_compression_suffix(path) == prefix + ending] or paths
        if len(paths) == 1:
            return paths[0]
    raise InputError(
        f"{matrix_file.name} needs one file with its {axis_name} beside it, whose name ends in {', '.join(endings)}. "
        f"The directory has {format_names(path.name for path in sorted(matrix_file.parent.iterdir()))}."
    )


def _read_names(path: Path) -> pd.DataFrame:
    if not (text := read_text(path)).strip():
        raise InputError(f"{path.name} is empty.")
    return pd.read_csv(io.StringIO(text), sep="\t", header=None, dtype=str, keep_default_na=False)


def _read_cells(path: Path) -> pd.DataFrame:
    for ending, column in CELL_NAME_COLUMNS.items():
        if strip_compression_suffix(path).endswith(ending):
            return read_table(path, [column]).rename(columns=str.lower).set_index(column).rename_axis(None)
    return pd.DataFrame(index=_read_names(path)[0].to_numpy())


def _read_genes(path: Path) -> pd.DataFrame:
    """gene_ids, and feature_types if the file has them, by symbol. A gene without a symbol has its identifier."""
    if strip_compression_suffix(path).endswith(".csv"):
        table = read_table(path, ["gene_id"]).reindex(columns=["gene_id", "gene_name"]).set_axis([0, 1], axis=1)
    else:
        table = _read_names(path)
    if 1 not in table and (name_files := find_files(path.parent, "genes.names.txt")):
        table[1] = pd.Series(read_text(name_files[0]).splitlines())
    symbols = table.get(1, table[0]).replace("", None).fillna(table[0])
    return table.rename(columns={0: "gene_ids", 2: "feature_types"}).set_axis(pd.Index(symbols.to_numpy()))


def read_matrix_file(
    path: Path, check_limits: Callable[[tuple[int, int], int], None] = check_size
) -> tuple[Sparse, bool]:
    """The matrix as it is stored, and whether Space Ranger wrote it. `check_limits` gets the longer axis first."""
    from scipy.io import mminfo, mmread

    try:
        with open_decompressed(path, MAX_BYTES) as content:
            start = content.read(1 << 16)
        row_count, column_count, value_count = mminfo(io.BytesIO(start))[:3]
        check_limits((max(row_count, column_count), min(row_count, column_count)), value_count)
        with open_decompressed(path, MAX_BYTES) as content:
            matrix = mmread(content, spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path.name} is cut short, or is not in Matrix Market format: {error}") from error
    return matrix, re.search(rb'"software_version": *"space ?ranger', start, re.IGNORECASE) is not None


def _sum_splicing_states(matrix: Sparse, var: pd.DataFrame) -> tuple[Sparse, pd.DataFrame]:
    """In USA mode, alevin-fry has three blocks of columns: <id>, <id>-U and <id>-A. Other matrices are unchanged."""
    ids = var["gene_ids"].to_numpy(object)
    spliced = ids[: len(ids) // 3]
    if matrix.shape[1] != len(ids) or not np.array_equal(
        ids, np.concatenate([spliced, spliced + "-U", spliced + "-A"])
    ):
        return matrix, var
    genes = build_indicator_matrix(np.tile(np.arange(len(spliced)), 3), len(spliced))
    return sparse.csr_array(matrix @ genes.T), var.iloc[: len(spliced)]


def _name_alevin_genes(var: pd.DataFrame, quantification_directory: Path) -> pd.DataFrame:
    """simpleaf writes the symbols beside alevin-fry's directory."""
    for path in find_files(quantification_directory, "gene_id_to_name.tsv"):
        symbols = dict(_read_names(path).iloc[:, :2].to_numpy())
        return var.set_axis(pd.Index([symbols.get(name) or name for name in var.index]))
    return var


def read_matrix_market(directory: Path, request: ReadRequest) -> RawCounts:
    paths = _choose_matrix_files(directory, request.layer)
    var = _read_genes(_find_name_file(paths[0], GENE_FILES, "genes"))
    cell_file = _find_name_file(paths[0], CELL_FILES, "cells")
    cells = _read_cells(cell_file)
    if strip_compression_suffix(cell_file).endswith("cell_metadata.csv") and "sample" in cells:
        request.check_sample_count(cells["sample"].unique(), "give one sample's DGE_filtered directory")
    matrices, slide_flags = zip(*map(read_matrix_file, paths), strict=True)
    matrix = reduce(operator.add, matrices)
    is_genes_by_cells = matrix.shape == (len(var), len(cells)) or (
        matrix.shape != (len(cells), len(var)) and (matrix.shape[0] == len(var) or matrix.shape[1] == len(cells))
    )
    # A square matrix fits both ways. 10x, STARsolo and 3CA put genes in rows, and the others put cells there.
    if len(var) == len(cells) and not strip_compression_suffix(cell_file).endswith(("barcodes.tsv", "cells.csv")):
        is_genes_by_cells = False
    matrix, var = _sum_splicing_states(sparse.csr_array(matrix.T if is_genes_by_cells else matrix), var)
    if directory.name == "alevin" and directory != request.root:
        var = _name_alevin_genes(var, directory.parent)
    source = " + ".join(request.get_relative_name(path) for path in paths)
    slide = Slide(is_segmented=has_segmented_cells(cells.index)) if any(slide_flags) else None
    return build_raw_counts(matrix, cells, var, source, slide)
