"""Copy-number inference."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.blocks import stack_slices
from sctumor.algorithms.clones.gene_segments import find_gene_segments
from sctumor.algorithms.cna.axis import GeneAxis
from sctumor.algorithms.cna.external import align_matrix
from sctumor.algorithms.cna.inference import estimate_copy_number, find_reference_profiles
from sctumor.io.cna_matrix import read_cna_matrix
from sctumor.io.counts import open_counts
from sctumor.io.h5ad import make_storable
from sctumor.pp.in_place import convert_input
from sctumor.pp.qc import build_sample
from sctumor.runtime.software import find_infercnvpy_interpreter
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata, check_choice, check_path
from sctumor.schema.constants import TUMOR_LINEAGES
from sctumor.schema.copy_number import CopyNumber, ReferenceProfiles
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.slots import add_obsm, add_uns, get_state
from sctumor.schema.summary import SampleMetadata
from sctumor.schema.types import Bools, FilePath, Floats, Ints
from sctumor.tl.infercnvpy_engine import run_infercnvpy
from sctumor.tl.steps import remove_calls, update_sample

logger = logging.getLogger(__name__)


@limit_blas_threads()
def build_reference_profiles(counts: AnnData | Path, options: Options) -> ReferenceProfiles:
    """The profiles of a data set that is known to hold only normal cells."""
    metadata = SampleMetadata("reference")
    try:
        if isinstance(counts, Path):
            with open_counts(counts, options.bin_microns) as raw:
                sample = build_sample(raw, metadata, options)
        else:
            sample = build_sample(convert_input(counts), metadata, options)
        return find_reference_profiles(Sample(sample), options.seed, all_normal=True)
    except InputError as error:
        raise InputError(f"The normal reference cannot be used. {error}") from error


@limit_blas_threads()
def add_copy_number(
    adata: AnnData,
    options: Options,
    profiles: Sequence[ReferenceProfiles] = (),
    matrix_path: Path | None = None,
    tumor_lineage: str | None = None,
) -> None:
    """`adata` is a sample. `profiles` are other samples' normal cells, and `matrix_path` replaces inference."""
    sample, versions = Sample(adata), dict[str, str]()

    def load_matrix(axis: GeneAxis, group: Ints, in_baseline: Bools) -> tuple[Floats, pd.DataFrame]:
        if matrix_path is not None:
            table = read_cna_matrix(matrix_path, adata.obs_names, sample.all_barcodes)
            return align_matrix(table, sample.record.organism, matrix_path.name)
        values, bins, versions["infercnvpy"] = run_infercnvpy(sample, axis, group, in_baseline)
        return values, bins

    engine = "file" if matrix_path is not None else options.cna_engine
    result = estimate_copy_number(sample, options.seed, profiles, engine, load_matrix, tumor_lineage)
    record = msgspec.structs.replace(result.record, options=options.get_step_options("cna"), versions=versions)
    replace(result, record=record).add_to(adata)
    logger.info("Copy number: %d bins, against %s.", record.cna.bins, ", ".join(record.reference.sources))


def _find_neutral_bins(adata: AnnData, bins: pd.DataFrame) -> tuple[Ints, dict[str, Bools]]:
    """Each cell's clone, and each clone's bins that are at its zero level. There are none before the call."""
    if (segments := get_state(adata).get(keys.SEGMENTS)) is None:
        return np.empty(adata.n_obs), {}
    by_clone = {
        str(name): (table["state"] == "neutral").to_numpy()[find_gene_segments(table, bins)]
        for name, table in segments.groupby("clone", observed=True)
    }
    return adata.obs[keys.CLONE].to_numpy(object), {name: mask for name, mask in by_clone.items() if mask.any()}


@limit_blas_threads()
def add_smoothed_matrix(adata: AnnData) -> None:
    """X_cnv, as infercnvpy lays it out. No step reads it, so it is added last, when other arrays have been freed.

    A clone's cells are centered on its neutral segments, and other cells on their median.
    """
    copy_number = CopyNumber.from_anndata(adata)
    bins = copy_number.bins
    first_bin = pd.Series(range(len(bins))).groupby(bins["chromosome"].to_numpy()).min()
    labels, neutral_bins = _find_neutral_bins(adata, bins)

    def smooth_cells(rows: slice) -> Floats:
        values = copy_number.get_smoothed(rows).copy()
        for label, is_neutral in neutral_bins.items():
            if (in_clone := labels[rows] == label).any():
                values[in_clone] -= values[np.ix_(in_clone, is_neutral)].mean(axis=1, keepdims=True)
        return values

    add_obsm(adata, keys.CNA_MATRIX, stack_slices(smooth_cells, adata.n_obs))
    add_uns(adata, keys.CNA_BINS, {"chr_pos": first_bin.to_dict(), "bins": make_storable(bins)})


def ensure_copy_number(adata: AnnData, seed: int, tumor_lineage: str | None) -> None:
    if keys.COPY_NUMBER not in get_state(adata):
        add_copy_number(adata, Options(seed=seed), tumor_lineage=tumor_lineage)


def infer_copy_number(
    adata: AnnData,
    *,
    normal_reference: AnnData | FilePath | None = None,
    cna: FilePath | None = None,
    cna_engine: str = Options.cna_engine,
    tumor_lineage: str | None = None,
    seed: int = Options.seed,
) -> None:
    """Infer each cell's copy number against a diploid baseline. QC runs first if it has not.

    It adds `obsm["X_cnv"]`, `uns["cnv"]` and `obs["baseline"]`, and removes earlier calls.

    Parameters
    ----------
    adata
        One sample.
    normal_reference
        Normal cells from the same platform, as an AnnData or in any counts format. They join the baseline.
    cna
        A ready cells x bins CNA matrix, in place of inference.
    cna_engine
        `sctumor` or `infercnvpy`.
    tumor_lineage
        As given to `tl.call_malignant_cells`. Cells that it makes uncertain are left out of the baseline.
    seed
        Seed of every random choice.
    """
    check_anndata("adata", adata)
    check_choice("tumor_lineage", tumor_lineage, TUMOR_LINEAGES)
    options, matrix_path = Options(seed=seed, cna_engine=cna_engine), check_path("cna", cna)
    reference = (
        normal_reference if isinstance(normal_reference, AnnData) else check_path("normal_reference", normal_reference)
    )
    if cna_engine == "infercnvpy":
        find_infercnvpy_interpreter()
    with update_sample(adata, seed) as sample:
        profiles = [] if reference is None else [build_reference_profiles(reference, options)]
        add_copy_number(sample, options, profiles, matrix_path, tumor_lineage)
        remove_calls(sample)
        add_smoothed_matrix(sample)
