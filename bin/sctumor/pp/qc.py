"""Quality control: from an input's counts to a sample."""

import logging
from collections.abc import Sequence
from numbers import Real
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.qc.clusters import cluster_cells
from sctumor.algorithms.qc.filters import filter_barcodes
from sctumor.algorithms.qc.light_chains import CLONOTYPE_GENES
from sctumor.algorithms.qc.lineage import assign_lineages
from sctumor.algorithms.qc.markers import CellMarkers, measure_markers
from sctumor.algorithms.qc.slide import SpotLayout, locate_spots
from sctumor.io.annotations import find_named_cells
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.io.h5ad import create_anndata
from sctumor.pp.cleaning import CountsCleaner
from sctumor.pp.in_place import convert_input, copy_results, open_counts_file
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata, check_choice, check_layer, check_path
from sctumor.schema.constants import ASSAYS, LINEAGES, ORGANISMS
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.sample import name_clusters
from sctumor.schema.slide import Slide
from sctumor.schema.slots import add_columns, add_obsm, add_uns, update_state
from sctumor.schema.summary import QcRecord, QcSummary, SampleMetadata
from sctumor.schema.types import FilePath

MIN_CELLS = 10
MAX_CELLS = 3_000_000

logger = logging.getLogger(__name__)


def describe_sample(
    sample: str,
    organism: str | None = None,
    metadata: FilePath | None = None,
    normal_column: str | None = None,
    normal_values: str | Sequence[str] | None = None,
    assay: str | None = None,
    microns_per_unit: float | None = None,
    layer: str | None = None,
) -> SampleMetadata:
    """Check the sample sheet's columns that QC uses."""
    if not isinstance(sample, str) or not sample:
        raise InputError(f"sample is {sample!r}; it must be a name.")
    check_choice("organism", organism, ORGANISMS)
    check_choice("assay", assay, ASSAYS)
    if (normal_column is None) != (normal_values is None):
        raise InputError("normal_column and normal_values go together: give both or neither.")
    if microns_per_unit is not None and not (isinstance(microns_per_unit, Real) and 0 < microns_per_unit < np.inf):
        raise InputError(f"microns_per_unit is {microns_per_unit}; it must be above 0.")
    if normal_values is not None and not isinstance(normal_values, str):
        normal_values = ";".join(map(str, np.atleast_1d(normal_values)))
    path = None if metadata is None else str(check_path("metadata", metadata))
    return SampleMetadata(
        sample, organism, path, normal_column, normal_values, assay, microns_per_unit, check_layer(layer)
    )


def _count_filtered(reasons: pd.Series) -> dict[str, int]:
    """Barcodes by reason. Too few or too many remaining cells is an error."""
    filtered = {str(reason): int(count) for reason, count in reasons.value_counts().items() if reason and count}
    cell_count = len(reasons) - sum(filtered.values())
    if cell_count < MIN_CELLS:
        details = "".join(f"; {count} filtered for '{reason}'" for reason, count in filtered.items())
        raise InputError(f"Only {cell_count} of {len(reasons)} barcodes pass QC, and {MIN_CELLS} are needed{details}.")
    if cell_count > MAX_CELLS:
        raise InputError(f"{cell_count:,} cells pass QC; the limit for one sample is {MAX_CELLS:,}.")
    return filtered


def _round_metrics(metrics: pd.DataFrame) -> pd.DataFrame:
    totals = metrics[keys.TOTAL_COUNTS].round(2)
    rounded = {keys.TOTAL_COUNTS: totals.astype(np.int64) if (totals == np.rint(totals)).all() else totals}
    return metrics.assign(**rounded, **{keys.MITO_PERCENT: metrics[keys.MITO_PERCENT].round(2)})


def _add_layout(sample: AnnData, layout: SpotLayout) -> None:
    if layout.positions is not None:
        add_columns(sample, pd.DataFrame(layout.positions.round(1), columns=list(keys.COORDINATES)))
        add_obsm(sample, keys.SPATIAL, layout.positions)
    if layout.image is not None:  # as scanpy and squidpy look for it
        diameter = 0.8 * (layout.summary.spacing or 0)
        factors = {"tissue_hires_scalef": layout.summary.pixels_per_unit, "spot_diameter_fullres": diameter}
        add_uns(sample, keys.SPATIAL, {"slide": {"images": {"hires": layout.image}, "scalefactors": factors}})


@limit_blas_threads()
def build_sample(raw: RawCounts, metadata: SampleMetadata, options: Options, file: h5py.File | None = None) -> AnnData:
    """Filter, cluster and type the cells. Their counts are streamed into `file`, or else kept in memory."""
    is_named = np.zeros(len(raw.annotations), bool)
    if metadata.normal_column is not None and metadata.normal_values is not None:
        table_path = Path(metadata.metadata) if metadata.metadata else None
        is_named = find_named_cells(raw.annotations, table_path, metadata.normal_column, metadata.normal_values)
    cleaner = CountsCleaner(raw, metadata.organism)
    excluded = cleaner.find_host_cells()
    default_slide = None if raw.slide is None or raw.slide.is_segmented else raw.slide
    slide = {"spatial": raw.slide or Slide(), "cells": None, None: default_slide}[metadata.assay]
    if slide is not None and slide.in_tissue is not None:
        excluded["outside the tissue"] = ~slide.in_tissue

    metrics = cleaner.measure_barcodes()
    reasons, thresholds = filter_barcodes(
        metrics.table, excluded, options.min_counts, options.min_genes, options.max_mito_percent
    )
    passed, filtered = (reasons == "").to_numpy(), _count_filtered(reasons)
    layout = None if slide is None else locate_spots(slide, passed, metadata.microns_per_unit)
    counts = cleaner.select_cells(passed, np.int32 if metrics.is_integer else np.float32, file)
    totals = np.maximum(metrics.nuclear_counts[passed], 1e-9)
    to_molecules, symbols = 1 / counts.molecule_units, counts.genes.index
    is_usable = ~cleaner.is_mitochondrial & ~symbols.str.match(CLONOTYPE_GENES, case=False)
    clustering = cluster_cells(counts.matrix, totals, to_molecules, is_usable, symbols.to_numpy(str), options.seed)
    lineages = np.array(assign_lineages(clustering.profiles, counts.genes["human_symbol"]))
    is_doublet = clustering.doublet & (slide is None)  # every spot is a mixture
    annotations, organism = raw.annotations[passed], cleaner.gene_map.organism
    markers = CellMarkers.create_empty(len(totals))
    if slide is None:
        markers = measure_markers(
            counts.matrix, counts.genes, annotations, totals, to_molecules, clustering, lineages, organism
        )

    medians = metrics.table[passed].median()
    summary = QcSummary(
        matrix=raw.source,
        units=cleaner.units.name,
        log_base=cleaner.units.log_base,
        genes=len(counts.genes),
        gene_match_rate=round(cleaner.gene_map.match_rate, 4),
        thresholds=thresholds,
        filtered=filtered,
        doublets=int(is_doublet.sum()),
        median_counts=round(float(medians[keys.TOTAL_COUNTS]), 1),
        median_genes=float(medians[keys.GENE_COUNT]),
        median_mito_percent=round(float(medians[keys.MITO_PERCENT]), 2),
    )
    record = QcRecord(
        metadata,
        organism,
        len(totals),
        summary,
        None if layout is None else layout.summary,
        options.get_step_options("qc"),
        markers.merged_signs,
    )
    barcodes = _round_metrics(metrics.table)
    sample = create_anndata(counts.matrix, annotations.set_axis(barcodes.index[passed]), counts.genes)
    state = {keys.QC_RECORD: record.to_json(), keys.BARCODES: barcodes.assign(**{keys.QC_REASON: reasons.array})}
    update_state(sample, state | {keys.IS_SAMPLE: True})
    if slide is not None and slide.source_bins is not None:
        update_state(sample, {keys.INPUT_BINS: slide.source_bins})
    columns = {
        keys.DOUBLET: is_doublet,
        keys.LINEAGE: pd.Categorical(lineages[clustering.clusters], LINEAGES),
        keys.EXPRESSION_CLUSTER: name_clusters(clustering.clusters),
        keys.CLUSTER_INDEX: clustering.clusters.astype(np.int32),
        keys.ROW_INDEX: np.arange(len(totals), dtype=np.int32),
        keys.NUCLEAR_COUNTS: totals,
        keys.MOLECULE_UNIT: counts.molecule_units,
        keys.NAMED_NORMAL: is_named[passed],
        keys.LIGHT_CHAIN: markers.light_chains,
        keys.RESEMBLANCE: markers.resemblance,
    }
    add_columns(sample, barcodes[passed].assign(**columns))
    add_obsm(sample, keys.NEIGHBORS, clustering.neighbors)
    if layout is not None:
        add_obsm(sample, keys.COMPONENTS, clustering.components)
        _add_layout(sample, layout)
    logger.info("QC: %d of %d barcodes pass, on %s (%s).", len(totals), len(passed), raw.source, summary.units)
    return sample


def run_qc(
    adata: AnnData,
    *,
    sample: str = "sample",
    layer: str | None = None,
    organism: str | None = None,
    assay: str | None = None,
    microns_per_unit: float | None = None,
    metadata: FilePath | None = None,
    normal_column: str | None = None,
    normal_values: str | Sequence[str] | None = None,
    min_genes: int | None = None,
    min_counts: float | None = None,
    max_mito_percent: float | None = None,
    seed: int = Options.seed,
) -> None:
    """Mark the cells that fail quality control, and give the others a cluster, a lineage and a doublet flag.

    It adds `passed_qc`, `qc_reason`, `total_counts`, `n_genes`, `mito_percent`, `doublet`, `expression_cluster` and
    `lineage` to `adata.obs`, and removes earlier results of sctumor. No cell or gene is dropped.

    Parameters
    ----------
    adata
        One sample.
    sample
        The sample's name, for the summary and for overrides.
    layer
        The matrix to use: `X`, `raw` or a layer's name. By default, of those with all genes, the nearest to raw counts.
    organism
        `human` or `mouse`. By default it is found from the gene names.
    assay
        `cells` or `spatial`. By default an object with `obsm["spatial"]` is a slide.
    microns_per_unit
        A slide's scale, where `uns["spatial"]` does not give it.
    metadata
        A table of cell annotations by barcode, for those that `obs` lacks.
    normal_column
        The annotation that marks cells known to be normal.
    normal_values
        Its values for those cells.
    min_genes
        Filter cells with fewer detected genes. By default it is found from the sample.
    min_counts
        Filter cells with fewer counts. By default it is found from the sample.
    max_mito_percent
        Filter cells with a higher mitochondrial percentage. By default only those with few genes are.
    seed
        Seed of every random choice.
    """
    check_anndata("adata", adata)
    options = Options(seed=seed, min_genes=min_genes, min_counts=min_counts, max_mito_percent=max_mito_percent)
    description = describe_sample(
        sample, organism, metadata, normal_column, normal_values, assay, microns_per_unit, layer
    )
    with open_counts_file(adata) as file:
        copy_results(build_sample(convert_input(adata, layer), description, options, file), adata)
