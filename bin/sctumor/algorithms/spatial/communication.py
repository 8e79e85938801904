"""Sums of the edges' signals by spot and by cell type, with COMMOT's permutation test of the spots' types."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.algorithms.spatial.distance_kernel import DistanceKernel
from sctumor.algorithms.statistics import compute_fdr
from sctumor.runtime.threads import map_in_threads, track_progress
from sctumor.schema.types import Floats, Ints

type Flows = Callable[..., Floats]  # (edges, pairs=all) to edges x pairs, as Transport.compute_flows
CHUNK_VALUES = 3_000_000
BATCH_VALUES = 20_000_000  # permutations x type pairs x pairs in one thread's memory
MIN_TYPE_SPOTS = 3


def _split_edges(kernel: DistanceKernel, pair_count: int) -> list[slice]:
    step = max(CHUNK_VALUES // pair_count, 1)
    return [slice(start, start + step) for start in range(0, len(kernel.sender), step)]


def _sum_by_code(code: Ints, group_count: int, values: Floats) -> Floats:
    indptr = np.arange(len(code) + 1, dtype=np.int32)
    return sparse.csc_array((np.ones(len(code), np.float32), code, indptr), (group_count, len(code))) @ values


@dataclass(frozen=True)
class SpotSums:
    sent: Floats  # spots x pairs
    received: Floats
    from_type: Floats  # selected receivers x sender types x pairs


def sum_flows_by_spot(kernel: DistanceKernel, flows: Flows, pair_count: int, types: Ints, receivers: Ints) -> SpotSums:
    type_count = types.max() + 1
    receiver_index = np.full(kernel.spot_count, len(receivers))  # an extra row accumulates all other spots
    receiver_index[receivers] = np.arange(len(receivers))
    sizes = (kernel.spot_count, kernel.spot_count, (len(receivers) + 1) * type_count)
    sums = [np.zeros((size, pair_count), np.float32) for size in sizes]

    def sum_chunk(edges: slice) -> list[tuple[Ints, Floats]]:
        sender, receiver, values = kernel.sender[edges], kernel.receiver[edges], flows(edges)
        groupings = sender, receiver, receiver_index[receiver] * type_count + types[sender]
        codes = [np.unique(groups, return_inverse=True) for groups in groupings]
        return [(rows, _sum_by_code(inverse, len(rows), values)) for rows, inverse in codes]

    for parts in map_in_threads(sum_chunk, _split_edges(kernel, pair_count)):
        for total, (rows, part) in zip(sums, parts, strict=True):
            total[rows] += part
    return SpotSums(sums[0], sums[1], sums[2].reshape(-1, type_count, pair_count)[:-1])


def build_communication_tables(
    kernel: DistanceKernel, flows: Flows, pairs: pd.DataFrame, types: pd.Categorical, permutations: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each sender type, receiver type and pair; and the same for each pathway."""
    codes, names = types.codes.astype(np.int32), types.categories
    type_count, (pathway_of, pathways) = len(names), pd.factorize(pairs["pathway"])
    to_pathways = build_indicator_matrix(pathway_of, len(pathways)).T

    def sum_permuted_flows(indices: Ints) -> Floats:
        """Permutations x type pairs x (pairs, then pathways). Index 0 is the identity."""
        labelings = [np.random.default_rng([seed, index]).permutation(codes) if index else codes for index in indices]
        sums = np.zeros((len(indices), type_count * type_count, len(pairs)), np.float32)
        for edges in _split_edges(kernel, len(pairs)):
            sender, receiver, values = kernel.sender[edges], kernel.receiver[edges], flows(edges)
            for total, labels in zip(sums, labelings, strict=True):
                total += _sum_by_code(labels[sender] * type_count + labels[receiver], type_count * type_count, values)
        by_pathway = (sums.reshape(-1, len(pairs)) @ to_pathways).reshape(len(indices), type_count * type_count, -1)
        return np.concatenate([sums, by_pathway], axis=2)

    observed = sum_permuted_flows(np.zeros(1, int))[0]
    batch_count = max(-(-permutations * observed.size // BATCH_VALUES), 4)
    batches = np.array_split(np.arange(1, permutations + 1), min(batch_count, permutations))
    exceedances = map_in_threads(
        lambda indices: (sum_permuted_flows(indices) >= observed * (1 - 1e-5)).sum(axis=0), batches
    )
    p = (1 + sum(track_progress(exceedances, "Permuting", len(batches)), np.zeros(observed.shape))) / (1 + permutations)

    sizes = np.bincount(codes, minlength=type_count)
    senders, receivers = np.repeat(np.arange(type_count), type_count), np.tile(np.arange(type_count), type_count)
    kept = np.flatnonzero(np.minimum(sizes[senders], sizes[receivers]) >= MIN_TYPE_SPOTS)

    def build_table(signals: pd.DataFrame, columns: slice) -> pd.DataFrame:
        sender, receiver = (np.repeat(side[kept], len(signals)) for side in (senders, receivers))
        total, p_values = observed[kept, columns].ravel(), p[kept, columns].ravel()
        signal_rows = signals.iloc[np.tile(np.arange(len(signals)), len(kept))].reset_index(drop=True)
        type_rows = pd.DataFrame({"sender": names[sender], "receiver": names[receiver]})
        return pd.concat([type_rows, signal_rows], axis=1).assign(
            score=total / (sizes[sender] * sizes[receiver]),
            p=p_values,
            fdr=compute_fdr(p_values),
            per_sender_spot=total / sizes[sender],
        )

    pathway_table = build_table(pd.DataFrame({"pathway": pathways}), slice(len(pairs), None))
    return build_table(pairs, slice(len(pairs))), pathway_table
