"""ikarus on log CP10k, with the user's model (signatures.gmt, core_model.joblib) or trained on the cohort."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("ikarus", outside=True, trains=True)
SIGNATURE_GENES = 300  # its default


def _preprocess_counts(adata: Any) -> Any:
    from ikarus import data

    adata.var["gene_symbol"] = adata.var_names
    return data.preprocess_adata(adata)


def predict(job: Job) -> Any:
    import pandas as pd
    from ikarus import classifier, gene_list

    if job.model is not None:
        model = classifier.Ikarus(job.model / "signatures.gmt", "ikarus", adapt_signatures=True)
        model.load_core_model(job.model / "core_model.joblib")
    else:
        training, labels = _preprocess_counts(job.read_training()), ["Normal", "Tumor"]
        ranked = [gene_list.select_genes(training, "label", up, down) for up, down in (labels, labels[::-1])]
        gene_list.save_gmt([list(genes["gene_symbol"][:SIGNATURE_GENES]) for genes in ranked], labels, "ikarus")
        model = classifier.Ikarus("ikarus/signatures.gmt", "ikarus", adapt_signatures=True)
        model.fit([training], ["training"], ["label"])
    adata = _preprocess_counts(job.read_counts())
    return pd.Series(model.predict(adata, "sample"), adata.obs_names)
