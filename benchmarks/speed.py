"""Time `sctumor run` beside `kopya run` (PyPI valius-kopya), whole process, on resampled copies of one sample.

    python benchmarks/speed.py SAMPLE.h5ad --scratch DIR --kopya PATH/TO/kopya --cells 1000 10000 100000 1000000

The sample needs the `malignant` labels in obs. A million cells take 13 GB of scratch for the input and as much for
the output.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from simulate import format_markdown, score_against_truth, select_cells, thin_counts

from sctumor.algorithms.blocks import split_row_blocks
from sctumor.io.h5ad import finish_h5ad, make_storable, write_counts

THINNING_PROBABILITY = 0.7
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
KOPYA_MAX_CELLS = 100_000  # it holds everything in memory, 5 GB at this size


def write_resampled_input(source: anndata.AnnData, cell_count: int, path: Path) -> pd.Series:
    """Sample `cell_count` cells with replacement and thin them. Returns the labels, which the file lacks."""
    rng = np.random.default_rng(0)
    rows = rng.integers(source.n_obs, size=cell_count)
    barcodes = pd.Index([f"cell{number}" for number in range(cell_count)])
    if not path.exists():
        with h5py.File(path, "w") as file:
            write_counts(
                file,
                (
                    thin_counts(select_cells(source, rows[block]), THINNING_PROBABILITY, rng).X
                    for block in split_row_blocks(cell_count)
                ),
                source.n_vars,
                np.int32,
            )
            finish_h5ad(file, {"obs": make_storable(pd.DataFrame(index=barcodes)), "var": make_storable(source.var)})
    return pd.Series(source.obs["malignant"].to_numpy()[rows], barcodes)


def measure_command(command: list[str | Path]) -> tuple[float, float]:
    """Wall seconds and peak resident GB."""
    # Through a small parent, since a child's peak counts the memory of the process that it was forked from.
    start = time.perf_counter()
    process = subprocess.run([sys.executable, "-S", "-c", PEAK_MEMORY_SCRIPT, *command], capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}\n{process.stderr[-2000:]}")
    return time.perf_counter() - start, int(process.stdout) * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--scratch", type=Path, required=True)
    parser.add_argument("--kopya", type=Path, help="Its executable; without it only sctumor is timed.")
    parser.add_argument("--cells", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3, help="The median is printed. The tools alternate.")
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    source, output_directory = anndata.read_h5ad(arguments.sample), arguments.scratch / "out"
    threads = str(len(os.sched_getaffinity(0)))

    rows = []
    for cell_count in arguments.cells:
        path = arguments.scratch / f"{arguments.sample.stem}_{cell_count}.h5ad"
        truth = write_resampled_input(source, cell_count, path)
        commands = {"sctumor": [Path(sys.executable).with_name("sctumor"), "run", path, "--outdir", output_directory]}
        if arguments.kopya and cell_count <= KOPYA_MAX_CELLS:
            commands["kopya"] = [
                arguments.kopya,
                "run",
                "--anndata",
                path,
                "--out-dir",
                output_directory,
                "--sample",
                "s",
            ]
            commands["kopya"] += ["--threads", threads]
        runs: dict[str, list[tuple[float, float, float]]] = {tool: [] for tool in commands}
        for _ in range(arguments.repeats):
            for tool, command in commands.items():
                cost = measure_command(command)
                if tool == "sctumor":
                    calls = pd.read_csv(output_directory / "cells.tsv", sep="\t", index_col="barcode")["call"]
                else:
                    calls = pd.read_csv(output_directory / "prediction.csv", index_col=0)["class"].replace(
                        "tumor", "malignant"
                    )
                runs[tool].append((*cost, score_against_truth(truth, calls.reindex(truth.index))["f1"]))
                shutil.rmtree(output_directory)
        for tool, results in runs.items():
            seconds, memory, f1 = map(statistics.median, zip(*results, strict=True))
            rows.append(
                {
                    "Cells": f"{cell_count:,}",
                    "Tool": tool,
                    "Seconds": f"{seconds:.1f}",
                    "Peak GB": f"{memory:.2f}",
                    "F1": f1,
                }
            )
    print(format_markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
