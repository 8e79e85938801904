"""Reading a sample's result directory, of any released format version."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py
import msgspec
import pandas as pd
from anndata import AnnData

from sctumor.io.h5ad import load_counts, make_storable, read_anndata
from sctumor.io.tables import read_result_table
from sctumor.schema import keys
from sctumor.schema.arguments import check_path
from sctumor.schema.constants import FORMAT_VERSION, SEG_COLUMNS, get_directory_name, get_h5ad_name
from sctumor.schema.errors import InputError
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import update_state
from sctumor.schema.summary import SampleOutcome, SampleSummary
from sctumor.schema.types import FilePath


def read_summary(directory: Path) -> SampleSummary:
    if not (path := directory / "summary.json").is_file():
        raise InputError(f"{directory} is not a sample's result directory: it has no summary.json.")
    try:
        outcome = SampleOutcome.parse_json(path.read_bytes())
        if outcome.format_version > FORMAT_VERSION:
            raise InputError(f"{directory} was written by a later version of sctumor.")
        if outcome.verdict == "failed":
            raise InputError(f"The sample {outcome.sample} failed. {outcome.why}")
        return SampleSummary.parse_json(path.read_bytes())
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not the summary of a sample's calls: {error}.") from error


def list_sample_directories(directory: Path) -> list[Path]:
    """`directory` if it has a sample's results, or the samples' directories if it is the pipeline's --outdir."""
    if (directory / "summary.json").is_file():
        return [directory]
    for pattern in ("samples/*/summary.json", "*/summary.json"):
        if summaries := sorted(directory.glob(pattern)):
            return [path.parent for path in summaries]
    raise InputError(f"{directory} is not a result directory: it has no summary.json and no samples/*/summary.json.")


def read_sample_failure(directory: Path) -> SampleOutcome | None:
    """The summary of a failed sample. None for any other, including an invalid one, which `open_results` reports."""
    with suppress(msgspec.DecodeError):
        if (outcome := SampleOutcome.parse_json((directory / "summary.json").read_bytes())).verdict == "failed":
            return outcome
    return None


def _register_slots(adata: AnnData, summary: SampleSummary) -> None:
    """The file does not say which keys are sctumor's, but the summary implies them."""
    columns, matrices, entries = [*keys.CELL_COLUMNS], [keys.CNA_MATRIX, keys.EMBEDDING, keys.UMAP], [keys.CNA_BINS]
    if summary.merged_signs is msgspec.UNSET:  # from a release without that column, so one of its name is the user's
        columns.remove(keys.EVIDENCE)
    if summary.cell_types is msgspec.UNSET:
        columns.remove(keys.PREDICTED_CELL_TYPE)
    if summary.slide is not None:
        columns += keys.SLIDE_COLUMNS if keys.SPATIAL in adata.obsm else [keys.TUMOR_FRACTION]
        matrices.append(keys.SPATIAL)
        entries.append(keys.SPATIAL)
    owned = {keys.OWNED_OBSM: {key: key for key in matrices}, keys.OWNED_UNS: {key: key for key in entries}}
    update_state(adata, owned | {keys.OWNED_OBS: columns, keys.SUMMARY: summary.to_json()})


@contextmanager
def _open_h5ad(directory: Path, skipped: tuple[str, ...] = ()) -> Iterator[tuple[AnnData, SampleSummary]]:
    summary = read_summary(directory)
    if not h5py.is_hdf5(path := directory / get_h5ad_name(summary.sample)):
        raise InputError(f"{path} is missing or damaged.")
    with h5py.File(path, locking=False) as file:
        adata = read_anndata(file, skipped)
        _register_slots(adata, summary)
        yield adata, summary


@contextmanager
def open_results(directory: Path) -> Iterator[SampleResults]:
    """A called sample whose counts stay on disk, without its CNA matrix. They are readable until the block ends."""
    with _open_h5ad(directory, (keys.CNA_MATRIX,)) as (adata, _):
        barcodes = adata.obs[list(keys.QC_METRICS)].assign(**{keys.QC_REASON: pd.Categorical([""] * adata.n_obs)})
        update_state(adata, {keys.IS_SAMPLE: True, keys.BARCODES: barcodes})
        yield SampleResults(adata)


def read_results(directory: FilePath) -> AnnData:
    """Read a sample's results, as `sctumor run` or the pipeline wrote them in any release.

    The AnnData has the cells that passed QC, and serves every function of `sctumor.tl` and `sctumor.pl`.
    `uns["sctumor"]` has `summary` (JSON text), `cells`, which lists filtered barcodes too, and the clones' tables and
    tree, as after `tl.call_malignant_cells`.

    Parameters
    ----------
    directory
        The sample's directory, such as `results/samples/P1`.
    """
    path = check_path("directory", directory)
    with _open_h5ad(path) as (adata, summary):
        adata.X = load_counts(adata.X)
    segments = read_result_table(path / "segments.seg").rename(columns={new: old for old, new in SEG_COLUMNS.items()})
    segments["clone"] = segments["clone"].astype(str).str.removeprefix(f"{get_directory_name(summary.sample)}_")
    cells = read_result_table(path / "cells.tsv", index="barcode")
    cells[keys.DOUBLET] = cells[keys.DOUBLET].astype("boolean")
    reasons = cells[keys.REASON].where(cells[keys.CALL] == "filtered", "").astype("category")
    barcodes = cells[list(keys.QC_METRICS)].assign(**{keys.QC_REASON: reasons.array})
    tables = {
        keys.BARCODES: barcodes,
        keys.SEGMENTS: segments,
        keys.ARMS: read_result_table(path / "arms.tsv"),
        keys.CELL_TABLE: cells,
    }
    if summary.sex is not msgspec.UNSET:  # earlier releases did not write these files
        tables |= {key: read_result_table(path / f"{key}.tsv") for key in keys.CLONE_TABLES}
        update_state(adata, {keys.CLONE_TREE: (path / "clone_tree.nwk").read_text(encoding="utf-8").strip()})
    update_state(adata, {key: make_storable(table) for key, table in tables.items()})
    return adata
