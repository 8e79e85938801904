"""Molecules of each allele, by cell and SNP."""

from dataclasses import dataclass

import pandas as pd

from sctumor.schema.types import Sparse


@dataclass(frozen=True, repr=False)
class AlleleCounts:
    barcodes: pd.Index
    sites: pd.DataFrame  # chromosome (without the prefix chr) and position (from 1); a VCF's also have ref and alt
    alternative: Sparse  # cells x sites: molecules with the alternative allele
    depth: Sparse  # cells x sites: molecules with either allele

    def __repr__(self) -> str:
        return f"AlleleCounts({len(self.barcodes):,} barcodes, {len(self.sites):,} sites)"
