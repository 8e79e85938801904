"""scMalignantFinder on counts, with the user's model (model.joblib, ordered_feature.tsv) or trained on the cohort.

As its README recommends for carcinomas, it classifies only the epithelial cells. All others are normal.
Its own feature list is a download. The genes that differ most between the training labels replace it.
"""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("scMalignantFinder", "CC BY-NC-ND 4.0", outside=True, trains=True)
FEATURES_PER_LABEL = 1000


def _write_training(job: Job) -> dict[str, str]:
    from pathlib import Path

    import scanpy

    training = job.read_training()
    training.obs["Raw_annotation"] = training.obs["label"]
    training.write_h5ad("training.h5ad")
    scanpy.pp.normalize_total(training, target_sum=1e4)
    scanpy.pp.log1p(training)
    scanpy.tl.rank_genes_groups(training, "label", method="t-test", n_genes=FEATURES_PER_LABEL)
    names = training.uns["rank_genes_groups"]["names"]
    Path("features.txt").write_text("\n".join(sorted({*names["Tumor"], *names["Normal"]})))
    return {"train_h5ad_path": "training.h5ad", "feature_path": "features.txt"}


def predict(job: Job) -> Any:
    import pandas as pd
    from scMalignantFinder import classifier

    adata = job.read_counts()
    labels, is_epithelial = pd.Series("Normal", adata.obs_names), adata.obs["lineage"] == "epithelial"
    if is_epithelial.any():
        source = _write_training(job) if job.model is None else {"pretrain_dir": str(job.model)}
        model = classifier.scMalignantFinder(
            adata[is_epithelial].copy(), norm_type=True, n_thread=job.threads, **source
        )
        model.load()
        labels[is_epithelial] = model.predict().obs["scMalignantFinder_prediction"].astype(str)
    return labels
