"""Embedding and clustering a cohort's malignant cells with SCellBOW."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.blocks import sample_stratified_rows
from sctumor.algorithms.layout import compute_umap
from sctumor.algorithms.survival.cells import find_malignant_rows
from sctumor.algorithms.survival.composition import count_subpopulations
from sctumor.algorithms.survival.doc2vec import MIN_KNOWN_GENES, Model
from sctumor.algorithms.survival.embedding import align_batches, cluster_vectors, compute_directions, compute_embedding
from sctumor.algorithms.survival.markers import find_marker_genes, score_pathways
from sctumor.io.design import read_sheet_argument
from sctumor.io.gene_sets import read_pathways
from sctumor.io.h5ad import make_storable
from sctumor.io.model_file import serialize_model
from sctumor.pp.in_place import copy_results, select_results
from sctumor.runtime.software import require_gensim
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.arguments import check_path
from sctumor.schema.constants import FORMAT_VERSION
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.slots import add_columns, add_obsm, get_state, update_state
from sctumor.schema.survival import SubpopulationSummary
from sctumor.schema.survival_data import MalignantCells, Subpopulations
from sctumor.schema.types import FilePath
from sctumor.tl.malignant_cells import (
    combine_samples,
    extract_annotated_cells,
    find_exclusion_reason,
)
from sctumor.tl.pretraining import load_or_pretrain_model
from sctumor.tl.sample_sources import SampleSource, check_unique_names, iterate_usable_samples, name_samples

LAYOUT_CELLS = 4000

logger = logging.getLogger(__name__)


@limit_blas_threads()
def add_subpopulations(
    cells: MalignantCells,
    sheet: pd.DataFrame | FilePath | None,
    pretrained: Model | None,
    gene_sets: dict[str, list[str]],
    left_out: dict[str, str],
    options: Options,
) -> None:
    counts, totals, genes = cells.counts, cells.totals, cells.genes
    samples = cells.cells[keys.SAMPLE].astype(str).reset_index(drop=True)
    design = read_sheet_argument(sheet, list(samples.unique()))
    factors = samples.to_frame().join(design, keys.SAMPLE)
    batches = pd.factorize(factors.assign(none="")[options.subpopulation_batch])[0]
    logger.info("Embedding %d malignant cells.", len(totals))
    vectors, model = compute_embedding(counts, totals, genes, pretrained, options.seed)
    known_gene_count = None if pretrained is None else pretrained.count_known_genes(model.genes)
    if known_gene_count is not None and known_gene_count < MIN_KNOWN_GENES:
        raise InputError(
            f"The pre-trained model has only {known_gene_count} of the cells' {len(model.genes)} variable genes, and "
            f"{MIN_KNOWN_GENES} are needed. Pre-train on cells of the same kind."
        )
    aligned = align_batches(vectors, batches, options.seed)
    codes = cluster_vectors(aligned, options.resolution, options.seed)
    labels = pd.Categorical.from_codes(codes, pd.Index([f"S{k + 1}" for k in range(codes.max() + 1)]))
    logger.info("Found %d subpopulations.", len(labels.categories))
    anchors = sample_stratified_rows(codes, LAYOUT_CELLS, np.random.default_rng(options.seed))
    summary = SubpopulationSummary(
        format_version=FORMAT_VERSION,
        cells=len(labels),
        samples=cells.cells[keys.SAMPLE].nunique(),
        left_out=left_out,
        genes=len(model.genes),
        pretrained_genes=known_gene_count,
        subpopulations={str(name): int(size) for name, size in labels.value_counts().items()},
        options=options.get_step_options("subpopulations"),
        versions={name: version(name) for name in ("gensim", "gseapy", "harmonypy")},
    )
    markers = find_marker_genes(counts, totals, genes, labels, batches)
    pathways = score_pathways(counts, totals, genes, labels, gene_sets)
    composition = make_storable(count_subpopulations(labels, samples, design))
    result = Subpopulations(summary, markers, pathways, serialize_model(model), composition)
    if sheet is not None:
        add_columns(cells.adata, make_storable(factors[list(design)].astype("category")))
    add_columns(cells.adata, pd.DataFrame({keys.SUBPOPULATION: labels}))
    add_obsm(cells.adata, keys.SCELLBOW, vectors)
    add_obsm(cells.adata, keys.SCELLBOW_UMAP, compute_umap(compute_directions(aligned), anchors, options.seed))
    update_state(cells.adata, {keys.SUBPOPULATIONS: result.to_entries()})


def _keep_open(cells: MalignantCells) -> nullcontext[MalignantCells]:
    return nullcontext(cells)


def _annotate_sample(adata: AnnData, name: str, cells: MalignantCells) -> None:
    """Copy the results of the sample `name` from `cells`. An earlier ranking is of other groups, and is removed."""
    results = select_results(adata)
    sample, cohort_rows = results.adata, np.flatnonzero(cells.cells[keys.SAMPLE] == name)
    indexer = np.full(sample.n_obs, -1)
    if len(cohort_rows):
        indexer[find_malignant_rows(results.cells)] = cohort_rows
    labels = pd.Categorical(cells.cells[keys.SUBPOPULATION]).take(indexer, allow_fill=True)
    add_columns(sample, pd.DataFrame({keys.SUBPOPULATION: labels}))
    for key in (keys.SCELLBOW, keys.SCELLBOW_UMAP):
        add_obsm(sample, key, np.where(indexer[:, None] >= 0, cells.adata.obsm[key][indexer], np.nan))
    update_state(sample, {keys.SUBPOPULATIONS: get_state(cells.adata)[keys.SUBPOPULATIONS]})
    get_state(sample).pop(keys.SURVIVAL, None)
    copy_results(sample, adata)


def find_subpopulations(
    samples: SampleSource | Sequence[SampleSource] | Mapping[str, SampleSource],
    *,
    sheet: pd.DataFrame | FilePath | None = None,
    subpopulation_batch: str = Options.subpopulation_batch,
    pretrain: AnnData | FilePath | None = None,
    pathways: FilePath | None = None,
    resolution: float = Options.resolution,
    seed: int = Options.seed,
) -> AnnData:
    """Embed the samples' malignant cells with SCellBOW, and cluster them.

    Each AnnData in `samples` gets `obs["subpopulation"]`, `obsm["X_scellbow"]` and `obsm["X_scellbow_umap"]`, which are
    missing for its other cells, and the cohort's `uns["sctumor"]["subpopulations"]`. That has `summary` (JSON text),
    `markers`, `pathways`, `composition` and `model`. Slides, failed samples and samples without malignant cells are
    listed in the summary's `left_out`.

    Parameters
    ----------
    samples
        A called AnnData, a sample's result directory or the pipeline's output directory; a sequence of them; or a
        mapping from names to samples. Names must be distinct. The order has no effect.
    sheet
        A table or its path, with the column `sample`, and `patient`, `condition` or both. Default: each sample is a
        patient.
    subpopulation_batch
        What the embedding is corrected for before clustering: `patient`, `sample` or `none`.
    pretrain
        Single cells to pre-train on, as an AnnData or a path; a saved `model.npz`; or an earlier result of this
        function, whose model is used. Default: the malignant cells themselves.
    pathways
        A GMT file of gene sets to score. Default: MSigDB's Hallmark sets.
    resolution
        Leiden's resolution; higher gives more subpopulations.
    seed
        Seed of every random choice.

    Returns
    -------
    The cohort's malignant cells with the same results, in memory. X has their counts on the human genes that 90% of
    the samples have, and obs has `sample`, `barcode` and the samples' own columns.
    """
    require_gensim()
    options = Options(seed=seed, resolution=resolution, subpopulation_batch=subpopulation_batch)
    gene_sets = read_pathways(check_path("pathways", pathways))
    if not isinstance(pretrain, AnnData):
        pretrain = check_path("pretrain", pretrain)
    if not (sources := name_samples(samples)):
        raise InputError("samples is empty.")
    check_unique_names((name for name, _ in sources), "Pass samples as a mapping from distinct names to samples.")
    pretrained = None if pretrain is None else load_or_pretrain_model(pretrain, options.seed)
    left_out: dict[str, str] = {}
    usable_samples = iterate_usable_samples(sources, left_out, find_exclusion_reason)
    parts = [extract_annotated_cells(results, name) for name, results in usable_samples]
    cells = combine_samples([partial(_keep_open, part) for part in parts], None)
    add_subpopulations(cells, sheet, pretrained, gene_sets, left_out, options)
    for name, source in sources:
        if not isinstance(source, Path):
            _annotate_sample(source, name, cells)
    return cells.adata
