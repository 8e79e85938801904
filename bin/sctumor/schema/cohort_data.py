"""A typed view of the AnnData of a cohort: every cell of its single-cell samples that passed QC."""

from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata
from sctumor.schema.cohort import IntegrationSummary
from sctumor.schema.disk_matrix import wrap_matrix
from sctumor.schema.errors import InputError
from sctumor.schema.slots import get_state
from sctumor.schema.types import Floats, Ints, Matrix


class Cohort:
    """`tl.integrate_samples` orders the cells by sample name, and keeps each sample's own order."""

    def __init__(self, adata: AnnData) -> None:
        check_anndata("cohort", adata)
        if keys.COHORT_SAMPLES not in get_state(adata):
            raise InputError("cohort is neither a result of sctumor.tl.integrate_samples nor a cohort.h5ad.")
        self.adata = adata

    @cached_property
    def counts(self) -> Matrix:
        """Cells x the union of the samples' genes, in memory or on disk. A gene that a sample lacks is 0."""
        return wrap_matrix(self.adata.X)

    @property
    def cells(self) -> pd.DataFrame:
        """sample, barcode, the columns of cells.tsv, and the user's columns."""
        return self.adata.obs

    @property
    def genes(self) -> pd.DataFrame:
        """By symbol: chromosome, human_symbol and n_samples."""
        return self.adata.var

    @property
    def measured(self) -> pd.DataFrame:
        """Genes x samples: whether the sample's file has the gene."""
        return pd.DataFrame(self.adata.varm[keys.MEASURED], self.adata.var_names, self.samples.index)

    @property
    def samples(self) -> pd.DataFrame:
        """By name: patient (by default the name), condition ("" for none), organism, units and cells."""
        return get_state(self.adata)[keys.COHORT_SAMPLES]

    @property
    def sample_indices(self) -> Ints:
        """Each cell's row in `samples`."""
        indices: Ints = self.samples.index.get_indexer(self.cells[keys.SAMPLE])
        if (indices < 0).any():
            raise InputError("obs['sample'] no longer has the names that integrate_samples gave. Restore them.")
        return indices

    @property
    def totals(self) -> Floats:
        return self.cells[keys.TOTAL_COUNTS].to_numpy(np.float64)

    @property
    def summary(self) -> IntegrationSummary:
        return IntegrationSummary.parse_json(get_state(self.adata)[keys.INTEGRATION])
