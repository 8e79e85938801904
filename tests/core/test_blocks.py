import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sctumor.algorithms import blocks
from sctumor.io.h5ad import write_counts
from sctumor.schema.errors import InputError


@given(seed=st.integers(0, 1000), n=st.integers(1, 2600), n_groups=st.integers(1, 5))
def test_passes_over_blocks_equal_dense_arithmetic(seed, n, n_groups):
    rng = np.random.default_rng(seed)
    dense = rng.poisson(0.5, (n, 7))
    matrix, groups, weights = sparse.csr_array(dense), rng.integers(-1, n_groups, n), rng.random(n)
    rows = np.flatnonzero(rng.random(n) < 0.3)

    expected = [(dense * weights[:, None])[groups == k].sum(axis=0) for k in range(n_groups)]
    np.testing.assert_allclose(blocks.sum_by_group(matrix, groups, n_groups, weights), expected, rtol=1e-4)
    np.testing.assert_array_equal(blocks.take_rows(matrix, rows).toarray(), dense[rows])
    np.testing.assert_array_equal(blocks.stack_blocks(lambda block, _: block.toarray(), matrix, ""), dense)


def test_log_normalize_equals_scanpy(small, run_oracle):
    def normalize(counts):
        import scanpy

        adata = scanpy.AnnData(counts)
        scanpy.pp.normalize_total(adata, target_sum=1e4)
        return scanpy.pp.log1p(adata.X)

    counts = sparse.csr_array(small.X, dtype=np.float32)
    expected = run_oracle("infercnvpy", normalize, counts=counts.toarray())
    np.testing.assert_allclose(blocks.log_normalize(counts, counts.sum(axis=1)).toarray(), expected, rtol=1e-5)


def test_streamed_counts_are_what_anndata_reads(tmp_path, rng):
    import anndata

    matrix = sparse.csr_array(rng.poisson(0.3, (50, 9)))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        on_disk = write_counts(file, [matrix[:20], matrix[20:20], matrix[20:]], 9, np.int32)
        np.testing.assert_array_equal(on_disk[slice(15, 31)].toarray(), matrix[15:31].toarray())
        np.testing.assert_array_equal(anndata.io.read_elem(file["X"]).toarray(), matrix.toarray())
        file["X/indices"][3] = 9
        with pytest.raises(InputError, match="damaged"):
            on_disk[slice(0, 50)]
