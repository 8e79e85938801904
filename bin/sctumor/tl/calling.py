"""Calling malignant cells: embed the cells, test the clusters, pool them into clones, and call each cell."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.calling.detection_limit import measure_detection_limit
from sctumor.algorithms.calling.observation.spots import label_tumor_regions
from sctumor.algorithms.calling.overrides import apply_overrides
from sctumor.algorithms.clones.assignment import CloneAssigner
from sctumor.algorithms.clones.description import describe_clones
from sctumor.algorithms.layout import compute_umap
from sctumor.algorithms.network.config import TrainingConfig
from sctumor.algorithms.network.features import find_signature_columns
from sctumor.algorithms.qc.donors import MIN_SEX_CELLS, infer_sex
from sctumor.io.gene_sets import read_signatures
from sctumor.io.h5ad import make_storable
from sctumor.io.overrides import read_sample_overrides
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.arguments import check_anndata, check_choice, check_path
from sctumor.schema.constants import TUMOR_LINEAGES
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.options import Options
from sctumor.schema.overrides import Override
from sctumor.schema.sample import Sample, name_clusters
from sctumor.schema.slots import add_columns, add_obsm, update_state
from sctumor.schema.types import FilePath
from sctumor.tl.alleles import load_sample_alleles
from sctumor.tl.cell_types import add_cell_types
from sctumor.tl.copy_number import add_smoothed_matrix, ensure_copy_number
from sctumor.tl.steps import remove_calls, update_sample
from sctumor.tl.summary import build_summary

logger = logging.getLogger(__name__)


def create_training_config(options: Options) -> TrainingConfig:
    return TrainingConfig(seed=options.seed, max_epochs=options.max_epochs, device=options.device)


def _infer_sample_sex(caller: Caller, calls: pd.Series) -> str | None:
    """From its normal cells if it has enough, since tumors lose Y and XIST."""
    sample, rows = caller.sample, caller.subset.rows
    is_normal = (calls == "normal").to_numpy()[rows]
    has_normal_cells = is_normal.sum() >= MIN_SEX_CELLS
    molecules = (sample.to_molecules[rows] * (is_normal | ~has_normal_cells)) @ caller.subset.counts
    return infer_sex(pd.Series(molecules, sample.genes.index.str.upper()), has_normal_cells)


@limit_blas_threads()
def add_calls(
    adata: AnnData,
    options: Options,
    tumor_lineage: str | None = None,
    signatures: Path | None = None,
    overrides: Sequence[Override] = (),
    alleles: AlleleCounts | None = None,
) -> None:
    """`adata` is a sample with its copy number. `alleles` has one row for each of its cells."""
    from sctumor.algorithms.network.embedding import embed_cells  # it imports torch

    remove_calls(adata)
    sample, copy_number = Sample(adata, alleles), CopyNumber.from_anndata(adata)
    feature_columns = find_signature_columns(sample.genes, read_signatures(signatures))
    caller = Caller(sample, copy_number, options.seed, tumor_lineage)
    subset = caller.subset
    embedding = embed_cells(sample, copy_number, subset, feature_columns, create_training_config(options))
    cells, decision = caller.call(embedding.clusters[subset.rows])
    assigner = CloneAssigner(caller.evidence, options.seed)
    cells[keys.CLONE] = assigner.assign_clones(cells[keys.CLONE], embedding.clusters)
    cells[keys.CLUSTER] = name_clusters(embedding.clusters)
    detection_limit = measure_detection_limit(caller, np.asarray(decision.call == "malignant"), options.seed)
    override_summary = None
    if overrides:
        cells, decision, override_summary = apply_overrides(
            cells, sample.cluster_names, overrides, decision, sample.all_barcodes
        )
    if sample.positions is not None:
        cells[keys.REGION] = label_tumor_regions(sample.positions, (cells[keys.CALL] == "malignant").to_numpy())
    sex = _infer_sample_sex(caller, cells[keys.CALL])
    clones = describe_clones(caller.evidence, cells[keys.CLONE], assigner.measure_support(cells[keys.CLONE]), sex)
    add_columns(adata, cells)
    add_obsm(adata, keys.EMBEDDING, embedding.latent)
    add_obsm(adata, keys.UMAP, compute_umap(embedding.latent, subset.rows, options.seed))

    arguments = {"tumor_lineage": tumor_lineage, "signatures": None if signatures is None else signatures.name}
    call_options = options.get_step_options("call") | arguments
    summary = build_summary(
        caller, decision, clones.summaries, sex, detection_limit, embedding.summary, override_summary, call_options
    )
    tables = {key: make_storable(table) for key, table in clones.tables.items()}
    update_state(adata, {keys.SUMMARY: summary.to_json(), keys.CLONE_TREE: clones.tree, **tables})
    logger.info("Verdict: %s. %s", summary.verdict, summary.why)


def call_malignant_cells(
    adata: AnnData,
    *,
    tumor_lineage: str | None = None,
    signatures: FilePath | None = None,
    overrides: FilePath | None = None,
    alleles: AlleleCounts | FilePath | None = None,
    max_epochs: int = Options.max_epochs,
    device: str = Options.device,
    seed: int = Options.seed,
) -> None:
    """Call each cell malignant, normal, uncertain or filtered.

    `pp.run_qc` and `tl.infer_copy_number` run first if they have not, with their defaults and this `seed`. It adds the
    columns of cells.tsv to `adata.obs`, `X_deepmalignant` and `X_umap` to `adata.obsm`, and `summary` (JSON text),
    `segments`, `arms`, `genes`, `clone_markers` and `clone_tree` (Newick text) to `adata.uns["sctumor"]`.

    Parameters
    ----------
    adata
        One sample: single cells or a slide.
    tumor_lineage
        The lineage that may be malignant, where it is not the usual one.
    signatures
        A GMT file, or a list of genes, in place of the model's nine signature groups.
    overrides
        A table of calls that you set yourself. Its `sample` is the name given to `pp.run_qc`.
    alleles
        Allele counts: Numbat's table, a directory of cellsnp-lite, or the result of `io.count_alleles`.
    max_epochs
        Stop training here if the loss has not converged.
    device
        `auto`, `cpu` or `cuda`.
    seed
        Seed of every random choice.
    """
    check_anndata("adata", adata)
    check_choice("tumor_lineage", tumor_lineage, TUMOR_LINEAGES)
    options = Options(seed=seed, max_epochs=max_epochs, device=device)
    signature_path, override_path = check_path("signatures", signatures), check_path("overrides", overrides)
    with update_sample(adata, seed) as sample:
        rules = read_sample_overrides(override_path, Sample(sample).name)
        allele_counts = load_sample_alleles(sample, alleles)
        ensure_copy_number(sample, seed, tumor_lineage)
        add_calls(sample, options, tumor_lineage, signature_path, rules, allele_counts)
        add_cell_types(sample, seed)
        add_smoothed_matrix(sample)
