"""QC, copy number and calls for one sample in one process: what `sctumor run` and `sctumor.run` share."""

import importlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import h5py
from anndata import AnnData

from sctumor.io.counts import open_counts
from sctumor.io.overrides import read_sample_overrides
from sctumor.io.sample_files import stage_sample_files, write_sample_files
from sctumor.pp.in_place import convert_input
from sctumor.pp.qc import build_sample
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.options import Options
from sctumor.schema.sample import SampleResults
from sctumor.schema.summary import SampleMetadata
from sctumor.tl.alleles import check_allele_inputs, load_alleles, load_sample_alleles
from sctumor.tl.calling import add_calls
from sctumor.tl.cell_type_reference import build_cell_type_profiles
from sctumor.tl.cell_types import add_cell_types
from sctumor.tl.copy_number import add_copy_number, add_smoothed_matrix, build_reference_profiles


@dataclass(frozen=True)
class AnalysisRequest:
    counts: AnnData | Path
    metadata: SampleMetadata
    options: Options
    tumor_lineage: str | None = None
    cna: Path | None = None
    signatures: Path | None = None
    normal_reference: AnnData | Path | None = None
    overrides: Path | None = None
    cell_type_reference: AnnData | Path | None = field(default=None, kw_only=True)
    cell_type_metadata: Path | None = field(default=None, kw_only=True)
    alleles: AlleleCounts | Path | None = field(default=None, kw_only=True)
    bam: Path | None = field(default=None, kw_only=True)
    snp_sites: Path | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        check_allele_inputs(self.alleles, self.bam, self.snp_sites)

    def list_input_paths(self) -> list[Path]:
        inputs = (self.counts, self.cna, self.signatures, self.normal_reference, self.overrides, self.metadata.metadata)
        references = (self.cell_type_reference, self.cell_type_metadata)
        names = (value.filename if isinstance(value, AnnData) else value for value in (*inputs, *references))
        allele_paths = [path for path in (self.alleles, self.bam, self.snp_sites) if isinstance(path, Path)]
        return [Path(name) for name in names if name is not None] + allele_paths


def _count_alleles(request: AnalysisRequest) -> AlleleCounts | None:
    if request.bam is None or request.snp_sites is None:
        return None
    from sctumor.io.alleles.pileup import count_alleles  # it imports pysam

    return count_alleles(request.bam, request.snp_sites)


def _run_steps(request: AnalysisRequest, h5ad: h5py.File | None) -> SampleResults:
    """The counts are streamed into `h5ad` or, without one, held in memory."""
    counts, options, layer = request.counts, request.options, request.metadata.layer
    overrides = read_sample_overrides(request.overrides, request.metadata.name)
    type_profiles = build_cell_type_profiles(request.cell_type_reference, request.cell_type_metadata, options)
    reader = (
        open_counts(counts, options.bin_microns, layer)
        if isinstance(counts, Path)
        else nullcontext(convert_input(counts, layer))
    )
    with ThreadPoolExecutor(1) as loader:  # what only the call needs loads during the earlier steps
        with reader as raw:
            loader.submit(importlib.import_module, "torch")  # the call reports any failure
            allele_file = loader.submit(load_alleles, request.alleles)
            sample = build_sample(raw, request.metadata, options, h5ad)
        reference = request.normal_reference
        profiles = [] if reference is None else [build_reference_profiles(reference, options)]
        add_copy_number(sample, options, profiles, request.cna, request.tumor_lineage)
    alleles = load_sample_alleles(sample, allele_file.result() or _count_alleles(request))
    add_calls(sample, options, request.tumor_lineage, request.signatures, overrides, alleles)
    add_cell_types(sample, options.seed, type_profiles)
    add_smoothed_matrix(sample)
    return SampleResults(sample)


@contextmanager
def analyze_sample(request: AnalysisRequest, outdir: Path | None) -> Iterator[SampleResults]:
    """The called sample, whose counts are readable until the block ends. Its files then appear in `outdir`."""
    if outdir is None:
        yield _run_steps(request, None)
        return
    with stage_sample_files(outdir, request.metadata.name, request.list_input_paths()) as (staging, h5ad):
        results = _run_steps(request, h5ad)
        write_sample_files(results, staging, h5ad)
        yield results
