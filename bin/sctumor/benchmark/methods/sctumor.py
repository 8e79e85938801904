"""sctumor, with its defaults and no named or borrowed normal cells."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("sctumor")


def predict(job: Job) -> Any:
    from sctumor.benchmark.internal_methods import call_with_defaults

    return call_with_defaults(job)
