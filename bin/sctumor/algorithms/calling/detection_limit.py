"""The detection limit: the fewest cells of the sample in which the caller finds a planted change.

The planted cells differ from normal ones in nothing else, so they must be among the subset's cells, gather in the CNA
graph, and pass the test as a cluster that was selected by copy number. Training the network for each of 144 plantings
would take minutes, so the planted cells' nearest neighbors stand for their cluster. benchmarks/detection_limit.py
compares the result with runs of the whole caller.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.calling.evidence.expression import ExpressionSource
from sctumor.algorithms.cna import planting
from sctumor.algorithms.graph import find_nearest_neighbors
from sctumor.algorithms.network.config import DEFAULT
from sctumor.algorithms.network.graph import compute_graph_profiles
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.summary import DetectionLimit
from sctumor.schema.types import Bools, Floats

MIN_PURITY = 0.6  # of the planted cells' neighbors. Below it they form no cluster
MAX_QUERIES = 30  # planted cells whose neighbors are searched


def measure_detection_limit(caller: Caller, is_malignant: Bools, seed: int) -> DetectionLimit | None:
    copy_number, source, rows = caller.copy_number, caller.evidence.copy_number_source, caller.subset.rows
    power = copy_number.record.power
    if power is None or not isinstance(source, ExpressionSource):
        return None
    is_host = (caller.sample.cells["lineage"] == power.lineage).to_numpy() & ~is_malignant
    if not is_host[rows].any():
        return None
    hosts = np.random.default_rng(seed).permutation(np.flatnonzero(is_host[rows]))
    profiles, references = compute_graph_profiles(copy_number, rows), source.expression.select_references(is_host[rows])

    def measure_purity(size: int, ratio: Floats) -> float:
        planted_rows = rows[hosts[:size]]
        # Sampling noise grows with the root of the copy ratio, and with the thinning that plants a gain.
        values = ratio + np.sqrt(ratio * ratio.max()) * copy_number.get_deviations(planted_rows)
        planted = replace(copy_number, values=values.astype(np.float32), cells=copy_number.cells.iloc[planted_rows])
        points = profiles.copy()
        points[hosts[:size]] = compute_graph_profiles(planted, slice(None))
        neighbor_count = min(DEFAULT.leiden_neighbors, max(len(rows) // 15, 5))
        neighbors = find_nearest_neighbors(points[hosts[: min(size, MAX_QUERIES)]], points, neighbor_count + 1)
        return float(np.isin(neighbors[:, 1:], hosts[:size]).mean())

    def measure_found_fractions(event: str) -> list[float]:
        ratios, fractions = planting.build_copy_ratios(source.expression.baseline, event), list[float]()
        is_clustered = np.zeros(len(ratios), bool)
        for size in sizes:
            members = np.isin(np.arange(len(rows)), hosts[:size])
            if size >= caller.thresholds.full_dose * len(hosts):  # the expression clusters show it
                is_clustered[:], floor = True, np.zeros(ratios.shape[1])
            else:
                is_clustered[~is_clustered] = [measure_purity(size, row) >= MIN_PURITY for row in ratios[~is_clustered]]
                floor = source.compute_selection_floor(members)
            molecules, clustered = source.expression.sum_molecules(members), ratios[is_clustered]
            detections = planting.count_detections(
                source.expression.baseline, molecules, clustered, references, floor, seed
            )
            fractions.append(detections / len(ratios))
        return fractions

    def find_min_cells(fractions: list[float]) -> int | None:
        return next(compress(populations, np.array(fractions) >= planting.MIN_DETECTED_FRACTION), None)

    sizes = planting.list_population_sizes(len(hosts))
    populations = [round(size * is_host.sum() / len(hosts)) for size in sizes]
    fractions = dict(zip(planting.EVENTS, map_in_threads(measure_found_fractions, list(planting.EVENTS)), strict=True))
    min_cells = {event: find_min_cells(row) for event, row in fractions.items()}
    return DetectionLimit(power.lineage, populations, fractions, min_cells, power.min_cells)
