"""The paper's first ablation: every edge of the CNA graph has the same weight."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("sctumor without CNA edge weights")


def predict(job: Job) -> Any:
    from sctumor.benchmark.internal_methods import call_with_clustering

    return call_with_clustering(job, lambda variants: variants.train_variant(cna_weights=False).clusters)
