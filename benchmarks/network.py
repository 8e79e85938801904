"""Print the table of docs/benchmarks.md that compares variants of the network with CNA clustering on hard cases.

    python benchmarks/network.py CELLS_DIR [--runs N]

CELLS_DIR is as for accuracy.py. The runs of a case cycle through its samples and planted changes, each with a new seed.
"""

import argparse
import os
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import simulate
import torch
from accuracy import SIMULATED_CLONES, SIMULATED_SUBCLONES, score_simulated_clone
from scipy import stats

from sctumor.algorithms.calling.subset import MAX_CELLS
from sctumor.algorithms.cna.arms import UNTESTED_ARMS
from sctumor.algorithms.graph import normalize_rows
from sctumor.algorithms.network.autoencoder import Autoencoder, Edges, compute_info_nce
from sctumor.algorithms.network.features import FeatureScaler
from sctumor.algorithms.network.graph import NEIGHBORS, build_cna_graph, cluster_embedding
from sctumor.algorithms.network.training import CONTRAST_WEIGHT, NEGATIVES, limit_torch_threads, train_autoencoder
from sctumor.algorithms.network.variants import ModelVariants
from sctumor.benchmark.internal_methods import build_model_variants
from sctumor.pp.in_place import convert_input
from sctumor.pp.qc import build_sample
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.options import Options
from sctumor.schema.summary import SampleMetadata
from sctumor.schema.types import Floats, Ints

BASELINE = "CNA clustering"
MINIBATCH_STEPS = 100
# The variance of the added node features, as a fraction of that of the genes.
ARM_VARIANCE, EVIDENCE_VARIANCE = 1.0, 0.1

type Change = tuple[Mapping[str, float], float]  # copy ratios by arm, and the fraction or number of cells that get them


@dataclass(frozen=True)
class Case:
    kind: str  # clone or subclone, which are planted; tumor, the sample's own; or tumor_free
    changes: tuple[Change | None, ...] = (None,)
    cell_count: int | None = None  # of a sample that is enlarged with simulated normal cells
    depth: float = 1.0
    ambient_fraction: float = 0.0


THREE_ARMS, SUBCLONES = SIMULATED_CLONES["5q- +7 8q+"][0], tuple(SIMULATED_SUBCLONES.values())
RARE_TUMOR_CELLS = 20
CASES = {
    "Planted clones": Case("clone", tuple(SIMULATED_CLONES.values())),
    "Planted subclones": Case("subclone", SUBCLONES),
    "Clone of 25 cells": Case("clone", ((THREE_ARMS, 25),)),
    "Clone of 100 cells in 6,000": Case("clone", ((THREE_ARMS, 100),), cell_count=6000),
    "Tumor of 20 cells in 6,000": Case("tumor", cell_count=6000),
    "Tumor, 15% of the counts": Case("tumor", depth=0.15),
    "Subclones, 30% of the counts": Case("subclone", SUBCLONES, depth=0.3),
    "Subclones, 30% ambient RNA": Case("subclone", SUBCLONES, ambient_fraction=0.3),
    "Tumor-free": Case("tumor_free"),
}


@dataclass(frozen=True)
class Job:
    case: str
    path: Path
    change: Change | None
    seed: int


def simulate_sample(job: Job) -> anndata.AnnData:
    case, adata, rng = CASES[job.case], anndata.read_h5ad(job.path), np.random.default_rng(job.seed)
    if case.cell_count is not None:
        enlarged = simulate.simulate_rare_tumor(adata, RARE_TUMOR_CELLS, case.cell_count, rng)
        assert enlarged is not None
        adata = enlarged
    if job.change is not None:
        is_host = adata.obs["malignant"] == "malignant"
        if case.kind == "clone":  # in the most frequent normal cell type, without the real tumor
            adata = adata[adata.obs["malignant"] == "normal"].copy()
            is_host = adata.obs["cell_type"] == adata.obs["cell_type"].mode()[0]
        (ratios, size), host_rows = job.change, np.flatnonzero(is_host)
        rows = rng.permutation(host_rows)[: round(size if size > 1 else size * len(host_rows))]
        adata.obs["simulated"] = np.isin(np.arange(adata.n_obs), rows)
        adata = simulate.simulate_arm_changes(adata, adata.obs["simulated"].to_numpy(), ratios, rng)
    if case.ambient_fraction:
        adata = simulate.simulate_ambient_rna(adata, case.ambient_fraction, rng)
    return simulate.thin_counts(adata, case.depth, rng) if case.depth < 1 else adata


def compute_arm_profiles(copy_number: CopyNumber, rows: Ints) -> Floats:
    """Unit vectors of the information-weighted sums over each tested arm, which are the arms' score statistics."""
    arms = copy_number.bins["arm"].to_numpy(str)
    indicator = (arms[:, None] == np.setdiff1d(arms, UNTESTED_ARMS)).astype(np.float32)
    weights = copy_number.weights[copy_number.group[rows]]
    return normalize_rows((copy_number.get_deviations(rows) * weights) @ indicator)


def compute_evidence_features(variants: ModelVariants) -> Floats:
    """Each cell's light chain and resemblance, as z-scores. A missing value is 0."""
    sample = variants.caller.sample
    values = pd.DataFrame({"chain": sample.light_chains, "resemblance": sample.resemblance})
    values = values.iloc[variants.caller.subset.rows]
    return ((values - values.mean()) / values.std()).fillna(0).to_numpy()


def append_features(features: Floats, added: Floats, variance_fraction: float) -> Floats:
    centered = added - added.mean(axis=0)
    scale = np.sqrt(variance_fraction * features.shape[1] / max(centered.var(axis=0).sum(), 1e-12))
    return np.column_stack([features, scale * centered]).astype(np.float32)


def train_in_minibatches(variants: ModelVariants) -> Ints:
    """Train on all cells, in random batches that each have their own graph, then embed and cluster the subset."""
    caller, config, rng = variants.caller, variants.config, np.random.default_rng(variants.config.seed)
    features = torch.as_tensor(FeatureScaler.fit(caller.sample.counts, caller.sample.totals, variants.columns)[1])

    def build_batch(rows: Ints) -> tuple[torch.Tensor, Edges, Ints]:
        graph = build_cna_graph(compute_arm_profiles(caller.copy_number, rows))
        return features[rows], Edges(graph.adjacency, features.device), graph.neighbors

    model = Autoencoder(features.shape[1], torch.Generator().manual_seed(config.seed))
    optimizer = torch.optim.Adam(model.parameters(), config.learning_rate)
    partition = np.array_split(rng.permutation(len(features)), -(-len(features) // MAX_CELLS))
    for x, edges, neighbors in islice(cycle(map(build_batch, partition)), MINIBATCH_STEPS):
        latent, error = model(x, edges, x.square().sum())
        positives = torch.as_tensor(neighbors[np.arange(len(x)), rng.integers(NEIGHBORS, size=len(x))])
        contrast = compute_info_nce(latent, positives, torch.as_tensor(rng.integers(len(x), size=NEGATIVES)))
        optimizer.zero_grad()
        (error + CONTRAST_WEIGHT * contrast).backward()
        optimizer.step()
    x, edges, _ = build_batch(caller.subset.rows)
    return cluster_embedding(normalize_rows(model(x, edges, x.square().sum())[0].detach().numpy()), config.seed)


def find_clusterings(variants: ModelVariants) -> dict[str, Ints]:
    """The subset's clusters by each model. Those named with a plus are changes to the network on the arm graph."""
    caller, config, genes = variants.caller, variants.config, variants.features
    arm_profiles = compute_arm_profiles(caller.copy_number, caller.subset.rows)
    arm_graph = build_cna_graph(arm_profiles)
    node_features = {
        "Network, arm graph": genes,
        "+ arms": append_features(genes, arm_profiles, ARM_VARIANCE),
        "+ evidence": append_features(genes, compute_evidence_features(variants), EVIDENCE_VARIANCE),
    }
    clusterings = {
        BASELINE: cluster_embedding(variants.profiles, config.seed),
        "Network": variants.train_variant().clusters,
        "CNA clustering, arm graph": cluster_embedding(arm_profiles, config.seed),
        **{name: train_autoencoder(features, arm_graph, config).clusters for name, features in node_features.items()},
    }
    if len(caller.sample.cells) > MAX_CELLS:  # otherwise every model trains on all cells
        clusterings["+ all cells"] = train_in_minibatches(variants)
    return clusterings


def score_cells(kind: str, labels: pd.DataFrame, cells: pd.DataFrame) -> dict[str, float]:
    """F1 and, where all true clones are known, the number of other clones."""
    clone_count = cells["clone"].nunique()
    if kind == "tumor_free":
        return {"false_clones": clone_count}
    if kind == "tumor":
        return {"f1": simulate.score_against_truth(labels["malignant"], cells["call"])["f1"]}
    f1, matched = score_simulated_clone(labels["simulated"], cells["clone"])
    return {"f1": f1} | ({"false_clones": clone_count - min(len(matched), 1)} if kind == "clone" else {})


def score_models(job: Job) -> pd.DataFrame:
    options, rows = Options(seed=job.seed, device="cpu"), []
    with limit_blas_threads(), limit_torch_threads():
        adata = build_sample(convert_input(simulate_sample(job)), SampleMetadata("sample"), options)
        variants = build_model_variants(adata, options)
        caller = variants.caller
        for name, clusters in find_clusterings(variants).items():
            scores = score_cells(CASES[job.case].kind, caller.sample.annotations, caller.call(clusters)[0])
            rows.append({"model": name} | scores)
    return pd.DataFrame(rows).assign(case=job.case, sample=job.path.stem, seed=job.seed)


def list_jobs(directory: Path, run_count: int) -> list[Job]:
    samples = pd.read_csv(directory / "samples.tsv", sep="\t")
    is_large_tumor = (samples["group"] == "solid") & (samples["cells"] >= 1000)
    jobs = []
    for name, case in CASES.items():
        files = samples["file"][samples["group"] == "tumor_free" if case.kind == "tumor_free" else is_large_tumor]
        settings = islice(cycle(product(case.changes, files)), run_count)
        jobs += [Job(name, directory / file, change, seed) for seed, (change, file) in enumerate(settings)]
    return jobs


def build_comparison_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Mean F1 by case, and each model's paired difference from BASELINE over all runs that have an F1."""
    f1 = scores.pivot(index=["case", "seed"], columns="model", values="f1")[scores["model"].unique()].dropna(how="all")
    table = f1.groupby("case").mean().reindex(list(CASES)).dropna(how="all").astype(object)
    differences = f1.sub(f1[BASELINE], axis=0).drop(columns=BASELINE)
    table.loc["Mean difference"] = differences.mean()
    table.loc["Its standard error"] = differences.sem()
    table.loc["p"] = differences.apply(lambda column: stats.wilcoxon(column.dropna()).pvalue)
    is_tumor_free = scores["case"] == "Tumor-free"
    for label, rows in {"tumor-free samples": is_tumor_free, "planted clones": ~is_tumor_free}.items():
        table.loc[f"False clones, {label}"] = scores[rows].groupby("model")["false_clones"].sum().map("{:.0f}".format)
    return table.rename_axis(index="Case", columns=None).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells", type=Path)
    parser.add_argument("--runs", type=int, default=20, help="Runs of each case.")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # one sample on each core
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        scores = pd.concat(pool.map(score_models, list_jobs(arguments.cells, arguments.runs)), ignore_index=True)
    print(simulate.format_markdown(build_comparison_table(scores)))


if __name__ == "__main__":
    main()
