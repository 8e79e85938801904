"""The model that SCellBOW fine-tunes: a saved one, or one pre-trained on other cells."""

import logging
from pathlib import Path

from anndata import AnnData
from scipy import sparse

from sctumor.algorithms.blocks import sample_rows
from sctumor.algorithms.survival.cells import index_human_genes, iterate_remapped_blocks
from sctumor.algorithms.survival.doc2vec import Model
from sctumor.algorithms.survival.embedding import SCALING_CELLS, pretrain_model
from sctumor.io.counts import open_counts
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.io.model_file import deserialize_model, is_model_file, read_model
from sctumor.pp.in_place import convert_input
from sctumor.pp.qc import build_sample
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.summary import SampleMetadata
from sctumor.schema.survival_data import Subpopulations, is_malignant_cells

logger = logging.getLogger(__name__)


@limit_blas_threads()
def _pretrain_on_counts(raw: RawCounts, seed: int) -> Model:
    sample = Sample(build_sample(raw, SampleMetadata("source"), Options(seed=seed)))
    rows = sample_rows(sample.adata.n_obs, SCALING_CELLS, seed)
    logger.info("Pre-training on %d cells.", len(rows))
    columns, genes = index_human_genes(sample.genes)
    counts = sparse.vstack(list(iterate_remapped_blocks(sample.counts, columns, len(genes), rows)), "csr")
    return pretrain_model(counts, sample.totals[rows], genes, seed)


def load_or_pretrain_model(source: AnnData | Path, seed: int) -> Model:
    """`source` is a model.npz, a result of `find_subpopulations`, or counts of single cells."""
    if isinstance(source, Path):
        if is_model_file(source):
            return read_model(source)
        with open_counts(source) as raw:
            return _pretrain_on_counts(raw, seed)
    if is_malignant_cells(source):
        return deserialize_model(Subpopulations.from_anndata(source).model)
    return _pretrain_on_counts(convert_input(source), seed)
