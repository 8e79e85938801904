"""Run one peer for benchmarks/cell_types.py, in an environment with singler, celltypist, liana and scikit-learn<1.8.

python benchmarks/cell_type_peers.py METHOD DIR

It reads DIR/query.h5ad and, to predict labels, DIR/reference.h5ad. It writes DIR/result.tsv.
"""

import sys
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse


def read_normalized(path: Path, is_logged: bool = True) -> anndata.AnnData:
    adata = anndata.read_h5ad(path)
    values = sparse.csr_matrix(adata.X.multiply(1e4 / adata.X.sum(axis=1)), dtype=np.float32)
    adata.X = values.log1p() if is_logged else values
    return adata


def run_singler(directory: Path) -> pd.DataFrame:
    import singler

    query, reference = (read_normalized(directory / f"{name}.h5ad") for name in ("query", "reference"))
    start = time.process_time()
    result = singler.annotate_single(
        test_data=query.X.T.astype(np.float64),
        test_features=list(query.var_names),
        ref_data=reference.X.T.toarray().astype(np.float64) / np.log(2),
        ref_features=list(reference.var_names),
        ref_labels=list(reference.obs["label"]),
    )
    return pd.DataFrame({"label": list(result["best"]), "seconds": time.process_time() - start})


def run_celltypist(directory: Path) -> pd.DataFrame:
    import celltypist

    query, reference = (read_normalized(directory / f"{name}.h5ad") for name in ("query", "reference"))
    start = time.process_time()
    # A short SGD run selects 100 genes a label, and the model is trained on those.
    weights = celltypist.train(reference, "label", use_SGD=True, max_iter=5).classifier
    genes = weights.features[np.unique(np.argsort(-np.abs(weights.coef_))[:, :100])]
    model = celltypist.train(reference[:, genes].copy(), "label", check_expression=False, max_iter=100)
    labels = celltypist.annotate(query, model).predicted_labels["predicted_labels"]
    return pd.DataFrame({"label": labels.to_numpy(), "seconds": time.process_time() - start})


def run_liana(directory: Path) -> pd.DataFrame:
    import liana

    query, pairs = read_normalized(directory / "query.h5ad", is_logged=False), pd.read_csv(directory / "pairs.csv")
    start = time.process_time()
    table = liana.mt.geometric_mean(
        query, "label", resource=pairs, expr_prop=0.1, min_cells=10, n_perms=500, use_raw=False, inplace=False
    )
    return table.assign(seconds=time.process_time() - start)


if __name__ == "__main__":
    run_peer = {"SingleR": run_singler, "CellTypist": run_celltypist, "LIANA": run_liana}[sys.argv[1]]
    run_peer(Path(sys.argv[2])).to_csv(Path(sys.argv[2]) / "result.tsv", sep="\t", index=False)
