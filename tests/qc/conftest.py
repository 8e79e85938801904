import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sctumor.io.counts import open_counts


@pytest.fixture(scope="session")
def tiny():
    """12 cells x 30 genes. Shared by all tests: copy before changing it."""
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(2, (12, 30)).astype(np.int32))
    obs, var = (
        pd.DataFrame(index=[f"cell{k}-1" for k in range(12)]),
        pd.DataFrame(index=[f"ZNF{k}" for k in range(221, 251)]),
    )
    return anndata.AnnData(counts, obs, var)


@pytest.fixture
def read_frame():
    """The counts at a path as cells x genes, and the cells' annotations."""

    def read(path, **options):
        with open_counts(path, **options) as raw:
            values = sparse.csr_array(raw.matrix[0 : raw.matrix.shape[0]]).toarray()
            return pd.DataFrame(values, raw.annotations.index, raw.gene_names).loc[:, raw.is_gene], raw.annotations

    return read


@pytest.fixture
def assert_counts(read_frame):
    def check(path, expected, **options):
        actual, _ = read_frame(path, **options)
        assert (list(actual.index), list(actual.columns)) == (list(expected.obs_names), list(expected.var_names))
        np.testing.assert_array_equal(actual, expected.X.toarray())

    return check
