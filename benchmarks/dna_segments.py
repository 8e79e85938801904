"""The correlation of inferred copy number with the DNA segments of the cell line NCI-N87, for benchmarks/clones.py."""

import subprocess
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import sctumor
from sctumor.algorithms.blocks import log_normalize
from sctumor.algorithms.qc.genes import map_genes
from sctumor.schema.constants import SEG_COLUMNS
from sctumor.schema.types import Floats
from sctumor.tl.infercnvpy_engine import infer_windows

SAMPLE = "Andor_NCI-N87"
# The peers need normal cells. The file has none, so they get 10x cells of another study.
REFERENCE = "BroadCRC_C121"


def look_up_segments(segments: pd.DataFrame, genes: pd.DataFrame) -> Floats:
    """The log2_ratio at each gene's start, interpolated between segments."""
    values = pd.Series(np.nan, genes.index)
    for chromosome, table in segments.sort_values("start").groupby("chromosome"):
        starts = genes["start"][genes["chromosome"] == chromosome]
        values[starts.index] = np.interp(
            starts, table[["start", "end"]].to_numpy().ravel(), table["log2_ratio"].repeat(2)
        )
    return values.to_numpy()


def run_kopya(executable: Path, adata: anndata.AnnData, normal_barcodes: pd.Index) -> pd.DataFrame:
    """The mean of its subclones' segments."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        adata.write_h5ad(directory / "counts.h5ad")
        (directory / "normal.txt").write_text("\n".join(normal_barcodes))
        arguments = ["--anndata", "counts.h5ad", "--out-dir", "out", "--sample", "s"]
        arguments += ["--norm-cell-names", "normal.txt"] * bool(len(normal_barcodes))
        subprocess.run([executable, "run", *arguments], cwd=directory, check=True, capture_output=True)
        table = pd.read_csv(directory / "out/s_clones.seg", sep="\t").set_axis(list(SEG_COLUMNS), axis=1)
    return table.groupby(["chromosome", "start", "end"], as_index=False)["log2_ratio"].mean()


def run_infercnvpy(interpreter: Path, adata: anndata.AnnData, normal_barcodes: pd.Index) -> pd.DataFrame:
    """The tumor cells' mean in each window. Without normal cells, its reference is the mean of all cells."""
    mapping, counts = map_genes(adata.var_names, None, None), sparse.csr_array(adata.X)
    genes = mapping.genes.iloc[mapping.column].assign(column=np.arange(adata.n_vars))
    genes = genes[genes["chromosome"].str.fullmatch(r"chr\d+") & ~genes.index.duplicated()]
    genes, is_normal = genes.sort_values(["chromosome", "start"]), adata.obs_names.isin(normal_barcodes)
    logged = log_normalize(counts, counts.sum(axis=1))[:, genes["column"]]
    reference = logged[is_normal | ~is_normal.any()].mean(axis=0)[None]
    values, windows, _ = infer_windows(interpreter, logged, genes, reference)
    return windows.assign(end=windows["start"], log2_ratio=values[~is_normal].mean(axis=0))


def compare_with_dna(data: Path, environments: Path | None) -> pd.DataFrame:
    """Pearson's r over the autosomal genes of genes.tsv, with the cell line alone and beside normal cells."""
    tumor, other = (anndata.read_h5ad(data / f"cells/{name}.h5ad") for name in (SAMPLE, REFERENCE))
    normal = other[other.obs["malignant"] == "normal"].copy()
    normal.X = sparse.csr_matrix(normal.X).minimum(tumor.X.max())  # the cell line's counts are clipped
    dna = pd.read_csv(data / f"truth/{SAMPLE}.segments.tsv", sep="\t")
    dna["log2_ratio"] = np.log2(dna["copy_number"])
    inputs = {
        "Alone": (tumor, normal.obs_names[:0]),
        "With normal cells": (anndata.concat([tumor, normal]), normal.obs_names),
    }
    rows: dict[str, dict[str, float]] = {}
    for column, (adata, normal_barcodes) in inputs.items():
        result = sctumor.run(anndata.AnnData(adata.X, adata.obs[[]], adata.var))
        genes = result.genes[(result.genes["clone"] == "clone1") & (result.genes["chromosome"] != "chrX")]
        estimates = {"sctumor": genes["log2_ratio"].to_numpy()}
        if environments is not None:
            tables = {
                "infercnvpy": run_infercnvpy(environments.resolve() / "infercnvpy/bin/python", adata, normal_barcodes),
                "kopya": run_kopya(environments.resolve() / "kopya/bin/kopya", adata, normal_barcodes),
            }
            estimates |= {tool: look_up_segments(table, genes) for tool, table in tables.items()}
        for tool, values in estimates.items():
            rows.setdefault(tool, {})[column] = pd.Series(values).corr(pd.Series(look_up_segments(dna, genes)))
    return pd.DataFrame(rows).T.rename_axis("Tool").reset_index()
