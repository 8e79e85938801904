"""Recurrent malignant programs of the public tumors, beside the meta-programs of Gavish et al. 2023.

python benchmarks/programs.py DATA_DIR RESULTS_DIR

A sample that RESULTS_DIR lacks is called into it.
"""

import argparse
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from simulate import call_unlabelled, format_markdown

import sctumor
from sctumor.algorithms.qc.genes import update_symbols
from sctumor.io.gene_sets import read_signatures

# One sample for each patient, with all genes or nearly so and 50 malignant cells or more.
TUMORS = (
    "Qian2020_OV11", "Qian2020_OV12", "Qian2020_OV14", "Moncada2020_PDAC-A-allgenes", "Wu2021_CID4465",
    "Gao2021_copykat-example", "Gao2021_ATC2", "Tirosh2016_oligodendroglioma", "10x_MALT", "Gaydosik2019_CTCL-6",
    "vanGalen2019_AML328-D0",
)  # fmt: skip
COHORTS = {"ovarian": TUMORS[:3], "solid": TUMORS[:8], "all": TUMORS}


def list_result_directories(data_directory: Path, results_directory: Path) -> dict[str, Path]:
    for name in TUMORS:
        if not (results_directory / name).exists():
            adata = anndata.read_h5ad(data_directory / f"cells/{name}.h5ad")
            call_unlabelled(adata, sample=name, outdir=results_directory / name)
    return {name: results_directory / name for name in TUMORS}


def read_meta_programs(data_directory: Path) -> dict[str, set[str]]:
    """The malignant ones, in upper case."""
    sets = read_signatures(data_directory / "reference/compare_only/3ca_meta_programs.gmt")
    return {
        name.removeprefix("Cancer:"): set(update_symbols(pd.Index(genes), "human").str.upper())
        for name, genes in sets.items()
        if name.startswith("Cancer:")
    }


def match_programs(table: pd.DataFrame, meta_programs: dict[str, set[str]]) -> pd.DataFrame:
    rows = []
    for program in table.itertuples():
        genes = set(program.genes.upper().split())
        overlaps = pd.Series({name: len(genes & members) for name, members in meta_programs.items()})
        rows.append([program.name, program.patients, len(genes), overlaps.idxmax(), overlaps.max()])
    return pd.DataFrame(rows, columns=["name", "patients", "genes", "nearest meta-program", "shared genes"])


def shuffle_genes(cohort: anndata.AnnData, rng: np.random.Generator) -> anndata.AnnData:
    """Each gene is permuted among each sample's cells. `cohort` is sorted by sample."""
    shuffled, groups = cohort.copy(), cohort.obs.groupby("sample").indices.values()
    blocks = [sparse.csr_matrix(rng.permuted(cohort.X[rows].toarray(), axis=0)) for rows in groups]
    shuffled.X = sparse.vstack(blocks, "csr")
    shuffled.obs["total_counts"] = shuffled.X.sum(axis=1).A1
    return shuffled


def main(data_directory: Path, results_directory: Path, shuffle_count: int) -> None:
    cohort = sctumor.tl.integrate_samples(list_result_directories(data_directory, results_directory))
    cohort, meta_programs = cohort[cohort.obs["call"] == "malignant"], read_meta_programs(data_directory)
    for title, names in COHORTS.items():
        start = time.process_time()
        table = sctumor.tl.find_programs(cohort[cohort.obs["sample"].isin(names)].copy())
        print(f"\n{title}: {len(names)} tumors, {time.process_time() - start:.1f} CPU seconds\n")
        print(format_markdown(match_programs(table, meta_programs)), flush=True)
    rngs = map(np.random.default_rng, range(shuffle_count))
    print("\nPrograms after shuffling:", [len(sctumor.tl.find_programs(shuffle_genes(cohort, rng))) for rng in rngs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("results_directory", type=Path)
    parser.add_argument("--shuffles", dest="shuffle_count", type=int, default=3)
    main(**vars(parser.parse_args()))
