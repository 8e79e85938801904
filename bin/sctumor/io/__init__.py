"""Files to AnnData, and results to files."""

from typing import TYPE_CHECKING

from sctumor.runtime.exports import export_lazily

if TYPE_CHECKING:
    from sctumor.io.alleles.files import read_alleles
    from sctumor.io.alleles.pileup import count_alleles
    from sctumor.io.bulk_cohort import read_bulk_cohort
    from sctumor.io.counts import read_counts
    from sctumor.io.results import read_results
    from sctumor.io.sample_files import write_results

__all__ = ["count_alleles", "read_alleles", "read_bulk_cohort", "read_counts", "read_results", "write_results"]
__getattr__, __dir__ = export_lazily(
    __name__,
    {
        "read_counts": "counts",
        "read_alleles": "alleles.files",
        "count_alleles": "alleles.pileup",
        "read_results": "results",
        "write_results": "sample_files",
        "read_bulk_cohort": "bulk_cohort",
    },
)
