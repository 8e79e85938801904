"""Compare the reported detection limit with runs of the whole caller on planted cells.

    python benchmarks/detection_limit.py SAMPLE.h5ad... [--cells 20000] [--draws 8]

Each sample's malignant cells are removed. With --cells, that many normal cells are simulated from the rest. An event is
then planted on random arms in random cells of the reported lineage: in as many as the reported limit, half and twice
that. It is found if half of those cells are called malignant.
"""

import argparse
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from simulate import call_unlabelled, format_markdown, simulate_arm_changes, simulate_normal_cells

from sctumor.algorithms.cna.planting import EVENTS

ACROCENTRIC = (13, 14, 15, 21, 22)
ARMS = [f"{n}{arm}" for n in range(1, 23) for arm in "pq" if n != 19 and (arm == "q" or n not in ACROCENTRIC)]
FACTORS = (0.5, 1, 2)


def is_planted_clone_found(adata: anndata.AnnData, hosts: np.ndarray, size: int, event: str, draw: int) -> bool:
    rng = np.random.default_rng(draw)
    ratios = dict(zip(rng.choice(ARMS, len(EVENTS[event]), replace=False), EVENTS[event], strict=True))
    is_planted = np.isin(np.arange(adata.n_obs), rng.permutation(hosts)[:size])
    calls = call_unlabelled(simulate_arm_changes(adata, is_planted, ratios, rng)).cells["call"]
    return bool((calls[is_planted] == "malignant").mean() >= 0.5)


def measure_sample(path: Path, arguments: argparse.Namespace) -> dict[str, object]:
    adata = anndata.read_h5ad(path)
    adata = adata[adata.obs["malignant"] == "normal"].copy()
    if arguments.cells:
        adata = simulate_normal_cells(adata, arguments.cells, np.random.default_rng(0))
    result = call_unlabelled(adata)
    limit = result.summary["detection_limit"]
    hosts, min_cells = np.flatnonzero(result.cells["lineage"] == limit["lineage"]), limit["min_cells"][arguments.event]
    row: dict[str, object] = {"Sample": path.stem, "Cells": adata.n_obs, "Limit": min_cells}
    for factor in FACTORS if min_cells else ():
        size, draws = round(factor * min_cells), range(arguments.draws)
        found = sum(is_planted_clone_found(adata, hosts, size, arguments.event, draw) for draw in draws)
        row[f"Found at {factor} x"] = f"{found} of {len(draws)}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", type=Path, nargs="+")
    parser.add_argument("--cells", type=int)
    parser.add_argument("--draws", type=int, default=8)
    parser.add_argument("--event", choices=list(EVENTS), default="three_arms")
    arguments = parser.parse_args()
    print(format_markdown(pd.DataFrame([measure_sample(path, arguments) for path in arguments.samples])))


if __name__ == "__main__":
    main()
