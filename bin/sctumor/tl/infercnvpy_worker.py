"""Run infercnvpy in an interpreter that has it: `python -P infercnvpy_worker.py DIRECTORY`.

It reads DIRECTORY/input.h5ad, with the reference profiles in uns["reference"], and writes DIRECTORY/output.npz.
"""

import sys
from importlib.metadata import version
from pathlib import Path

import anndata
import infercnvpy
import numpy as np
import pandas as pd

if __name__ == "__main__":
    directory = Path(sys.argv[1])
    pd.set_option("mode.string_storage", "python")  # infercnvpy indexes gene names in 2D, which Arrow refuses
    adata = anndata.read_h5ad(directory / "input.h5ad")
    starts, values, _ = infercnvpy.tl.infercnv(
        adata,
        reference=adata.uns["reference"],
        dynamic_threshold=None,
        exclude_chromosomes=None,
        inplace=False,
        n_jobs=1,
        chunksize=2000,
    )
    np.savez(directory / "output.npz", chromosomes=list(starts), values=values.toarray(), version=version("infercnvpy"))
