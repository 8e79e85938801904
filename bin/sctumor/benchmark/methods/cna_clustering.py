"""Leiden on the CNA profiles themselves, then sctumor's calling rule."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("CNA clustering without the network")


def predict(job: Job) -> Any:
    from sctumor.algorithms.network.graph import cluster_embedding
    from sctumor.benchmark.internal_methods import call_with_clustering

    return call_with_clustering(job, lambda variants: cluster_embedding(variants.profiles, job.seed))
