"""Seurat and SingleCellExperiment objects and plain matrices, in .rds and .RData files. No R code is run."""

import warnings
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import RObject, RObjectType
from scipy import sparse

from sctumor.algorithms.blocks import BLOCK_CELLS
from sctumor.io.compression import open_decompressed
from sctumor.io.formats.matrix_choice import check_single_matrix, choose_matrix
from sctumor.io.formats.raw_counts import RawCounts, build_raw_counts, format_names
from sctumor.io.formats.table import orient_matrix
from sctumor.io.table_layout import is_annotation_name
from sctumor.schema.errors import InputError
from sctumor.schema.slide import Slide
from sctumor.schema.types import Sparse

MAX_BYTES = 30e9
ASSAYS = ("RNA", "Spatial", "originalexp")


def _read_pair_list(node: RObject | None) -> dict[str, RObject]:
    pairs = {}
    while node is not None and node.info.type == RObjectType.LIST:
        pairs[_convert_node(node.tag)], node = node.value[0].referenced_object or node.value[0], node.value[1]
    return pairs


def _read_slots(node: RObject) -> dict[str, RObject]:
    """Its attributes, less those that are NULL, which a slot holds as a symbol."""
    return {name: slot for name, slot in _read_pair_list(node.attributes).items() if slot.info.type != RObjectType.SYM}


def _convert_node(node: RObject | None) -> Any:
    """Only the parts that are needed are converted: the rest of an object may hold any class, or code."""
    with warnings.catch_warnings(action="ignore"):
        return None if node is None else rdata.conversion.convert(node, default_encoding="utf8")


def _read_classes(node: RObject) -> set[str]:
    return set(_read_strings(_read_slots(node).get("class")))


def _read_strings(node: RObject | None) -> pd.Index:
    value = _convert_node(node)
    return pd.Index([] if value is None else np.asarray(value).ravel().tolist(), dtype=object).astype(str)


def _read_list(node: RObject) -> dict[str, RObject]:
    names = _read_strings(_read_slots(node).get("names"))
    return {names[k] if len(names) else str(k + 1): item for k, item in enumerate(node.value)}


def _read_dimnames(node: RObject) -> list[pd.Index]:
    slots = _read_slots(node)
    names = slots.get("Dimnames") or slots.get("dimnames")
    return [_read_strings(part) for part in (names.value if names else (None, None))]


def _read_numbers(node: RObject) -> np.ndarray:
    return np.asanyarray(node.value if isinstance(node.value, np.ndarray) else _convert_node(node))


def _read_floats(node: RObject) -> np.ndarray:
    """An integer NA, which rdata masks, becomes NaN."""
    return np.ma.filled(_read_numbers(node).astype(np.float32), np.nan)


def _read_matrix(node: RObject) -> Sparse:
    slots, classes = _read_slots(node), _read_classes(node)
    if "dim" in slots:
        return sparse.csc_array(_read_floats(node).reshape(tuple(_read_numbers(slots["dim"])), order="F"))
    if not classes & {"dgCMatrix", "dgTMatrix", "dgRMatrix"}:
        raise InputError(
            f"The counts are of class {', '.join(classes)}, which may live outside this file. In R, convert them with "
            "as(counts, 'dgCMatrix') and save again."
        )
    part: dict[str, np.ndarray] = {
        name: _read_numbers(slots[name]) for name in ("i", "j", "p", "x", "Dim") if name in slots
    }
    values, shape = part["x"].astype(np.float32), tuple(part["Dim"])
    if "dgTMatrix" in classes:
        return sparse.csc_array((values, (part["i"], part["j"])), shape)
    kind, index = (sparse.csc_array, "i") if "dgCMatrix" in classes else (sparse.csr_array, "j")
    matrix = kind((values, part[index], part["p"]), shape)
    matrix.check_format()
    return matrix


def _read_columns(items: dict[str, RObject], index: pd.Index) -> pd.DataFrame:
    """The plain columns of a data frame."""
    plain = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR, RObjectType.ALTREP)
    values = {name: _convert_node(item) for name, item in items.items() if item.info.type in plain}
    columns = {name: pd.Series(v) for name, v in values.items() if np.ndim(v) == 1 and len(v) == len(index)}
    return pd.DataFrame(columns, range(len(index))).set_axis(index)


def _join_layers(assay: dict[str, RObject], kind: str) -> Sparse:
    """Seurat 5 may split a layer by sample, as counts.1 and so on, each part with cells and genes of its own."""
    (genes, names), (cells, _) = _read_dimnames(assay["features"]), _read_dimnames(assay["cells"])
    parts = []
    for name, layer in _read_list(assay["layers"]).items():
        if name.split(".")[0] == kind:
            rows, columns = (
                np.flatnonzero(
                    _read_numbers(assay[side]).reshape(len(names), -1)[_read_dimnames(assay[side])[1].get_loc(name)]
                )
                for side in ("cells", "features")
            )
            part = _read_matrix(layer).tocoo()
            parts.append((part.data, rows[part.col], columns[part.row]))
    values, row, column = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((values, (row.astype(np.int32), column.astype(np.int32))), (len(cells), len(genes)))


def _read_seurat(slots: dict[str, RObject], layer: str | None) -> RawCounts:
    """`layer` may begin with an assay, as in `SCT` or `SCT/counts`."""
    assays = _read_list(slots["assays"])
    name, _, remainder = (layer or "").partition("/")
    if name in assays:
        layer = remainder or None
    else:
        name = next((name for name in ASSAYS if name in assays), _read_strings(slots["active.assay"])[0])
    assay = _read_slots(assays[name])
    if "layers" in assay:
        genes, cells = _read_dimnames(assay["features"])[0], _read_dimnames(assay["cells"])[0]
        kinds = {f"layers/{part.split('.')[0]}": len(genes) for part in _read_list(assay["layers"])}
        source, matrix = choose_matrix(kinds, lambda kind: _join_layers(assay, kind[7:]), layer)
    else:
        kinds = {f"layers/{kind}": size for kind in ("counts", "data") if (size := len(_read_dimnames(assay[kind])[0]))}
        source, matrix = choose_matrix(kinds, lambda kind: _read_matrix(assay[kind[7:]]).T.tocsr(), layer)
        genes, cells = _read_dimnames(assay[source[7:]])
    table = slots["meta.data"]
    obs = _read_columns(_read_list(table), _read_strings(_read_slots(table)["row.names"])).reindex(cells)
    slide = Slide() if "images" in slots and slots["images"].value else None
    return build_raw_counts(matrix, obs, pd.DataFrame(index=genes), f"Seurat {name}/{source[7:]}", slide)


def _count_genes(slots: dict[str, RObject]) -> int:
    ranges = _read_slots(slots["rowRanges"]) if "rowRanges" in slots else slots
    return int(_read_numbers(_read_slots(ranges["elementMetadata"])["nrows"])[0])


def _read_experiment(slots: dict[str, RObject], layer: str | None) -> RawCounts:
    assays = _read_list(_read_slots(_read_slots(slots["assays"])["data"])["listData"])
    gene_counts = {f"layers/{name}": _count_genes(slots) for name in assays}
    source, matrix = choose_matrix(gene_counts, lambda name: _read_matrix(assays[name[7:]]).T.tocsr(), layer)
    genes, cells = _read_dimnames(assays[source[7:]])
    ranges = _read_slots(slots["rowRanges"]) if "rowRanges" in slots else slots
    named = _read_slots(ranges.get("partitioning") or ranges["ranges"]) if "rowRanges" in slots else slots
    cell_frame, gene_frame = _read_slots(slots["colData"]), _read_slots(ranges["elementMetadata"])

    def build_table(frame: dict[str, RObject], size: int, *names: pd.Index) -> pd.DataFrame:
        index = next((candidates for candidates in names if len(candidates)), pd.RangeIndex(1, size + 1).astype(str))
        return _read_columns(_read_list(frame["listData"]), index)

    obs = build_table(cell_frame, matrix.shape[0], _read_strings(cell_frame.get("rownames")), cells)
    var = build_table(gene_frame, matrix.shape[1], _read_strings(named.get("NAMES")), genes)
    return build_raw_counts(matrix, obs, var, f"SingleCellExperiment {source[7:]}")


def _is_text_column(node: RObject) -> bool:
    return "factor" in _read_classes(node) or _read_numbers(node).dtype.kind not in "iuf"


def _read_data_frame(node: RObject) -> RawCounts:
    """Its names are its row names or, as in a tibble or a data.table, a column of text."""
    items = _read_list(node)
    names, columns = _read_strings(_read_slots(node).get("names")), list(node.value)
    is_label = np.array(
        [_is_text_column(column) or is_annotation_name(name) for name, column in zip(names, columns, strict=True)], bool
    )
    if is_label.all():
        raise InputError(f"The data frame has no column of counts. Its columns are {format_names(names)}.")
    parts = (_read_floats(columns[k]) for k in np.flatnonzero(~is_label))
    blocks = [sparse.csr_array(np.array(batch)) for batch in batched(parts, BLOCK_CELLS, strict=False)]
    values = sparse.vstack(blocks, "csr").T
    row_names = _read_strings(_read_slots(node)["row.names"])
    if len(row_names) != values.shape[0]:  # R stores automatic row names as c(NA, -n)
        row_names = pd.RangeIndex(1, values.shape[0] + 1).astype(str)
    labels = _read_columns({name: items[name] for name in names[is_label]}, row_names).astype(object).fillna("")
    return orient_matrix(values, labels.astype(str).reset_index(names=[""]), names[~is_label], "R data frame")


def _read_plain_matrix(node: RObject) -> RawCounts:
    if "data.frame" in _read_classes(node):
        return _read_data_frame(node)
    rows, names = _read_dimnames(node)
    return orient_matrix(_read_matrix(node), rows.to_frame(index=False), names, "R matrix")


def read_r_file(path: Path, layer: str | None) -> RawCounts:
    with open_decompressed(path, MAX_BYTES) as content, warnings.catch_warnings(action="ignore"):
        try:
            root = rdata.parser.parse_data(content.read()).object
        except (NotImplementedError, AssertionError, IndexError) as error:
            raise InputError(f"{path.name} is cut short, or holds an R object that cannot be read: {error}") from error
    objects = _read_pair_list(root) or {path.stem: root}
    slots = {name: _read_slots(node) for name, node in objects.items()}
    containers = [name for name in objects if "assays" in slots[name]]
    tables = [name for name in objects if {"Dimnames", "dimnames", "row.names"} & set(slots[name])]
    if len(candidates := containers or tables) != 1:
        content_description = (
            f"{len(candidates)} objects that could be the counts: {', '.join(candidates)}"
            if candidates
            else "no counts"
        )
        raise InputError(
            f"{path.name} holds {content_description}. Save one Seurat object, SingleCellExperiment or named "
            "matrix with saveRDS()."
        )
    if not containers:
        check_single_matrix(layer, "matrix or data frame")
        return _read_plain_matrix(objects[candidates[0]])
    return (_read_seurat if "meta.data" in slots[candidates[0]] else _read_experiment)(slots[candidates[0]], layer)
