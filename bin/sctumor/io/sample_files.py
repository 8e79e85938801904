"""The files under samples/<sample>/."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.blocks import map_blocks, sum_by_group
from sctumor.io.formats.hd_bins import expand_to_source_bins
from sctumor.io.h5ad import COUNTS_KEY, finish_h5ad, make_storable, write_counts
from sctumor.io.output_files import OutputDirectory
from sctumor.io.tables import write_json, write_tsv
from sctumor.pp.in_place import open_called_sample
from sctumor.runtime.threads import limit_blas_threads, map_in_threads
from sctumor.schema import keys
from sctumor.schema.constants import NOT_CELLS, SEG_COLUMNS, get_directory_name, get_h5ad_name
from sctumor.schema.disk_matrix import DiskMatrix
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import get_owned_entries, get_state, get_user_columns
from sctumor.schema.types import FilePath, Ints

TABLE_FILES = (
    "summary.json", "cells.tsv", "loupe.csv", "segments.seg", "malignant_pseudobulk.tsv", "clone_tree.nwk",
    *(f"{key}.tsv" for key in keys.CLONE_TABLES),
)  # fmt: skip
FIGURE_FILES = tuple(f"{name}.{suffix}" for name in ("qc", "embedding", "cna_heatmap") for suffix in ("png", "pdf"))
SLIDE_FILES = ("tumor_map.png", "tumor_map.pdf")
GENE_COLUMNS = ["chromosome", "start", "end", "n_cells", "human_symbol"]
PUBLISHED_OBSM = (keys.CNA_MATRIX, keys.EMBEDDING, keys.UMAP, keys.SPATIAL)


@contextmanager
def stage_sample_files(
    outdir: Path, sample: str, inputs: Collection[Path | None] = ()
) -> Iterator[tuple[Path, h5py.File]]:
    """A staging directory, and the sample's h5ad open in it. A user's file that the results would replace is
    reported before any work."""
    directory = OutputDirectory(outdir, f"call {sample}", "summary.json", inputs, SLIDE_FILES)
    directory.check_names([get_h5ad_name(sample), *TABLE_FILES, *FIGURE_FILES])
    with directory.stage_files() as staging, h5py.File(staging / get_h5ad_name(sample), "w") as h5ad:
        yield staging, h5ad


def _copy_counts(results: SampleResults, h5ad: h5py.File) -> None:
    counts = results.counts
    if isinstance(counts, DiskMatrix):
        h5ad.copy(counts.group, COUNTS_KEY)
    else:
        is_integer = all(map_blocks(lambda block, _: (block.data == np.rint(block.data)).all(), counts, "Checking"))
        blocks = map_blocks(lambda block, _: block, counts, "Writing")
        write_counts(h5ad, blocks, len(results.genes), np.int32 if is_integer else np.float32)


def _finish_sample_h5ad(results: SampleResults, h5ad: h5py.File) -> None:
    cells = results.cells.filter([*keys.CELL_COLUMNS, *keys.SLIDE_COLUMNS]).reset_index(drop=True)
    cells[keys.CALL] = cells[keys.CALL].cat.set_categories(["malignant", "normal", "uncertain"])
    obs = pd.concat([cells, get_user_columns(results.adata).reset_index(drop=True)], axis=1)
    matrices, entries = (get_owned_entries(results.adata, registry) for registry in (keys.OWNED_OBSM, keys.OWNED_UNS))
    bins = {key: value for key, value in get_state(results.adata).items() if key == keys.INPUT_BINS}
    slots = {
        "obs": make_storable(obs.set_axis(results.adata.obs_names)),
        "var": make_storable(results.genes[GENE_COLUMNS]),
        "obsm": {key: matrices[key] for key in PUBLISHED_OBSM if key in matrices},
        "uns": {key: entries[key] for key in (keys.CNA_BINS, keys.SPATIAL) if key in entries}
        | {keys.STATE: {keys.SUMMARY: results.summary.to_json()} | bins},
    }
    finish_h5ad(h5ad, slots)


def _build_loupe_table(cells: pd.DataFrame, source_bins: Ints | None) -> pd.DataFrame:
    """Loupe takes every column but Barcode for a category, so numbers are left out, and so are empty droplets."""
    cells = cells[~cells[keys.REASON].isin(NOT_CELLS)]
    names = (keys.CALL, keys.LINEAGE, keys.CLONE, keys.REGION, keys.PREDICTED_CELL_TYPE)
    columns = [name for name in names if name in cells and cells[name].count()]
    table = cells[columns] if source_bins is None else expand_to_source_bins(cells[columns], source_bins)
    return table.add_prefix("sctumor_").rename_axis("Barcode").reset_index()


def _compute_pseudobulk(results: SampleResults) -> pd.DataFrame:
    """Summed counts of the malignant cells, without doublets."""
    cells = results.cells
    selected = (cells[keys.CALL] == "malignant").to_numpy() & ~cells[keys.DOUBLET].to_numpy(bool)
    sums = np.zeros(len(results.genes))
    if selected.any():
        sums = sum_by_group(results.counts, selected.astype(int) - 1, 1)[0].round(3)
    is_integer = (sums == np.rint(sums)).all()
    return pd.DataFrame({"gene": results.genes.index, "counts": sums.astype(np.int64) if is_integer else sums})


@limit_blas_threads()
def write_sample_files(results: SampleResults, directory: Path, h5ad: h5py.File) -> None:
    """`directory` and `h5ad` are from `stage_sample_files`. `h5ad` may have the counts already."""
    cells = results.build_cell_table()

    def write_tables() -> None:
        write_json(results.summary.to_dict(), directory / "summary.json")
        write_tsv(_compute_pseudobulk(results), directory / "malignant_pseudobulk.tsv")
        if COUNTS_KEY not in h5ad:
            _copy_counts(results, h5ad)
        _finish_sample_h5ad(results, h5ad)
        write_tsv(_build_loupe_table(cells, get_state(results.adata).get(keys.INPUT_BINS)), directory / "loupe.csv")
        write_tsv(cells.reset_index(), directory / "cells.tsv")
        state = get_state(results.adata)  # the results of an earlier release lack some entries
        for key in state.keys() & set(keys.CLONE_TABLES):
            write_tsv(results.get_table(key), directory / f"{key}.tsv")
        if keys.CLONE_TREE in state:
            (directory / "clone_tree.nwk").write_text(state[keys.CLONE_TREE] + "\n", encoding="utf-8")
        segments = results.get_table(keys.SEGMENTS)[list(SEG_COLUMNS)].rename(columns=SEG_COLUMNS)
        segments["ID"] = [f"{get_directory_name(results.summary.sample)}_{clone}" for clone in segments["ID"]]
        write_tsv(segments, directory / "segments.seg")

    def write_figures() -> None:
        from sctumor.pl import sample as plots
        from sctumor.pl.style import save_figure

        figures = {"qc": plots.plot_qc, "embedding": plots.plot_embedding, "cna_heatmap": plots.plot_cna_heatmap}
        if results.positions is not None:
            figures["tumor_map"] = plots.plot_tumor_map
        for name, plot in figures.items():
            save_figure(plot(results.adata), directory / f"{name}.png")

    list(map_in_threads(lambda write: write(), [write_tables, write_figures]))


def write_results(adata: AnnData, directory: FilePath) -> None:
    """Write a called sample's files, as `sctumor run` does.

    Parameters
    ----------
    adata
        A sample after `tl.call_malignant_cells`.
    directory
        Where to write. An earlier result there is replaced, but never a file of the user's.
    """
    with open_called_sample(adata) as results:
        inputs = [adata.filename] if adata.isbacked else []
        with stage_sample_files(Path(directory), results.summary.sample, inputs) as (staging, h5ad):
            write_sample_files(results, staging, h5ad)
