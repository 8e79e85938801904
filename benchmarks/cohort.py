"""Measure a cohort's run time through Nextflow, and that of `sctumor run` on the same samples.

    python benchmarks/cohort.py SAMPLE.h5ad --scratch DIR --samples 200 --cells 200 [-- NEXTFLOW_ARGUMENTS]

Each sample is its own draw from SAMPLE. `nextflow` and `sctumor` must be on PATH. With `-- -stub`, only Nextflow's own
work is left. Under a container engine the tasks' CPU time is not counted, since they are not Nextflow's children.
"""

import argparse
import os
import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from simulate import format_markdown, select_cells, thin_counts
from speed import THINNING_PROBABILITY

ROOT = Path(__file__).resolve().parents[1]
MAX_DISTINCT_FILES = 200  # further rows of the sheet reuse these files
MAX_STANDALONE_RUNS = 20


def measure_commands(commands: list[list[str | Path]], directory: Path, **environment: str) -> np.ndarray:
    """Wall and CPU seconds, with a command on each core, as Nextflow has."""

    def read_clocks() -> np.ndarray:
        return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    start = read_clocks()
    run = partial(subprocess.run, cwd=directory, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(run, commands))
    return read_clocks() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--scratch", type=Path, required=True)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--cells", type=int, default=200)
    parser.add_argument("nextflow", nargs="*")
    arguments = parser.parse_intermixed_args()
    directory, sample_count = arguments.scratch, arguments.samples
    directory.mkdir(parents=True)
    source, rng = anndata.read_h5ad(arguments.sample), np.random.default_rng(0)
    files = [f"{index}.h5ad" for index in range(min(sample_count, MAX_DISTINCT_FILES))]
    for name in files:
        sample = thin_counts(
            select_cells(source, rng.integers(source.n_obs, size=arguments.cells)), THINNING_PROBABILITY, rng
        )
        anndata.AnnData(sample.X, var=source.var).write_h5ad(directory / name)
    sheet = pd.DataFrame(
        {"sample": [f"s{index}" for index in range(sample_count)], "path": np.resize(files, sample_count)}
    )
    sheet.to_csv(directory / "sheet.csv", index=False)
    (directory / "raw.config").write_text("trace.raw = true\n")

    standalone_commands: list[list[str | Path]] = [
        ["sctumor", "run", name, "--outdir", f"alone/{name}"] for name in files[:MAX_STANDALONE_RUNS]
    ]
    run: list[str | Path] = ["nextflow", "run", ROOT, "--input", "sheet.csv", "--outdir", "out", *arguments.nextflow]
    costs = {
        "`sctumor run`, on one thread": measure_commands(standalone_commands, directory, OMP_NUM_THREADS="1")
        / len(standalone_commands),
        "Nextflow": measure_commands([[*run, "-c", "raw.config"]], directory) / sample_count,
    }
    print(
        format_markdown(
            pd.DataFrame([(name, *seconds) for name, seconds in costs.items()], columns=["A sample", "Wall s", "CPU s"])
        ),
        "\n",
    )

    trace = pd.read_csv(directory / "out/pipeline_info/execution_trace.txt", sep="\t", na_values="-")
    tasks = pd.DataFrame({"Seconds": trace["realtime"] / 1e3, "Peak GB": trace["peak_rss"] / 1e9})
    by_step = tasks.groupby(trace["name"].str.extract(r"(\w+)(?: \(.*)?$")[0].rename("Task"), sort=False)
    print(format_markdown(by_step.agg({"Seconds": "median", "Peak GB": "max"}).reset_index()))
    print(f"The report has {(directory / 'out/multiqc/multiqc_report.html').stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
