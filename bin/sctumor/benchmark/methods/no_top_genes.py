"""The paper's third ablation: retrained without the genes most correlated with the embedding."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("sctumor without its top genes")


def predict(job: Job) -> Any:
    from sctumor.algorithms.network.variants import ModelVariants
    from sctumor.benchmark.internal_methods import call_with_clustering
    from sctumor.schema.types import Ints

    def find_clusters(variants: ModelVariants) -> Ints:
        top_features = variants.find_top_features(variants.train_variant())
        return variants.train_variant(excluded=top_features).clusters

    return call_with_clustering(job, find_clusters)
