"""A merged object as one h5ad for each of its samples, in one pass over the counts."""

import resource
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.blocks import BLOCK_CELLS, map_blocks
from sctumor.io.annotations import read_cell_groups
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.io.h5ad import CountsWriter, finish_h5ad, make_storable
from sctumor.schema.constants import UNASSIGNED
from sctumor.schema.errors import InputError
from sctumor.schema.types import Ints, Sparse

MAX_PARTS = 2000
BLOCKS_PER_CHUNK = 40  # so that each part gets a few large writes, however its cells are scattered


def _assign_parts(raw: RawCounts, metadata: Path | None, column: str) -> tuple[Ints, list[str]]:
    part, names = pd.factorize(read_cell_groups(raw.annotations, metadata, column).replace("", UNASSIGNED), sort=True)
    if len(names) > MAX_PARTS:
        raise InputError(f"'{column}' has {len(names):,} different values; the limit for split_by is {MAX_PARTS:,}.")
    return part, list(names)


def _iterate_chunks(raw: RawCounts) -> Iterator[Sparse]:
    blocks = iter(map_blocks(lambda block, _: block, raw.matrix, "Splitting"))
    while chunk := list(islice(blocks, BLOCKS_PER_CHUNK)):
        yield sparse.vstack(chunk, "csr")


def split_counts(raw: RawCounts, metadata: Path | None, column: str, directory: Path) -> list[str]:
    """Write <number>.h5ad for each value of the column, and return the values in that order."""
    part, names = _assign_parts(raw, metadata, column)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard_limit, 2 * MAX_PARTS), hard_limit))
    var = raw.build_gene_table()
    with ExitStack() as stack:
        files = [stack.enter_context(h5py.File(directory / f"{k}.h5ad", "w", rdcc_nbytes=0)) for k in range(len(names))]
        writers = [CountsWriter(file, len(var), np.float32) for file in files]
        for index, chunk in enumerate(_iterate_chunks(raw)):
            chunk_parts = part[index * BLOCKS_PER_CHUNK * BLOCK_CELLS :][: chunk.shape[0]]
            for k in np.unique(chunk_parts):
                writers[k].append(chunk[np.flatnonzero(chunk_parts == k)])
        for k, (file, writer) in enumerate(zip(files, writers, strict=True)):
            writer.close()
            slots = {"obs": make_storable(raw.annotations[part == k]), "var": make_storable(var)}
            if raw.slide is not None and raw.slide.positions is not None:
                slots["obsm"] = {"spatial": raw.slide.positions[part == k] * (raw.slide.microns_per_unit or 1)}
            finish_h5ad(file, slots)
    return names
