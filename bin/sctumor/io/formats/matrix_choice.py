"""Choosing one of an object's matrices, by its number of genes and by what its values are."""

import logging
import re
from collections.abc import Callable, Collection, Mapping

import numpy as np

from sctumor.algorithms.qc.units import detect_units, read_leading_rows
from sctumor.schema.errors import InputError
from sctumor.schema.types import Matrix

logger = logging.getLogger(__name__)

# Integers, but only a part of each cell's molecules: velocyto's, alevin-fry's and kallisto's.
PARTIAL_LAYERS = ("spliced", "unspliced", "ambiguous", "mature", "nascent")
# Any other layer may be imputed, corrected or binned.
EXPRESSION_NAME = re.compile(r"(?i)^(X|raw/X|layers/data)$|count|umi|raw|[ct]pm|[fr]pkm")
KINDS = ("counts", "linear", "log", "binned", "scaled", "binary")  # best first
USABLE_KINDS = KINDS[:3]
# A matrix is a subset, such as the variable genes, if it is below both. Dropping undetected genes leaves more.
MIN_GENE_FRACTION, MIN_COMPLETE_GENES = 0.8, 10_000
MIN_PROBE_VALUES = 1000
# The largest count is hundreds of times the median. For quantile bins and ranks the ratio is about 2.
MIN_MAXIMUM_TO_MEDIAN = 10


def _classify_values(name: str, matrix: Matrix) -> str:
    if matrix.shape[0] == 0:
        return "counts"  # `check_size` reports it
    block = read_leading_rows(matrix)
    kind, values = detect_units(block).name, block.data[block.data > 0]
    if kind != "counts" or len(values) < MIN_PROBE_VALUES:
        return kind
    if values.max() == 1:
        return "binary"
    is_binned = not EXPRESSION_NAME.search(name) and values.max() < MIN_MAXIMUM_TO_MEDIAN * np.median(values)
    return "binned" if is_binned else kind


def _get_short_name(name: str) -> str:
    return "raw" if name == "raw/X" else name.removeprefix("layers/")


def find_layer(layer: str, names: Collection[str]) -> str:
    """The one of `names` that `layer` gives in full, without `layers/`, or in another letter case."""
    matches = [name for name in names if layer == name] or [name for name in names if layer == _get_short_name(name)]
    matches = matches or [name for name in names if layer.casefold() == _get_short_name(name).casefold()]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"layer is '{layer}', which could be {' or '.join(matches)}. Give one of those.")
    raise InputError(f"layer is '{layer}', but the input has only: {', '.join(map(_get_short_name, names))}.")


def check_single_matrix(layer: str | None, format_name: str) -> None:
    if layer is not None and layer.casefold() not in ("x", "counts"):
        raise InputError(f"layer is '{layer}', but a {format_name} has only one matrix. Leave layer empty.")


def choose_matrix(
    gene_counts: Mapping[str, int], load_matrix: Callable[[str], Matrix], layer: str | None
) -> tuple[str, Matrix]:
    """The matrix that `layer` names or, of those with all genes, the nearest to raw counts.

    The keys of `gene_counts` are `X`, `raw/X` and `layers/<name>`. Matrices are loaded only until one is ideal.
    """
    if not gene_counts:
        raise InputError("The input holds no expression matrix.")
    if layer is not None:
        name = find_layer(layer, gene_counts)
        return name, load_matrix(name)
    names = sorted(
        (name for name in gene_counts if _get_short_name(name) not in PARTIAL_LAYERS),
        key=lambda name: (
            name != "layers/counts",
            name != "X",
            not EXPRESSION_NAME.search(name),
            name != "raw/X",
            name,
        ),
    )
    if not names:
        raise InputError(f"The input has only partial counts: {', '.join(gene_counts)}. Set layer to one of them.")
    min_gene_count = min(MIN_GENE_FRACTION * max(gene_counts.values()), MIN_COMPLETE_GENES)
    kinds: dict[str, str] = {}

    def compute_rank(name: str) -> tuple[int, ...]:
        kind = kinds[name]
        if kind not in USABLE_KINDS:
            return True, KINDS.index(kind)
        is_derived = kind != "counts" and not EXPRESSION_NAME.search(name)
        return False, gene_counts[name] < min_gene_count, is_derived, KINDS.index(kind)

    for name in names:
        matrix = load_matrix(name)
        kinds[name] = _classify_values(name, matrix)
        if min(kinds, key=compute_rank) == name:
            best_name, best_matrix = name, matrix
        if not any(compute_rank(name)):
            break
    found = "; ".join(f"{name}: {kind}, {gene_counts[name]:,} genes" for name, kind in kinds.items())
    if kinds[best_name] in ("binned", "binary"):
        raise InputError(
            f"No matrix holds counts or normalized expression ({found}). Give raw counts, or set layer to use one."
        )
    if len(gene_counts) > 1:
        logger.info("Reading %s (%s). Set layer to read another matrix.", best_name, found)
    return best_name, best_matrix
