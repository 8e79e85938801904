"""The paper's second ablation: a plain autoencoder of expression, with no graph."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("sctumor without attention")


def predict(job: Job) -> Any:
    from sctumor.benchmark.internal_methods import call_with_clustering

    return call_with_clustering(job, lambda variants: variants.train_variant(graph=False).clusters)
