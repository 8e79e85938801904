"""Print the tables of docs/benchmarks.md on tumors that are near-diploid, rare, or in ambient RNA.

    python benchmarks/hard_cases.py CELLS_DIR [near-diploid] [ambient] [rare] [--cells 30000 --tumor-cells 30]

CELLS_DIR is as for accuracy.py. sctumor gets the counts alone.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from simulate import call_unlabelled, format_markdown, score_against_truth, simulate_ambient_rna, simulate_rare_tumor

import sctumor

AMBIENT_FRACTIONS = (0.2, 0.4)
# Tumors of BroadCRC_pooled without copy-number changes, each put among other patients' normal cells.
DIPLOID_PATIENTS = ("C123", "C130", "C106", "C131")
NORMAL_TYPES = [f"C{number}_Normal" for number in range(122, 127)]

type Rows = Iterator[dict[str, object]]


def count_calls(adata: anndata.AnnData, result: sctumor.Result) -> dict[str, object]:
    table = pd.crosstab(adata.obs["malignant"], result.cells["call"], dropna=False)
    counts = table[["malignant", "uncertain", "normal"]].astype(str).agg(" / ".join, axis=1)
    return {
        "Verdict": result.summary["verdict"],
        "Malignant cells": counts["malignant"],
        "Normal cells": counts["normal"],
    }


def measure_near_diploid(samples: pd.DataFrame, arguments: argparse.Namespace) -> Rows:
    is_selected = (samples["group"] == "blood") | (samples["group"] == "edge") & samples["cancer"].str.match(
        "colorectal"
    )
    for name, path in samples["path"][is_selected].items():
        adata = anndata.read_h5ad(path)
        yield {"Sample": name, **count_calls(adata, call_unlabelled(adata))}
    pooled = anndata.read_h5ad(samples["path"]["BroadCRC_pooled"])
    for patient in DIPLOID_PATIENTS:
        adata = pooled[pooled.obs["cell_type"].isin([f"{patient}_Tumor", *NORMAL_TYPES])].copy()
        yield {"Sample": f"BroadCRC, {patient}", **count_calls(adata, call_unlabelled(adata))}


def measure_ambient(samples: pd.DataFrame, arguments: argparse.Namespace) -> Rows:
    for fraction in AMBIENT_FRACTIONS:
        scores = []
        for path in samples["path"][samples["group"] == "solid"]:
            adata = simulate_ambient_rna(anndata.read_h5ad(path), fraction, np.random.default_rng(0))
            result = call_unlabelled(adata)
            estimate = result.summary["reference"]["ambient_fraction"]
            scores.append(score_against_truth(adata.obs["malignant"], result.cells["call"]) | {"estimate": estimate})
        table = pd.DataFrame(scores)
        yield {
            "Added": fraction,
            "Estimated": f"{table['estimate'].min():.2f} to {table['estimate'].max():.2f}",
            "Mean F1": table["f1"].mean(),
            "Lowest recalls": ", ".join(table["recall"].nsmallest(2).map("{:.3f}".format)),
            "Worst specificity": table["specificity"].min(),
            "Most uncertain": table["uncertain"].max(),
        }


def measure_rare(samples: pd.DataFrame, arguments: argparse.Namespace) -> Rows:
    """A cell that is labelled normal and has the tumor's changes would be copied into dozens, so it is left out."""
    for name, path in samples["path"][samples["group"] == "solid"].filter(regex=arguments.samples).items():
        source = anndata.read_h5ad(path)
        is_disputed = (source.obs["malignant"] == "normal") & (call_unlabelled(source).cells["call"] == "malignant")
        adata = simulate_rare_tumor(
            source[~is_disputed], arguments.tumor_cells, arguments.cells, np.random.default_rng(0)
        )
        if adata is not None:
            result = call_unlabelled(adata)
            f1 = score_against_truth(adata.obs["malignant"], result.cells["call"])["f1"]
            yield {"Sample": name, "Left out": is_disputed.sum(), **count_calls(adata, result), "F1": f1}


TABLES = {"near-diploid": measure_near_diploid, "ambient": measure_ambient, "rare": measure_rare}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("tables", nargs="*", choices=list(TABLES), help="Default: all.")
    parser.add_argument("--cells", type=int, default=30_000, help="Of a sample with a rare tumor.")
    parser.add_argument("--tumor-cells", type=int, default=30)
    parser.add_argument("--samples", default=".", help="A regular expression for the sources of rare tumors.")
    arguments = parser.parse_args()
    samples = pd.read_csv(arguments.directory / "samples.tsv", sep="\t", index_col="sample")
    samples["path"] = samples["file"].map(arguments.directory.joinpath)
    for name in arguments.tables or TABLES:
        print(f"### {name}\n\n{format_markdown(pd.DataFrame(TABLES[name](samples, arguments)))}\n", flush=True)


if __name__ == "__main__":
    main()
