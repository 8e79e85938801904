"""The allele counts that a user gives to an analysis."""

from pathlib import Path

from anndata import AnnData

from sctumor.io.alleles.matching import select_cell_alleles
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.errors import InputError
from sctumor.schema.sample import Sample
from sctumor.schema.types import FilePath

type AlleleInput = AlleleCounts | FilePath | None


def check_allele_inputs(alleles: AlleleInput, bam: Path | None, snp_sites: Path | None) -> None:
    if (bam is None) != (snp_sites is None):
        raise InputError("bam and snp_sites go together: give both or neither.")
    if alleles is not None and bam is not None:
        raise InputError("alleles and bam are two sources of the same counts: give one.")


def load_alleles(alleles: AlleleInput) -> AlleleCounts | None:
    if alleles is None or isinstance(alleles, AlleleCounts):
        return alleles
    from sctumor.io.alleles.files import read_alleles  # only samples with alleles need pyarrow

    return read_alleles(alleles)


def load_sample_alleles(adata: AnnData, alleles: AlleleInput) -> AlleleCounts | None:
    """One row for each cell of the sample `adata`."""
    counts = load_alleles(alleles)
    return None if counts is None else select_cell_alleles(counts, adata.obs_names, Sample(adata).all_barcodes)
