"""DeepMalignant as published, with sctumor's signatures: all cells, 1,000 epochs, a mixture."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("DeepMalignant as published (our implementation)")


def predict(job: Job) -> Any:
    from sctumor.benchmark.internal_methods import prepare_sample
    from sctumor.benchmark.published import call_as_published
    from sctumor.schema.sample import Sample

    return call_as_published(Sample(prepare_sample(job)[0]), job.seed)
