"""Copy number from infercnvpy, which runs in an interpreter of its own."""

import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.algorithms.blocks import build_indicator_matrix, log_normalize, map_blocks
from sctumor.algorithms.cna.axis import GeneAxis
from sctumor.algorithms.cna.external import merge_bins
from sctumor.runtime.software import find_infercnvpy_interpreter
from sctumor.runtime.temporary import create_temporary_directory
from sctumor.schema.errors import InputError
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats, Ints, Sparse

WINDOW_GENES, STEP_GENES = 100, 10  # infercnvpy's defaults


def _run_worker(interpreter: Path, adata: anndata.AnnData) -> dict[str, Any]:
    with create_temporary_directory(Path(tempfile.gettempdir())) as directory:
        adata.write_h5ad(directory / "input.h5ad")
        command: list[str | Path] = [interpreter, "-P", Path(__file__).with_name("infercnvpy_worker.py"), directory]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode == -signal.SIGKILL or "MemoryError" in process.stderr:
            raise MemoryError("infercnvpy ran out of memory.")
        if process.returncode:
            raise RuntimeError(f"infercnvpy exited with status {process.returncode}: {process.stderr[-150:]}")
        with np.load(directory / "output.npz") as output:
            return dict(output)


def infer_windows(
    interpreter: Path, logged: Sparse, genes: pd.DataFrame, reference: Floats
) -> tuple[Floats, pd.DataFrame, str]:
    """infercnvpy's cells x windows matrix, the gene at each window's center, and its version."""
    genes = genes[["chromosome", "arm", "start", "end"]].astype({"chromosome": str})
    output = _run_worker(
        interpreter, anndata.AnnData(sparse.csr_matrix(logged), var=genes, uns={"reference": reference})
    )
    windows = []
    for chromosome in output["chromosomes"]:
        here = genes[genes["chromosome"] == chromosome]
        first = np.arange(0, max(len(here) - WINDOW_GENES, 0) + 1, STEP_GENES)
        windows.append(here.iloc[first + min(WINDOW_GENES, len(here)) // 2])
    return output["values"], pd.concat(windows).reset_index(drop=True), str(output["version"])


def run_infercnvpy(sample: Sample, axis: GeneAxis, group: Ints, normal: Bools) -> tuple[Floats, pd.DataFrame, str]:
    """infercnvpy against the sample's verified normal groups, and its version."""
    interpreter = find_infercnvpy_interpreter()
    genes, totals = sample.genes.iloc[axis.columns], sample.totals
    logged = sparse.vstack(
        list(map_blocks(lambda b, rows: log_normalize(b[:, axis.columns], totals[rows]), sample.counts, "Normalizing"))
    )
    if not normal.any():
        raise InputError("infercnvpy needs normal cells, and this sample has no verified ones. Use the default engine.")
    label = np.where(normal, group, -1)
    sizes = np.bincount(label[normal], minlength=group.max() + 1)
    reference = (build_indicator_matrix(label, len(sizes)) @ logged).toarray()[sizes > 0] / sizes[sizes > 0, None]
    values, windows, version = infer_windows(interpreter, logged, genes, reference)
    return *merge_bins(values, windows), version
