"""Cancer-Finder's infer.py, from the user's checkout (`code`) and checkpoint (`model`), on genes x cells counts."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("Cancer-Finder", outside=True, packaged=False)


def predict(job: Job) -> Any:
    import subprocess
    import sys

    import pandas as pd

    if job.code is None or job.model is None:
        sys.exit("Give its checkout as code, and its checkpoint as model.")
    job.read_counts().T.write_h5ad("genes_by_cells.h5ad")
    arguments = [f"--ckp={job.model}", "--matrix=genes_by_cells.h5ad", "--out=out.csv"]
    subprocess.run([sys.executable, "-u", job.code / "infer.py", *arguments], check=True)
    return pd.read_csv("out.csv", index_col="sample")["predict"]
