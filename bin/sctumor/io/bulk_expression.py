"""A bulk cohort's expression: patients x genes, on a log2 scale."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sctumor.algorithms.qc.genes import map_genes
from sctumor.io.counts import open_counts
from sctumor.io.formats.h5ad import convert_anndata
from sctumor.schema.errors import InputError

MAX_PATIENTS = 12_000  # all of TCGA
MAX_LOG_VALUE = 40
MAX_MISSING = 0.2  # of a gene's values; fewer are set to its median


@dataclass(frozen=True)
class Expression:
    name: str  # of the file or parameter, for error messages
    values: pd.DataFrame
    annotations: pd.DataFrame  # an h5ad's obs
    units: str
    time_unit: str | None


def _convert_to_log_scale(values: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Counts, TPM and linear intensities become log2(per million + 1). Log values and z-scores are kept."""
    if values.max(axis=None) <= MAX_LOG_VALUE:
        return values.T.groupby(level=0).max().T, "log"
    values = values.clip(lower=0).T.groupby(level=0).sum().T
    return np.log2(values.div(values.sum(axis=1).clip(lower=1e-9), axis=0) * 1e6 + 1), "linear"


def _read_time_unit(path: Path) -> str | None:
    if not h5py.is_hdf5(path):
        return None
    with h5py.File(path, locking=False) as file:
        return str(anndata.io.read_elem(file["uns/time_unit"])) if "uns/time_unit" in file else None


def read_expression(source: AnnData | Path) -> Expression:
    name = source.name if isinstance(source, Path) else "expression"
    with open_counts(source) if isinstance(source, Path) else nullcontext(convert_anndata(source)) as raw:
        if raw.matrix.shape[0] > MAX_PATIENTS:
            raise InputError(f"{name} has {raw.matrix.shape[0]:,} samples; the limit is {MAX_PATIENTS:,}.")
        block = raw.matrix[0 : raw.matrix.shape[0]]
    genes = map_genes(raw.gene_names, raw.gene_ids, None)
    symbols = genes.genes["human_symbol"].to_numpy()[genes.column]
    values = pd.DataFrame(block.toarray() if sparse.issparse(block) else block, raw.annotations.index, symbols, "f4")
    values = values.replace([np.inf, -np.inf], np.nan)
    values = values.loc[values.notna().any(axis=1), symbols != ""]
    values = values.loc[:, values.isna().mean().to_numpy() <= MAX_MISSING]
    if values.empty:
        raise InputError(f"In {name}, every gene lacks over {MAX_MISSING:.0%} of its values.")
    filled = np.where(values.isna(), np.nanmedian(values, axis=0), values)
    logged, units = _convert_to_log_scale(pd.DataFrame(filled, values.index, values.columns))
    time_unit = _read_time_unit(source) if isinstance(source, Path) else source.uns.get("time_unit")
    return Expression(name, logged, raw.annotations, units, time_unit)
