"""One sample written in each format, by that format's own writer or specification. Each returns the path to read."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse


def normalize_per_10k(adata):
    return sparse.csr_matrix(adata.X.multiply(1e4 / adata.X.sum(axis=1)))


def write_h5ad(adata, path, x=None, raw=None, **slots):
    output = anndata.AnnData(adata.X if x is None else x, adata.obs, adata.var, **slots)
    output.raw = raw
    output.write_h5ad(path / "s.h5ad")
    return path / "s.h5ad"


def write_tenx_h5(adata, path, version):
    """As Cell Ranger's documentation lays the file out; version 3 also has an antibody."""
    counts = sparse.hstack([adata.X, np.full((adata.n_obs, version - 2), 5000)], "csr")
    names = np.array([*adata.var_names, "CD3_TotalSeqB"][: counts.shape[1]], "S")
    with h5py.File(path / "s.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group.update(data=counts.data, indices=counts.indices.astype(np.int64), indptr=counts.indptr)
        group.update(shape=counts.shape[::-1], barcodes=adata.obs_names.to_numpy("S"))
        if version == 3:
            feature_types = np.array(["Gene Expression"] * adata.n_vars + ["Antibody Capture"], "S")
            group.create_group("features").update(name=names, id=names, feature_type=feature_types)
        else:
            group.update(gene_names=names, genes=names)
    return path / "s.h5"


def write_tenx_directory(adata, path, prefix="", genes="features", suffix=".gz"):
    opener = gzip.open if suffix else open
    with opener(path / f"{prefix}matrix.mtx{suffix}", "wb") as file:
        io.mmwrite(file, adata.X.T)
    features = pd.DataFrame({"id": adata.var_names, "name": adata.var_names, "kind": "Gene Expression"})
    features.iloc[:, : 3 if suffix else 2].to_csv(
        path / f"{prefix}{genes}.tsv{suffix}", sep="\t", header=False, index=False
    )
    adata.obs[[]].to_csv(path / f"{prefix}barcodes.tsv{suffix}", header=False)
    return path


def write_table(adata, path, name="s.csv", genes_in_rows=True, **options):
    frame = pd.DataFrame(adata.X.toarray(), adata.obs_names, adata.var_names)
    (frame.T if genes_in_rows else frame).to_csv(path / name, **options)
    return path / name


def write_spreadsheet_csv(adata, path):
    lines = write_table(adata, path, sep=";").read_text().replace(";1;", ";1,0;").splitlines()
    (path / "s.csv").write_bytes(
        "\r\n".join(["\ufeffCounts of run 7;;", ";;", *lines[:9], ";;;", *lines[9:], ""]).encode()
    )
    return path / "s.csv"


def write_loom(adata, path):
    """By the format's specification, version 3."""
    with h5py.File(path / "s.loom", "w") as file:
        file["matrix"] = adata.X.T.toarray().astype(np.float32)
        file["layers/spliced"] = file["matrix"][:] // 2
        file["row_attrs/Gene"], file["col_attrs/CellID"] = list(adata.var_names), list(adata.obs_names)
        file["col_attrs/X_umap"] = np.zeros((adata.n_obs, 2))
    return path / "s.loom"


def write_3ca_directory(adata, path):
    io.mmwrite(path / "Exp_data_UMIcounts.mtx", adata.X.T)
    io.mmwrite(path / "Exp_data_TPM.mtx", 100 * normalize_per_10k(adata).T)
    (path / "Genes.txt").write_text("".join(f'"{gene}"\n' for gene in adata.var_names))
    adata.obs.rename_axis("cell_name").to_csv(path / "Cells.csv")
    return path


def write_cell_ranger_2_run(adata, path):
    (inner := path / "outs/filtered_gene_bc_matrices/GRCh38").mkdir(parents=True)
    write_tenx_directory(adata, inner, "", "genes", "")
    return path


def write_cellxgene_h5ad(adata, path):
    """Identifiers that are newer than our tables, with the symbols beside them, and counts in raw."""
    var = pd.DataFrame(
        {"feature_name": pd.Categorical(adata.var_names)}, [f"ENSG9{index:010d}" for index in range(adata.n_vars)]
    )
    renamed = anndata.AnnData(adata.X, adata.obs, var)
    return write_h5ad(renamed, path, normalize_per_10k(adata).log1p(), raw=renamed)
