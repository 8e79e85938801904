"""Print the tables of docs/benchmarks.md on clones: DNA segments, focal events, subclones and trees.

    python benchmarks/clones.py DATA_DIR [--tables dna focal subclones trees] [--draws N] [--environments DIR]

DATA_DIR has cells/, spatial/ and truth/. With --environments, which has infercnvpy/ and kopya/ as `make benchmark-envs`
builds them, the DNA table includes those tools.
"""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import simulate
from accuracy import SIMULATED_SUBCLONES, score_simulated_clone
from dna_segments import compare_with_dna

import sctumor
from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.sample import Sample
from sctumor.tl.steps import update_sample

EVENT_GENES, MIN_EXPRESSED_CPM, EVENT_DRAWS = 10, 10, 20
PLANTED_FOLDS = {"Amplicon, expressed genes": 4, "Amplicon, detected genes": 4, "Deletion, expressed genes": 0}
TREE_ARMS = ("1p", "1q", "2p", "2q", "3p", "3q", "5q", "6p", "7q", "8q", "9q", "10q", "11q", "12q", "14q", "15q", "17q")

type RunJobs = Callable[[Callable[..., dict[str, object]], Iterable[tuple[object, ...]]], pd.DataFrame]


def scan_groups(path: Path, is_solid: bool) -> dict[str, object]:
    """Focal events in the sample's normal groups and, planted in its summed counts, in a solid tumor."""
    adata, threshold = anndata.read_h5ad(path), Thresholds().focal_log_bayes_factor
    sctumor.tl.infer_copy_number(adata)
    with update_sample(adata, 0) as sample:
        caller = Caller(Sample(sample), CopyNumber.from_anndata(sample), 0)
    expression, labels = caller.evidence.context.expression, caller.sample.annotations["malignant"].to_numpy(str)
    scanner, labels = expression.focal_scanner, labels[caller.subset.rows]
    groups = [expression.groups == group for group in np.unique(expression.groups)]
    groups = [members for members in groups if members.sum() >= 5 and (labels[members] == "normal").mean() >= 0.9]
    events = [
        scanner.find_events(scanner.score_genes(expression.fit_members(members)), threshold) for members in groups
    ]
    row: dict[str, object] = {"Normal groups": len(groups), "False events": sum(map(len, events))}
    if not is_solid:
        return row
    sums, references = (
        expression.sum_molecules(labels == "malignant"),
        expression.select_references(labels == "malignant"),
    )
    rng = np.random.default_rng(0)
    for name, fold in PLANTED_FOLDS.items():
        min_cpm, found_count = MIN_EXPRESSED_CPM * ("expressed" in name), 0
        genes = np.flatnonzero(sums / sums.sum() * expression.baseline.scale > min_cpm)
        firsts, lasts = genes[: 1 - EVENT_GENES], genes[EVENT_GENES - 1 :]
        for index in rng.choice(np.flatnonzero(scanner.chromosomes[firsts] == scanner.chromosomes[lasts]), EVENT_DRAWS):
            planted = sums.copy()
            planted[firsts[index] : lasts[index] + 1] *= fold
            found = scanner.find_events(scanner.score_genes(expression.baseline.fit(planted, references)), threshold)
            found_count += any(
                event.is_amplification == (fold > 1)
                and event.genes.start <= lasts[index]
                and firsts[index] < event.genes.stop
                for event in found
            )
        row[name] = found_count / EVENT_DRAWS
    return row


def reveal_focal_clone(path: Path, host: str, fraction: float, draw: int) -> dict[str, object]:
    """An amplicon alone, in part of the tumor or, with the tumor removed, of the most frequent normal cell type."""
    adata, rng = anndata.read_h5ad(path), np.random.default_rng(draw)
    if host == "normal":
        adata = adata[adata.obs["malignant"] == "normal"].copy()
    is_host = (
        adata.obs["cell_type"] == adata.obs["cell_type"].mode()[0]
        if host == "normal"
        else adata.obs["malignant"] == host
    )
    is_planted = is_host & (rng.random(adata.n_obs) < fraction)
    planted, _ = simulate.simulate_amplicon(adata, is_planted.to_numpy(), EVENT_GENES, 4, rng)
    f1, _ = score_simulated_clone(is_planted, simulate.call_unlabelled(planted).cells["clone"])
    return {"Sample": path.stem, "Host": host, "F1": f1}


def find_subclone(path: Path, name: str, draw: int) -> dict[str, object]:
    adata, rng = anndata.read_h5ad(path), np.random.default_rng(draw)
    ratios, fraction = SIMULATED_SUBCLONES[name]
    is_planted = (adata.obs["malignant"] == "malignant") & (rng.random(adata.n_obs) < fraction)
    result = simulate.call_unlabelled(simulate.simulate_arm_changes(adata, is_planted.to_numpy(), ratios, rng))
    return {"Sample": path.stem, "Planted": name, "F1": score_simulated_clone(is_planted, result.cells["clone"])[0]}


def select_host_cells(path: Path) -> tuple[anndata.AnnData, np.ndarray]:
    """The sample's normal cells, and those of its most frequent type."""
    adata = anndata.read_h5ad(path)
    adata = adata[adata.obs["malignant"] == "normal"].copy()
    return adata, (adata.obs["cell_type"] == adata.obs["cell_type"].mode()[0]).to_numpy()


def list_clades(newick: str) -> Iterator[frozenset[str]]:
    """The leaves in each pair of parentheses."""
    text, starts = re.sub(r"\[.*?\]", "", newick), []
    for index, character in enumerate(text):
        if character == "(":
            starts.append(index)
        elif character == ")":
            yield frozenset(re.findall(r"clone\d+", text[starts.pop() : index]))


def recover_tree(path: Path, clone_count: int, draw: int) -> dict[str, object]:
    """Each clone descends from a random earlier one by two arm-level changes. The first has four."""
    (adata, is_host), rng = select_host_cells(path), np.random.default_rng([clone_count, draw])
    parents = [-1, *(int(rng.integers(clone)) for clone in range(1, clone_count))]
    arms, genotypes, descendants = iter(rng.permutation(TREE_ARMS)), list[dict[str, float]](), list[set[int]]()
    for clone, parent in enumerate(parents):
        changes = {str(next(arms)): float(rng.choice([0.5, 1.5])) for _ in range(2 if clone else 4)}
        genotypes.append((genotypes[parent] if clone else {}) | changes)
        descendants.append({clone})
        while parent >= 0:
            descendants[parent].add(clone)
            parent = parents[parent]
    labels = np.where(is_host, rng.permutation(adata.n_obs) % clone_count, -1)
    result = simulate.call_unlabelled(simulate.simulate_clones(adata, labels, genotypes, rng))
    matches = (
        pd.Series(labels, result.cells.index).groupby(result.cells["clone"], observed=True).agg(lambda x: x.mode()[0])
    )
    molecules = result.cells["total_counts"][is_host].median()
    # Normal cells have rare clones of their own, so each planted clone is matched with its largest.
    matches = matches[matches >= 0].drop_duplicates()
    has_clones = len(matches) == clone_count
    clades = {frozenset(matches[matches.index.isin(clade)]) for clade in list_clades(result.clone_tree)}
    is_correct = has_clones and {c for c in clades if len(c) > 1} == {frozenset(d) for d in descendants if len(d) > 1}
    counts = {"Runs": 1, "All clones found": has_clones, "Right tree": is_correct}
    other_count = len(result.summary["clones"]) - len(matches)
    return {"Sample": path.stem, "Molecules": molecules, "Clones": clone_count, **counts, "Other clones": other_count}


def print_tables(arguments: argparse.Namespace, run_jobs: RunJobs) -> None:
    samples = pd.read_csv(arguments.data / "cells/samples.tsv", sep="\t")
    samples["path"] = samples["file"].map((arguments.data / "cells").joinpath)
    large = list(samples["path"][(samples["group"] == "solid") & (samples["cells"] >= 1000)])

    def print_table(title: str, table: pd.DataFrame) -> None:
        print(f"### {title}\n\n{simulate.format_markdown(table)}\n", flush=True)

    if "dna" in arguments.tables:
        print_table("DNA segments", compare_with_dna(arguments.data, arguments.environments))
    if "focal" in arguments.tables:
        with_normal = samples[samples["normal"] > 0]
        rows = run_jobs(scan_groups, zip(with_normal["path"], with_normal["group"] == "solid", strict=True))
        totals = rows.agg({name: "mean" if name in PLANTED_FOLDS else "sum" for name in rows})
        print_table("Focal events", totals.to_frame().T)
        rows = run_jobs(
            reveal_focal_clone, product(large, ("normal", "malignant"), (0.3,), range(arguments.draws // 4))
        )
        by_sample = rows.groupby(["Sample", "Host"])["F1"].agg(lambda values: ", ".join(map("{:.2f}".format, values)))
        print_table("Focal clones", by_sample.unstack().reset_index())
    if "subclones" in arguments.tables:
        rows = run_jobs(find_subclone, product(large, SIMULATED_SUBCLONES, range(arguments.draws)))
        print_table("Subclones", rows.groupby(["Sample", "Planted"])["F1"].agg(["mean", "min"]).reset_index())
        print(f"Mean F1: {rows['F1'].mean():.3f}\n")
    if "trees" in arguments.tables:
        rows = run_jobs(recover_tree, product(large, range(1, 6), range(arguments.draws // 4)))
        totals = dict.fromkeys(["Runs", "All clones found", "Right tree", "Other clones"], "sum")
        print_table("Trees", rows.groupby("Sample").agg({"Molecules": "median"} | totals).reset_index())
        print_table("Trees by size", rows.groupby("Clones").agg(totals).reset_index())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=["dna", "focal", "subclones", "trees"])
    parser.add_argument("--draws", type=int, default=8)
    parser.add_argument("--environments", type=Path)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # one sample on each core
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        print_tables(arguments, lambda function, jobs: pd.DataFrame(pool.map(function, *zip(*jobs, strict=True))))


if __name__ == "__main__":
    main()
