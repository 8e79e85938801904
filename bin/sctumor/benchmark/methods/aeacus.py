"""aeacus, with the model that it ships or the user's model directory."""

from typing import Any

from sctumor.benchmark.catalog import Job, Method

ABOUT = Method("aeacus", "BSD-3-Clause", outside=True)


def predict(job: Job) -> Any:
    from aeacus import Profiler

    # The model was trained on log1p(CPM). Its "tpm_log1p" does not rescale, and the input may be TPM / 10 or reads.
    profiler = Profiler(job.read_counts(), pretrain_dir=job.model, norm_type="cpm_log1p")
    return profiler.load().profile().obs["malignancy_call"]
