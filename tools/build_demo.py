"""Subsample two ovarian carcinomas of Qian et al. 2020 for the demo, and simulate a slide and a cohort from them.

PYTHONPATH=benchmarks python tools/build_demo.py [Qian2020_OV11.h5ad Qian2020_OV12.h5ad]
"""

import argparse
from pathlib import Path

import anndata
import h5py
import numpy as np
from mixtures import simulate_bulk_cohort, simulate_tumor_slide

CELL_COUNT, SPOT_COUNT, PATIENT_COUNT, BULK_GENE_COUNT = 500, 196, 100, 1500
DEMO_DIRECTORY = Path(__file__).parents[1] / "assets/demo"


def write_compressed_h5ad(adata: anndata.AnnData, name: str) -> None:
    with h5py.File(DEMO_DIRECTORY / f"{name}.h5ad", "w") as file:
        without_counts = anndata.AnnData(None, adata.obs, adata.var, adata.uns, obsm=dict(adata.obsm))
        anndata.io.write_elem(file, "/", without_counts, dataset_kwargs={"compression": "gzip"})
        # The shuffle filter reduces the compressed size by a third.
        anndata.io.write_elem(file, "X", adata.X, dataset_kwargs={"compression": "gzip", "shuffle": True})


def write_subsample(path: Path) -> None:
    source = anndata.read_h5ad(path)
    rows = np.sort(np.random.default_rng(0).permutation(source.n_obs)[:CELL_COUNT])
    subsample = anndata.AnnData(source.X[rows], source.obs.iloc[rows][["cell_type", "malignant"]], source.var[[]])
    subsample.uns = {name: source.uns[name] for name in ("study", "licence", "labels")}
    write_compressed_h5ad(subsample, path.stem.split("_")[-1])


def simulate_slide_and_cohort() -> None:
    rng = np.random.default_rng(0)
    samples = {name: anndata.read_h5ad(DEMO_DIRECTORY / f"{name}.h5ad") for name in ("OV11", "OV12")}
    slide = simulate_tumor_slide(samples["OV11"], SPOT_COUNT, rng, depth=4000)
    slide.uns["study"] = "Simulated from the cells of OV11. It is not a real slide."
    write_compressed_h5ad(slide, "simulated_slide")

    cells = anndata.concat(samples, label="sample", index_unique="-")
    cells = cells[:, np.sort(np.argsort(-np.asarray(cells.X.sum(axis=0))[0], kind="stable")[:BULK_GENE_COUNT])]
    groups = np.where(cells.obs["malignant"] == "malignant", cells.obs["sample"].cat.codes, 2)
    cohort = simulate_bulk_cohort(cells, groups, 1, 0.9, PATIENT_COUNT, rng)
    expression = (cohort.to_df().T // 10).rename_axis("gene")
    expression.to_csv(DEMO_DIRECTORY / "simulated_cohort.tsv.gz", sep="\t", compression={"method": "gzip", "mtime": 0})
    cohort.obs.round(1).rename_axis("patient").to_csv(DEMO_DIRECTORY / "simulated_outcomes.tsv", sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, nargs="*")
    for sample in parser.parse_args().samples:
        write_subsample(sample)
    simulate_slide_and_cohort()
