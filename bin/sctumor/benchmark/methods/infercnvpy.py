"""infercnvpy as its tutorial runs it: immune cells as the reference, Leiden on CNV, a score for each cluster.

The tutorial then picks the tumor clusters manually. Here they are those that score above 95% of the reference cells
or, with no reference, above the midpoint of the lowest and the highest cluster.
"""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("infercnvpy", "BSD-3-Clause", outside=True)
IMMUNE_LINEAGES = ("t", "nk", "b", "plasma", "myeloid", "mast")


def predict(job: Job) -> Any:
    import multiprocessing

    import infercnvpy
    import numpy as np
    import scanpy

    # Under forkserver, Python 3.14's default, infercnvpy's workers would import the main script and scanpy again.
    multiprocessing.set_start_method("fork", force=True)
    adata = job.read_counts()
    scanpy.pp.normalize_total(adata, target_sum=1e4)
    scanpy.pp.log1p(adata)
    adata = adata[:, adata.var["end"] > 0].copy()
    reference_lineages = [name for name in IMMUNE_LINEAGES if (adata.obs["lineage"] == name).any()]
    reference = {"reference_key": "lineage", "reference_cat": reference_lineages} if reference_lineages else {}
    infercnvpy.tl.infercnv(adata, n_jobs=job.threads, **reference)
    infercnvpy.tl.pca(adata)
    infercnvpy.pp.neighbors(adata, random_state=job.seed)
    infercnvpy.tl.leiden(adata, random_state=job.seed)
    infercnvpy.tl.cnv_score(adata)
    score = adata.obs["cnv_score"].astype(float)
    reference_values = abs(adata.obsm["X_cnv"][adata.obs["lineage"].isin(reference_lineages).to_numpy()])
    threshold = (
        np.quantile(np.asarray(reference_values.mean(axis=1)), 0.95)
        if reference_lineages
        else (score.min() + score.max()) / 2
    )
    return score > threshold
