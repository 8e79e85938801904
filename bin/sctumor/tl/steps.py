"""Opening a user's AnnData for a step, with the earlier steps that it lacks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from anndata import AnnData

from sctumor.pp.in_place import LOCAL_STATE, convert_input, copy_results, open_counts_file, open_sample
from sctumor.pp.qc import build_sample
from sctumor.schema import keys
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.slots import add_columns, get_owned_entries, get_state, get_user_columns, list_owned_columns
from sctumor.schema.summary import CopyNumberRecord, QcRecord, SampleMetadata

logger = logging.getLogger(__name__)


def _check_repeatable(adata: AnnData) -> None:
    if (entries := get_state(adata).get(keys.COPY_NUMBER)) is not None:
        record = CopyNumberRecord.parse_json(entries["record"])
        if record.cna.engine != "sctumor" or record.reference.borrowed_profiles:
            raise InputError(
                "The cells or counts of adata have changed since infer_copy_number, whose arguments are not stored. "
                "Run sctumor.pp.run_qc and sctumor.tl.infer_copy_number again."
            )


@contextmanager
def update_sample(adata: AnnData, seed: int) -> Iterator[AnnData]:
    """The sample of `adata`, whose results are copied back if the block finishes.

    QC runs if it has not, and runs again with its recorded arguments if the cells or counts have changed since.
    """
    metadata, options = SampleMetadata("sample"), Options(seed=seed)
    if keys.QC_RECORD in get_state(adata):
        record = QcRecord.parse_json(get_state(adata)[keys.QC_RECORD])
        with open_sample(adata, record.organism) as (sample, is_unchanged):
            has_all_rows = np.array_equal(sample.obs.get(keys.ROW_INDEX, []), np.arange(record.cell_count))
            if is_unchanged and has_all_rows and keys.RESEMBLANCE in sample.obs:  # earlier releases did not add it
                yield sample
                copy_results(sample, adata)
                return
        _check_repeatable(adata)
        logger.warning("The cells or counts have changed since QC, so it runs again.")
        metadata, options = record.metadata, Options(**record.options)  # type: ignore[arg-type]
    with open_counts_file(adata) as file:
        sample = build_sample(convert_input(adata, metadata.layer), metadata, options, file)
        yield sample
        copy_results(sample, adata)


def remove_calls(sample: AnnData) -> None:
    """Remove what the call and later steps added, since it rests on an earlier copy number or call."""
    kept_columns = (
        *keys.QC_METRICS,
        *keys.COORDINATES,
        keys.DOUBLET,
        keys.LINEAGE,
        keys.EXPRESSION_CLUSTER,
        keys.BASELINE,
    )
    kept_matrices = (keys.SPATIAL, keys.CNA_MATRIX)
    kept_state = (*LOCAL_STATE, keys.QC_RECORD, keys.INPUT_BINS, keys.COPY_NUMBER)
    columns = sample.obs[
        [name for name in list_owned_columns(sample) if name in kept_columns or name.startswith(keys.INTERNAL_PREFIX)]
    ]
    for key in get_owned_entries(sample, keys.OWNED_OBSM):
        if key not in kept_matrices and not key.startswith(keys.INTERNAL_PREFIX):
            del sample.obsm[key]
    sample.obs = get_user_columns(sample)
    sample.uns[keys.STATE] = {key: value for key, value in get_state(sample).items() if key in kept_state} | {
        keys.OWNED_OBS: []
    }
    add_columns(sample, columns)
