"""Between a user's AnnData and the sample that the steps work on.

The user's has every barcode, any gene names and any scale of values. The sample has the cells that passed QC, with
cleaned counts. Results are copied from the sample to the user's object, and the sample is rebuilt from them.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sctumor.io.formats.h5ad import convert_anndata
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.io.h5ad import create_anndata
from sctumor.pp.cleaning import CountsCleaner
from sctumor.runtime.temporary import create_temporary_directory
from sctumor.schema import keys, slots
from sctumor.schema.arguments import check_anndata
from sctumor.schema.errors import InputError
from sctumor.schema.sample import Sample, SampleResults
from sctumor.schema.summary import QcRecord
from sctumor.schema.types import Bools

# The entries of uns["sctumor"] that describe one object, and are not copied to the other.
LOCAL_STATE = (keys.IS_SAMPLE, keys.BARCODES, keys.OWNED_OBS, keys.OWNED_OBSM, keys.OWNED_UNS)


def is_sample(adata: AnnData) -> bool:
    return bool(slots.get_state(adata).get(keys.IS_SAMPLE, False))


def convert_input(adata: AnnData, layer: str | None = None) -> RawCounts:
    """`adata` as an input, without the obs columns that sctumor added."""
    return replace(convert_anndata(adata, layer), annotations=slots.get_user_columns(adata))


@contextmanager
def open_counts_file(adata: AnnData) -> Iterator[h5py.File | None]:
    """A temporary file for the cleaned counts if `adata` is backed, since they may not fit in memory."""
    if not adata.isbacked:
        yield None
        return
    with (
        create_temporary_directory(Path(tempfile.gettempdir())) as directory,
        h5py.File(directory / "counts.h5", "w") as file,
    ):
        yield file


def _find_passed_rows(adata: AnnData) -> Bools:
    if keys.PASSED_QC not in slots.list_owned_columns(adata):  # a result directory's h5ad has no others
        return np.ones(adata.n_obs, bool)
    return adata.obs[keys.PASSED_QC].to_numpy(bool)


def _expand_rows(values: Any, passed: Bools) -> Any:
    """One row for each barcode. A filtered one's is NaN, or zero in an integer or mostly filtered matrix."""
    if passed.all():
        return values
    if isinstance(values, pd.DataFrame):
        return values.set_axis(np.flatnonzero(passed)).reindex(range(len(passed)))
    if passed.mean() < 0.5:  # an unfiltered matrix has millions of empty droplets
        rows = sparse.csr_array(values)
        indptr = rows.indptr[np.r_[0, passed.cumsum()]]
        return sparse.csr_array((rows.data, rows.indices, indptr), (len(passed), values.shape[1]))
    expanded = np.full((len(passed), *values.shape[1:]), np.nan if values.dtype.kind == "f" else 0, values.dtype)
    expanded[passed] = values
    return expanded


def _copy_entries(source: AnnData, target: AnnData) -> None:
    """The entries of uns that are the same in a sample and in the user's object."""
    for key, value in slots.get_owned_entries(source, keys.OWNED_UNS).items():
        slots.add_uns(target, key, value)
    slots.update_state(target, {key: value for key, value in slots.get_state(source).items() if key not in LOCAL_STATE})


def copy_results(sample: AnnData, adata: AnnData) -> None:
    """Replace sctumor's results in the user's `adata` with those in `sample`, which was made from it."""
    if sample is adata:
        return
    table = Sample(sample).build_barcode_table()
    if len(table) != adata.n_obs:  # as from a result directory, `adata` has only the cells that passed
        barcodes, table = slots.get_state(sample)[keys.BARCODES], table[table[keys.PASSED_QC]]
    else:
        barcodes = None
    passed = table[keys.PASSED_QC].to_numpy()
    slots.remove_results(adata)
    if barcodes is not None:
        slots.update_state(adata, {keys.BARCODES: barcodes})
    slots.add_columns(adata, table)
    for key, values in slots.get_owned_entries(sample, keys.OWNED_OBSM).items():
        expanded = _expand_rows(values, passed)
        slots.add_obsm(adata, key, expanded.set_axis(adata.obs_names) if isinstance(values, pd.DataFrame) else expanded)
    _copy_entries(sample, adata)


def _recover_barcodes(adata: AnnData) -> pd.DataFrame | None:
    """Every input barcode's QC metrics and reason, if `adata` has only the passing cells and they are unchanged."""
    state = slots.get_state(adata)
    barcodes = state.get(keys.BARCODES)
    if barcodes is None or not adata.obs_names.equals(barcodes.index[barcodes[keys.QC_REASON] == ""]):
        return None
    return barcodes


def select_sample(adata: AnnData, counts: Any = None, genes: pd.DataFrame | None = None) -> AnnData:
    """The sample of the results in `adata`. It has no X unless `counts` and `genes` are given."""
    if is_sample(adata):
        return adata
    passed = _find_passed_rows(adata)
    owned = adata.obs[slots.list_owned_columns(adata)]
    sample = create_anndata(counts, slots.get_user_columns(adata)[passed], genes)
    reasons = owned[keys.QC_REASON].array if keys.QC_REASON in owned else pd.Categorical([""] * adata.n_obs)
    barcodes = _recover_barcodes(adata)
    if barcodes is None:
        barcodes = owned[list(keys.QC_METRICS)].assign(**{keys.QC_REASON: reasons})
    slots.update_state(sample, {keys.IS_SAMPLE: True, keys.BARCODES: barcodes})
    columns = owned[passed].drop(columns=[keys.PASSED_QC, keys.QC_REASON], errors="ignore")
    slots.add_columns(sample, columns.astype(dict.fromkeys(columns.select_dtypes("boolean"), bool)))
    for key, values in slots.get_owned_entries(adata, keys.OWNED_OBSM).items():
        rows = values if passed.all() else values[passed]
        slots.add_obsm(sample, key, rows.toarray() if sparse.issparse(rows) else rows)
    _copy_entries(adata, sample)
    return sample


@contextmanager
def open_sample(adata: AnnData, organism: str) -> Iterator[tuple[AnnData, bool]]:
    """The sample with its counts, and whether they are those that QC measured.

    The counts are cleaned again, since the user may have normalized or subset `adata` in the meantime.
    """
    if is_sample(adata):
        yield adata, True
        return
    record = slots.get_state(adata).get(keys.QC_RECORD)
    layer = None if record is None else QcRecord.parse_json(record).metadata.layer
    cleaner, passed = CountsCleaner(convert_input(adata, layer), organism), _find_passed_rows(adata)
    if not passed.any():
        raise InputError("adata has no cell that passed QC.")
    totals = cleaner.measure_barcodes().table[keys.TOTAL_COUNTS].to_numpy()[passed]
    with open_counts_file(adata) as file:
        counts = cleaner.select_cells(passed, np.float32, file)
        sample = select_sample(adata, counts.matrix, counts.genes)
        is_unchanged = np.allclose(totals, sample.obs[keys.TOTAL_COUNTS].to_numpy(float), rtol=1e-6, atol=0.01)
        if not is_unchanged:
            sample.obs[keys.TOTAL_COUNTS] = totals
        yield sample, is_unchanged


def select_results(adata: AnnData, name: str = "adata") -> SampleResults:
    """The calls in `adata`, without the counts. `name` is the caller's parameter, for error messages."""
    check_anndata(name, adata)
    if keys.SUMMARY not in slots.get_state(adata) or keys.CALL not in slots.list_owned_columns(adata):
        raise InputError(f"{name} has no calls. Run sctumor.tl.call_malignant_cells, or use sctumor.io.read_results.")
    return SampleResults(select_sample(adata))


@contextmanager
def open_called_sample(adata: AnnData, name: str = "adata") -> Iterator[SampleResults]:
    """The calls in `adata` with the counts. To keep what a step adds, pass its `.adata` to `copy_results`."""
    with open_sample(adata, select_results(adata, name).summary.organism) as (sample, _):
        yield SampleResults(sample)
