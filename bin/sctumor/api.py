"""`sctumor.run`: one sample from counts to calls, without changing the input."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData
from msgspec.structs import replace

from sctumor.io.counts import is_h5ad, read_whole_h5ad
from sctumor.io.h5ad import load_counts
from sctumor.pp.in_place import copy_results
from sctumor.pp.qc import describe_sample
from sctumor.schema import keys
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.arguments import check_choice, check_counts_source, check_path
from sctumor.schema.constants import TUMOR_LINEAGES
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.slots import get_state, update_state
from sctumor.schema.types import FilePath
from sctumor.tl.analysis import AnalysisRequest, analyze_sample


@dataclass(frozen=True, repr=False)
class Result:
    cells: pd.DataFrame  # cells.tsv, indexed by barcode
    summary: dict[str, Any]  # summary.json
    adata: AnnData  # a copy of the input with the results; for a file that is no h5ad, the cells that passed QC
    segments: pd.DataFrame
    arms: pd.DataFrame
    genes: pd.DataFrame
    clone_markers: pd.DataFrame
    clone_tree: str  # Newick

    def __repr__(self) -> str:
        return f"Result(verdict={self.summary['verdict']!r}, counts={self.summary['counts']})"


def _build_result_anndata(counts: AnnData | Path, sample: AnnData) -> AnnData:
    if isinstance(counts, Path) and not is_h5ad(counts):
        sample.X = load_counts(sample.X)
        record = Sample(sample).record
        record = replace(record, metadata=replace(record.metadata, layer=None))  # that matrix is now X
        update_state(sample, {keys.IS_SAMPLE: False, keys.QC_RECORD: record.to_json()})  # the user may now edit X
        return sample
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable names are not unique")  # QC sums the columns of one gene
        adata = read_whole_h5ad(counts) if isinstance(counts, Path) else counts.to_memory(copy=True)
    copy_results(sample, adata)
    return adata


def run(
    data: AnnData | FilePath,
    *,
    outdir: FilePath | None = None,
    sample: str = "sample",
    layer: str | None = None,
    organism: str | None = None,
    assay: str | None = None,
    microns_per_unit: float | None = None,
    tumor_lineage: str | None = None,
    metadata: FilePath | None = None,
    normal_column: str | None = None,
    normal_values: str | Sequence[str] | None = None,
    normal_reference: AnnData | FilePath | None = None,
    cna: FilePath | None = None,
    signatures: FilePath | None = None,
    overrides: FilePath | None = None,
    cell_type_reference: AnnData | FilePath | None = None,
    cell_type_labels: str = Options.cell_type_labels,
    cell_type_metadata: FilePath | None = None,
    alleles: AlleleCounts | FilePath | None = None,
    bam: FilePath | None = None,
    snp_sites: FilePath | None = None,
    seed: int = Options.seed,
    min_genes: int | None = None,
    min_counts: float | None = None,
    max_mito_percent: float | None = None,
    bin_microns: int = Options.bin_microns,
    cna_engine: str = Options.cna_engine,
    max_epochs: int = Options.max_epochs,
    device: str = Options.device,
) -> Result:
    """Call the malignant cells of one sample. It raises `sctumor.InputError` on input that cannot be used.

    Parameters
    ----------
    data
        An AnnData, which is not changed, or counts in any supported format.
    outdir
        Also write the files of `sctumor run` here.
    sample, layer, organism, assay, microns_per_unit, metadata, normal_column, normal_values
        As in `pp.run_qc`.
    min_genes, min_counts, max_mito_percent
        As in `pp.run_qc`.
    bin_microns
        As in `io.read_counts`.
    normal_reference, cna, cna_engine
        As in `tl.infer_copy_number`.
    tumor_lineage, signatures, overrides, alleles, max_epochs, device
        As in `tl.call_malignant_cells`.
    bam, snp_sites
        As in `io.count_alleles`, in place of `alleles`.
    cell_type_reference, cell_type_labels, cell_type_metadata
        As in `tl.annotate_cell_types`.
    seed
        Seed of every random choice.
    """
    check_choice("tumor_lineage", tumor_lineage, TUMOR_LINEAGES)
    thresholds = {"min_genes": min_genes, "min_counts": min_counts, "max_mito_percent": max_mito_percent}
    settings: dict[str, Any] = thresholds | {"bin_microns": bin_microns, "max_epochs": max_epochs}
    request = AnalysisRequest(
        data if isinstance(data, AnnData) else check_path("data", data),
        describe_sample(sample, organism, metadata, normal_column, normal_values, assay, microns_per_unit, layer),
        Options(seed=seed, cna_engine=cna_engine, device=device, cell_type_labels=cell_type_labels, **settings),
        tumor_lineage,
        check_path("cna", cna),
        check_path("signatures", signatures),
        check_counts_source("normal_reference", normal_reference),
        check_path("overrides", overrides),
        alleles=alleles if isinstance(alleles, AlleleCounts) else check_path("alleles", alleles),
        bam=check_path("bam", bam),
        snp_sites=check_path("snp_sites", snp_sites),
        cell_type_reference=check_counts_source("cell_type_reference", cell_type_reference),
        cell_type_metadata=check_path("cell_type_metadata", cell_type_metadata),
    )
    with analyze_sample(request, None if outdir is None else Path(outdir)) as results:
        segments, arms, genes, markers = map(results.get_table, keys.CLONE_TABLES)
        cells, summary, tree = (
            results.build_cell_table(),
            results.summary.to_dict(),
            get_state(results.adata)[keys.CLONE_TREE],
        )
        adata = _build_result_anndata(request.counts, results.adata)
        return Result(cells, summary, adata, segments, arms, genes, markers, tree)
