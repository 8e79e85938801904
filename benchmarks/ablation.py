"""Print the ablation table of docs/benchmarks.md: the paper's Table 1 on PDAC-A, and the same on simulated changes.

    python benchmarks/ablation.py CELLS_DIR

CELLS_DIR is as for accuracy.py.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import Job, build_sample_variant, list_simulation_jobs, score_simulated_clone
from simulate import format_markdown

from sctumor.algorithms.network.graph import cluster_embedding
from sctumor.algorithms.network.training import limit_torch_threads
from sctumor.benchmark.internal_methods import build_model_variants
from sctumor.benchmark.published import apply_burden_rule, smooth_expression
from sctumor.benchmark.scores import score_calls
from sctumor.pp.in_place import convert_input
from sctumor.pp.qc import build_sample
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.options import Options
from sctumor.schema.summary import SampleMetadata


def score_ablations(job: Job) -> pd.DataFrame:
    options = Options()
    with limit_blas_threads(), limit_torch_threads():
        adata = build_sample(convert_input(build_sample_variant(job)), SampleMetadata("sample"), options)
        variants = build_model_variants(adata, options)
        caller, sample, full_model = variants.caller, variants.caller.sample, variants.train_variant()
        clusterings = {
            "Full model": full_model.clusters,
            "Without CNA edge weights": variants.train_variant(cna_weights=False).clusters,
            "Without attention": variants.train_variant(graph=False).clusters,
            "Without the top genes": variants.train_variant(excluded=variants.find_top_features(full_model)).clusters,
            "CNA clustering, no network": cluster_embedding(variants.profiles, options.seed),
        }
        rows, labels = {}, sample.annotations
        for name, clusters in clusterings.items():
            cells = caller.call(clusters)[0]
            if job.change != "none":
                rows[name] = {f"Planted {job.change}s": score_simulated_clone(labels["simulated"], cells["clone"])[0]}
                continue
            truth, subset = labels["malignant"].to_numpy(str), caller.subset.rows
            metrics = score_calls(truth, cells["call"].to_numpy(str), truth != "")
            is_tumor = apply_burden_rule(smooth_expression(sample, sample.counts)[subset], clusters, options.seed)
            published_metrics = score_calls(truth[subset], np.where(is_tumor, "malignant", "normal"), is_tumor)
            rows[name] = {"Precision": metrics["precision"], "Recall": metrics["recall"], "F1": metrics["f1"]}
            rows[name]["F1, published rule"] = published_metrics["f1"]
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells", type=Path)
    directory = parser.parse_args().cells
    samples = pd.read_csv(directory / "samples.tsv", sep="\t", index_col="sample")
    jobs = [Job(directory / samples["file"]["Moncada2020_PDAC-A"]), *list_simulation_jobs(samples, directory)]
    os.environ["OMP_NUM_THREADS"] = "1"  # one sample on each core
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        table = pd.concat(pool.map(score_ablations, jobs)).groupby(level=0, sort=False).mean()
    print(format_markdown(table.rename_axis("Model").reset_index()))


if __name__ == "__main__":
    main()
