"""Measure how well the cohort's integration mixes samples and keeps cell types apart, or its time and memory.

    python benchmarks/integration.py mixing RESULT_DIRECTORY ...
    python benchmarks/integration.py scale RESULT_DIRECTORY ... --scratch DIR --samples 100 --cells 10000

`mixing` needs the authors' labels in `obs["cell_type"]`. `scale` writes result directories of cells drawn from the
given ones, runs `sctumor integrate` on them, and deletes both.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import anndata
import msgspec
import numpy as np
import pandas as pd
from scipy import sparse
from simulate import format_markdown

import sctumor
from sctumor.algorithms.graph import find_nearest_neighbors, normalize_rows
from sctumor.io.results import read_summary

NEIGHBORS = 30
DEPTH, BATCH_SD = 1000, 0.3  # of the simulated cells: molecules, and the SD of each gene's natural log in a sample
# The studies' names for the same cells, by a pattern of their lower case.
COMMON_TYPES = {
    r"\bt[ _-]?cell|\bnk\b|^cd[48]": "T and NK",
    r"\bb[ _-]?cell|plasma": "B and plasma",
    "myeloid|macroph|mono|dendritic": "myeloid",
    "fibro|caf|pvl": "fibroblast and perivascular",
    "endoth": "endothelial",
}


def measure_mixing(directories: list[Path]) -> pd.DataFrame:
    cohort = sctumor.tl.integrate_samples(directories)
    labels = cohort.obs["cell_type"].astype(str).str.lower()
    types = np.select([labels.str.contains(pattern) for pattern in COMMON_TYPES], list(COMMON_TYPES.values()), "")
    samples, is_malignant = cohort.obs["sample"].cat.codes.to_numpy(), (cohort.obs["call"] == "malignant").to_numpy()
    scored = pd.DataFrame({"type": types, "sample": samples})[(types != "") & ~is_malignant]
    # The share of a cell's neighbors that would be from other samples, if each type were perfectly mixed.
    expected = 1 - scored.groupby(["type", "sample"]).transform("size") / scored.groupby("type").transform("size")
    rows = {}
    for key in ("X_pca", "X_integrated"):
        points = normalize_rows(cohort.obsm[key])
        neighbors = find_nearest_neighbors(points, points, NEIGHBORS + 1)[:, 1:]
        other_share = (samples[neighbors] != samples[:, None]).mean(axis=1)
        is_labeled = (types != "")[neighbors] | is_malignant[neighbors]
        is_same_type = (types[neighbors] == types[:, None]) & ~is_malignant[neighbors]
        rows[key] = {
            "mixing": other_share[scored.index].mean() / expected.mean(),
            "type purity": is_same_type[scored.index].sum() / is_labeled[scored.index].sum(),
            "malignant, own sample": 1 - other_share[is_malignant].mean(),
        }
    return pd.DataFrame(rows).T.rename_axis("embedding").reset_index()


def write_simulated_results(source: Path, directory: Path, cell_count: int, rng: np.random.Generator) -> None:
    """Each cell's molecules are drawn from one of the source's cells, after a batch effect."""
    adata = anndata.read_h5ad(next(source.glob("*.h5ad")))
    rates = sparse.csr_array(adata.X).multiply(rng.lognormal(0, BATCH_SD, adata.n_vars)).tocsr()
    rates = rates.multiply(DEPTH / rates.sum(axis=1)[:, None]).tocsr()
    rows = rng.integers(adata.n_obs, size=cell_count)
    counts = rates[rows]
    counts.data = rng.poisson(counts.data).astype(np.int32)
    counts.eliminate_zeros()
    obs = adata.obs.iloc[rows].set_axis([f"cell{index}" for index in range(cell_count)])
    obs = obs.assign(total_counts=counts.sum(axis=1), n_genes=np.diff(counts.indptr))
    directory.mkdir(parents=True)
    for name in ("genes.tsv", "arms.tsv"):
        shutil.copy(source / name, directory)
    summary = msgspec.structs.replace(read_summary(source), sample=directory.name)
    (directory / "summary.json").write_text(summary.to_json())
    anndata.AnnData(counts, obs, adata.var).write_h5ad(directory / f"{directory.name}.h5ad")


def measure_scale(sources: list[Path], scratch: Path, sample_count: int, cell_count: int) -> pd.DataFrame:
    rng, names = np.random.default_rng(0), [f"sample{index:04d}" for index in range(sample_count)]
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        directory = Path(name)
        for sample, source in zip(names, cycle(sources), strict=False):
            write_simulated_results(source, directory / "samples" / sample, cell_count, rng)
        sheet = pd.DataFrame({"sample": names, "condition": rng.permutation(np.resize(["a", "b"], sample_count))})
        sheet.to_csv(directory / "sheet.csv", index=False)
        command = [
            sys.executable,
            Path(sctumor.__file__).parents[1] / "sctumor-cli",
            "integrate",
            directory / "samples",
        ]
        start = time.monotonic()
        process = subprocess.Popen([*command, "--sheet", directory / "sheet.csv", "--outdir", directory / "cohort"])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"sctumor integrate ended with the wait status {status}.")
        figures = {
            "CPU s": usage.ru_utime + usage.ru_stime,
            "wall s": time.monotonic() - start,
            "peak GB": usage.ru_maxrss * 1024 / 1e9,
            "cohort.h5ad, GB": (directory / "cohort/cohort.h5ad").stat().st_size / 1e9,
        }
    return pd.DataFrame([{"samples": sample_count, "cells": sample_count * cell_count} | figures])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=["mixing", "scale"])
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--cells", type=int, default=10_000)
    arguments = parser.parse_args()
    if arguments.measurement == "mixing":
        print(format_markdown(measure_mixing(arguments.directories)))
    else:
        print(
            format_markdown(measure_scale(arguments.directories, arguments.scratch, arguments.samples, arguments.cells))
        )
