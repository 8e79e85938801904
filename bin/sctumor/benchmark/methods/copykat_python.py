"""The Python port of CopyKAT, on a genes x cells table of raw counts."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("CopyKAT (Python port)", "Artistic-2.0", outside=True)


def predict(job: Job) -> Any:
    import pandas as pd
    from copykat import copykat

    adata = job.read_counts()
    genome = "mm10" if adata.uns["organism"] == "mouse" else "hg20"
    # Not `to_df`: its columns are sparse, and CopyKAT's sums of those are boolean.
    counts = pd.DataFrame(adata.X.T.toarray(), adata.var_names, adata.obs_names)
    result = copykat(counts, sam_name="sample", plot_genes=False, genome=genome, n_cores=job.threads)
    return result.prediction.set_index("cell.names")["copykat.pred"]
