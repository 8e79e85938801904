"""What sctumor's own benchmark methods share: QC, copy number and the calling rule."""

from collections.abc import Callable

import pandas as pd
from anndata import AnnData

from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.network.training import limit_torch_threads
from sctumor.algorithms.network.variants import ModelVariants
from sctumor.benchmark.catalog import Job
from sctumor.io.counts import open_counts
from sctumor.pp.qc import build_sample
from sctumor.reference.gene_sets import load_signatures
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.summary import SampleMetadata
from sctumor.schema.types import Ints
from sctumor.tl.calling import add_calls, create_training_config
from sctumor.tl.copy_number import add_copy_number


def prepare_sample(job: Job) -> tuple[AnnData, Options]:
    """From the same file as every other method. Its cells have passed QC already, so no threshold applies."""
    options = Options(seed=job.seed, min_genes=1, min_counts=0, max_mito_percent=100)
    with open_counts(job.counts) as raw:
        return build_sample(raw, SampleMetadata("sample"), options), options


def call_with_defaults(job: Job) -> pd.Series:
    sample, options = prepare_sample(job)
    add_copy_number(sample, options)
    add_calls(sample, options)
    calls: pd.Series = sample.obs[keys.CALL]
    return calls


def build_model_variants(sample: AnnData, options: Options) -> ModelVariants:
    """`sample` has passed QC, and gets its copy number here."""
    add_copy_number(sample, options)
    caller = Caller(Sample(sample), CopyNumber.from_anndata(sample), options.seed)
    return ModelVariants(caller, load_signatures(), create_training_config(options))


def call_with_clustering(job: Job, find_clusters: Callable[[ModelVariants], Ints]) -> pd.Series:
    """sctumor's calls, with the result of `find_clusters` replacing the embedding's clusters."""
    with limit_blas_threads(), limit_torch_threads():
        variants = build_model_variants(*prepare_sample(job))
        return variants.caller.call(find_clusters(variants))[0][keys.CALL]
