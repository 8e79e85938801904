"""Print the accuracy tables of docs/benchmarks.md.

    python benchmarks/accuracy.py CELLS_DIR [--signatures PAPER_LIST] [--curve docs/images/reliability.svg]

CELLS_DIR holds samples.tsv (sample, file, group, cancer) and the h5ad files, whose obs has `malignant`,
`normal_epithelial` and `cell_type`. The labels are removed from sctumor's input.
"""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from simulate import (
    call_unlabelled,
    format_markdown,
    score_against_truth,
    simulate_arm_changes,
    subsample_to_purity,
    thin_counts,
)

PURITIES = (0.03, 0.1, 0.5, 0.9, 0.95)
DEPTHS = (0.5, 0.25)
DRAW_COUNT = 3
CURVE_EDGES = (0, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 1)
# Copy ratios by arm, and the fraction of the host cells that get them.
SIMULATED_CLONES = {
    "5q-": ({"5q": 0.5}, 1.0),
    "5q- +7 8q+": ({"5q": 0.5, "7p": 1.5, "7q": 1.5, "8q": 1.5}, 0.3),
}
SIMULATED_SUBCLONES = {
    "2q-": ({"2q": 0.5}, 0.3),
    "-2 +6": ({"2p": 0.5, "2q": 0.5, "6p": 1.5, "6q": 1.5}, 0.1),
}


@dataclass(frozen=True)
class Job:
    path: Path
    change: str = "none"  # none, purity, depth, clone or subclone
    setting: Any = None
    draw: int = 0
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    job: Job
    cells: pd.DataFrame  # the labels and the columns of cells.tsv
    summary: dict[str, Any]

    @property
    def name(self) -> str:
        return self.job.path.stem

    @property
    def scores(self) -> dict[str, float]:
        return score_against_truth(self.cells["malignant"], self.cells["call"])


def build_sample_variant(job: Job) -> anndata.AnnData | None:
    adata, rng = anndata.read_h5ad(job.path), np.random.default_rng(job.draw)
    if job.change == "purity":
        return subsample_to_purity(adata, job.setting, rng)
    if job.change == "depth":
        return thin_counts(adata, job.setting, rng)
    if job.change == "none":
        return adata
    if job.change == "clone":  # in the most frequent normal cell type, without the real tumor
        adata = adata[adata.obs["malignant"] == "normal"].copy()
        is_host = adata.obs["cell_type"] == adata.obs["cell_type"].mode()[0]
        ratios, fraction = SIMULATED_CLONES[job.setting]
    else:
        is_host, (ratios, fraction) = adata.obs["malignant"] == "malignant", SIMULATED_SUBCLONES[job.setting]
    adata.obs["simulated"] = is_host & (rng.random(adata.n_obs) < fraction)
    if job.change == "clone":
        adata.obs["malignant"] = np.where(adata.obs["simulated"], "malignant", "normal")
    return simulate_arm_changes(adata, adata.obs["simulated"].to_numpy(), ratios, rng)


def run_job(job: Job) -> Run | None:
    if (adata := build_sample_variant(job)) is None:
        return None
    result = call_unlabelled(adata, **job.options)
    return Run(job, pd.concat([adata.obs, result.cells], axis=1), result.summary)


def build_sample_table(runs: list[Run], groups: pd.Series) -> pd.DataFrame:
    rows = []
    for run in runs:
        epithelium = run.cells[run.cells["normal_epithelial"].astype(bool)]
        rows.append(
            {
                "Sample": run.name,
                "Group": groups[run.name],
                "Verdict": run.summary["verdict"],
                "F1": run.scores["f1"],
                "Specificity": run.scores["specificity"],
                "On normal epithelium": score_against_truth(epithelium["malignant"], epithelium["call"])["specificity"],
                "Uncertain": run.scores["uncertain"],
                "Clones": len(run.summary["clones"]),
            }
        )
    return pd.DataFrame(rows)


def build_summary_table(variants: dict[str, list[Run]], baseline: list[Run]) -> pd.DataFrame:
    baseline_f1 = {run.name: run.scores["f1"] for run in baseline}
    rows = []
    for label, runs in variants.items():
        scores = pd.DataFrame([run.scores | {"drop": baseline_f1[run.name] - run.scores["f1"]} for run in runs])
        rows.append(
            {
                "Input": label,
                "Runs": len(runs),
                "Mean F1": scores["f1"].mean(),
                "Worst F1": scores["f1"].min(),
                "Largest drop in F1": scores["drop"].max(),
                "Worst specificity": scores["specificity"].min(),
                "Most wrong": scores["wrong"].max(),
                "Most uncertain": scores["uncertain"].max(),
            }
        )
    return pd.DataFrame(rows)


def build_agreement_table(runs: list[Run]) -> pd.DataFrame:
    rows = []
    for name in dict.fromkeys(run.name for run in runs):
        calls = [run.cells["call"].astype(str) for run in runs if run.name == name]
        rows.append(
            {
                "Sample": name,
                "Lowest agreement": min((first == second).mean() for first, second in combinations(calls, 2)),
            }
        )
    return pd.DataFrame(rows).sort_values("Lowest agreement")


def build_reliability_table(runs: list[Run]) -> pd.DataFrame:
    cells = pd.concat(run.cells[["malignant", "p_malignant"]] for run in runs).dropna()
    cells = cells[cells["malignant"] != "unknown"].assign(truth=lambda table: table["malignant"] == "malignant")
    bins = cells.groupby(pd.cut(cells["p_malignant"], CURVE_EDGES, include_lowest=True), observed=False)
    table = bins.agg(Cells=("truth", "size"), Predicted=("p_malignant", "mean"), Observed=("truth", "mean"))
    labels = [f"{low} to {high}" for low, high in pairwise(CURVE_EDGES)]
    return table.set_axis(pd.Index(labels, name="p_malignant")).reset_index()


def plot_reliability_curve(table: pd.DataFrame, path: Path) -> None:
    figure = Figure((4.2, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="#999999", linewidth=1)
    error = 1.96 * np.sqrt(table["Observed"] * (1 - table["Observed"]) / table["Cells"])
    axes.errorbar(table["Predicted"], table["Observed"], error, marker="o", color="#0072B2", capsize=2)
    axes.set(xlabel="p_malignant", ylabel="Share labelled malignant", aspect="equal")
    figure.savefig(path, metadata={"Date": None})


def score_simulated_clone(is_simulated: pd.Series, clone: pd.Series) -> tuple[float, pd.Index]:
    """The F1 of the clones that consist mostly of simulated cells, and those clones' names."""
    purity = is_simulated.groupby(clone, observed=True).mean()
    matched, label = purity.index[purity > 0.5], {True: "malignant", False: "normal"}
    return score_against_truth(is_simulated.map(label), clone.isin(matched).map(label))["f1"], matched


def list_simulation_jobs(samples: pd.DataFrame, directory: Path) -> list[Job]:
    large_samples = samples["file"][(samples["group"] == "solid") & (samples["cells"] >= 1000)].map(directory.joinpath)
    changes = {"clone": SIMULATED_CLONES, "subclone": SIMULATED_SUBCLONES}
    return [Job(path, change, name) for change, names in changes.items() for path in large_samples for name in names]


def build_simulation_table(runs: list[Run]) -> pd.DataFrame:
    rows = []
    for run in runs:
        cells = run.cells
        f1, matched = score_simulated_clone(cells["simulated"], cells["clone"])
        ratios, _ = SIMULATED_CLONES[run.job.setting]
        clones = [clone for clone in run.summary["clones"] if clone["name"] in matched]
        is_reported = [
            any(arm in clone["gains" if ratio > 1 else "losses"] for clone in clones) for arm, ratio in ratios.items()
        ]
        rows.append(
            {
                "Sample": run.name,
                "Planted": f"{run.job.change} {run.job.setting}",
                "Cells": int(cells["simulated"].sum()),
                "F1": f1,
                "Arms reported": f"{sum(is_reported)} of {len(is_reported)}",
            }
        )
    return pd.DataFrame(rows)


def print_tables(arguments: argparse.Namespace, run_jobs: Callable[[list[Job]], list[Run]]) -> None:
    samples = pd.read_csv(arguments.cells / "samples.tsv", sep="\t", index_col="sample")
    paths = samples["file"].map(arguments.cells.joinpath)
    solid, tumor_free = (list(paths[samples["group"] == group]) for group in ("solid", "tumor_free"))

    def print_table(title: str, table: pd.DataFrame) -> None:
        print(f"### {title}\n\n{format_markdown(table)}\n", flush=True)

    default_runs = run_jobs([Job(path) for path in paths])
    print_table("Samples", build_sample_table(default_runs, samples["group"]))

    variants = {"As given": [run for run in default_runs if run.job.path in solid]}
    for fraction in PURITIES:
        variants[f"{fraction:.0%} malignant"] = run_jobs(
            [Job(path, "purity", fraction, draw) for path in solid for draw in range(DRAW_COUNT)]
        )
    for probability in DEPTHS:
        variants[f"{probability:.0%} of the counts"] = run_jobs([Job(path, "depth", probability) for path in solid])
    if arguments.signatures:
        variants["The paper's signature list"] = run_jobs(
            [Job(path, options={"signatures": arguments.signatures}) for path in solid]
        )
    variants["infercnvpy engine"] = run_jobs([Job(path, options={"cna_engine": "infercnvpy"}) for path in solid])
    print_table("Solid tumors", build_summary_table(variants, default_runs))

    reseeded = run_jobs([Job(path, options={"seed": seed}) for path in paths for seed in (1, 2)])
    print_table("Seeds", build_agreement_table(default_runs + reseeded))

    thinned = [run for probability in DEPTHS for run in variants[f"{probability:.0%} of the counts"]]
    curve = build_reliability_table([run for run in default_runs if run.job.path in solid + tumor_free] + thinned)
    print_table("Calibration", curve)
    if arguments.curve:
        plot_reliability_curve(curve, arguments.curve)

    jobs = [job for job in list_simulation_jobs(samples, arguments.cells) if job.change == "clone"]
    print_table("Planted changes", build_simulation_table(run_jobs(jobs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells", type=Path)
    parser.add_argument("--signatures", type=Path, help="Another signature list, to compare with the built-in one.")
    parser.add_argument("--curve", type=Path, help="Where to draw the reliability curve.")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # one sample on each core
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        print_tables(arguments, lambda jobs: [run for run in pool.map(run_job, jobs) if run is not None])


if __name__ == "__main__":
    main()
