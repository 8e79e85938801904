"""`sctumor commot`.

It runs in the commot package's environment, which has Python 3.11, NumPy 1 and no click. So it uses argparse, and
imports nothing from sctumor.
"""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("signals", type=Path, metavar="NPZ", help="The output of `sctumor signals`.")
    parser.add_argument("--output", type=Path, required=True, metavar="NPY", help="For `sctumor spatial --flows`.")
    parser.add_argument("--iterations", type=int, default=10_000, help="commot's cot_nitermax. Default: its own.")


def main(arguments: Namespace) -> None:
    import anndata
    import commot
    import numpy as np
    import pandas as pd
    from scipy import sparse

    signals = dict(np.load(arguments.signals))
    # Complexes are resolved already, so each ligand and each receptor is one gene to commot.
    genes = [f"{side[0]}{index}" for side in ("ligands", "receptors") for index in range(signals[side].shape[1])]
    pairs = [(f"l{i}", f"r{j}", "all") for i, j in zip(signals["ligand_of"], signals["receptor_of"], strict=True)]
    levels = sparse.csr_matrix(np.hstack([signals["ligands"], signals["receptors"]]))
    adata = anndata.AnnData(levels, var=pd.DataFrame(index=genes), obsm={"spatial": signals["positions"]})
    start = time.perf_counter()
    commot.tl.spatial_communication(
        adata, "db", pd.DataFrame(pairs), dis_thr=float(signals["limit"]), cot_nitermax=arguments.iterations
    )
    print(f"commot solved {len(pairs)} pairs in {time.perf_counter() - start:.1f} s")
    plans = (adata.obsp[f"commot-db-{ligand}-{receptor}"].tocsr() for ligand, receptor, _ in pairs)
    flows = [np.asarray(plan[signals["sender"], signals["receiver"]], np.float32).ravel() for plan in plans]
    with arguments.output.open("wb") as file:
        np.save(file, np.column_stack(flows))
