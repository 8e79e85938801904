"""Each input format: the time and memory of `sctumor qc` at two sizes, and the calls from normalized values.

python benchmarks/formats.py CELLS_DIR [--rscript RSCRIPT]

With an Rscript that has SeuratObject, a Seurat file is timed too.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import writers
from simulate import format_markdown, select_cells, thin_counts
from speed import measure_command

import sctumor

CELL_COUNTS = (2000, 20_000)
SEURAT_SCRIPT = """
counts <- as(Matrix::readMM("matrix.mtx"), "CsparseMatrix")
dimnames(counts) <- list(read.delim("features.tsv", header = FALSE)[[2]], readLines("barcodes.tsv"))
saveRDS(SeuratObject::CreateSeuratObject(counts), "s.rds")
"""


def write_dense_csv(adata: anndata.AnnData, path: Path) -> Path:
    """pandas takes minutes over a table this wide."""
    with (path / "s.csv").open("w") as file:
        file.write(",".join(["gene", *adata.obs_names]) + "\n")
        text = np.arange(adata.X.max() + 1).astype(str).astype(object)
        for gene, row in zip(adata.var_names, adata.X.T.tocsr(), strict=True):
            file.write(",".join([gene, *text[row.toarray()[0]]]) + "\n")
    return path / "s.csv"


def get_child_cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def measure_formats(cells: Path, rscript: Path | None) -> pd.DataFrame:
    def write_seurat(adata: anndata.AnnData, path: Path) -> Path:
        subprocess.run(
            [rscript, "-e", SEURAT_SCRIPT],
            cwd=writers.write_tenx_directory(adata, path, suffix=""),
            check=True,
            capture_output=True,
        )
        return path / "s.rds"

    formats = {
        "h5ad": writers.write_h5ad,
        "10x HDF5": lambda adata, path: writers.write_tenx_h5(adata, path, 3),
        "Matrix Market": lambda adata, path: writers.write_tenx_directory(adata, path, suffix=""),
        "loom": writers.write_loom,
        "CSV": write_dense_csv,
    } | ({"Seurat .rds": write_seurat} if rscript else {})
    source, rows = anndata.read_h5ad(cells / "Gaydosik2019_skin-HC1.h5ad"), {name: {"Format": name} for name in formats}
    for cell_count in CELL_COUNTS:
        rng = np.random.default_rng(cell_count)
        adata = thin_counts(select_cells(source, rng.integers(source.n_obs, size=cell_count)), 0.6, rng)
        for name, write in formats.items():
            with tempfile.TemporaryDirectory() as directory:
                command = ["sctumor", "qc", write(adata, Path(directory)), "--output", Path(directory, "qc")]
                start = get_child_cpu_seconds()
                seconds, memory = measure_command(command)
            figures = {"s": f"{seconds:.1f}", "CPU s": f"{get_child_cpu_seconds() - start:.1f}", "GB": f"{memory:.2f}"}
            rows[name] |= {f"{cell_count:,} cells, {unit}": figure for unit, figure in figures.items()}
    return pd.DataFrame(rows.values())


def compare_normalized_inputs(cells: Path) -> pd.DataFrame:
    samples, rows = pd.read_csv(cells / "samples.tsv", sep="\t").query("group == 'solid'"), []
    for file in samples["file"]:
        adata = anndata.read_h5ad(cells / file)
        expected, scaled = sctumor.run(adata).cells["call"], writers.normalize_per_10k(adata)
        matrices = {"per million": 100 * scaled, "log of per 10,000": scaled.log1p()}
        rows.append(
            {
                name: (sctumor.run(anndata.AnnData(matrix, adata.obs[[]], adata.var)).cells["call"] == expected).mean()
                for name, matrix in matrices.items()
            }
        )
    return pd.DataFrame(rows).agg(["mean", "min"]).rename_axis("Same call").reset_index()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", type=Path)
    parser.add_argument("--rscript", type=Path)
    arguments = parser.parse_args()
    print(
        format_markdown(measure_formats(arguments.cells, arguments.rscript)),
        format_markdown(compare_normalized_inputs(arguments.cells)),
        sep="\n\n",
    )
