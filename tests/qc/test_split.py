import json

import anndata
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sctumor.cli import main
from sctumor.io.formats.h5ad import convert_anndata
from sctumor.io.split import split_counts


@given(st.integers(1, 1300), st.integers(1, 4), st.integers(0, 99))
def test_each_part_has_its_cells_counts_in_their_order(tmp_path_factory, n, n_parts, seed):
    rng, directory = np.random.default_rng(seed), tmp_path_factory.mktemp("parts")
    merged = anndata.AnnData(sparse.csr_matrix(rng.poisson(0.5, (n, 6))), {"Donor": rng.integers(n_parts, size=n)})
    for k, name in enumerate(split_counts(convert_anndata(merged), None, "donor", directory)):
        part, expected = anndata.read_h5ad(directory / f"{k}.h5ad"), merged[merged.obs["Donor"] == int(name)]
        assert list(part.obs_names) == list(expected.obs_names)
        assert (part.X != expected.X).nnz == 0


def test_no_cell_is_lost_for_lack_of_a_value(small, tmp_path):
    small.write_h5ad(tmp_path / "all.h5ad")
    donors = np.repeat(["P1", "p1 ", "P2", ""], 50)
    small.obs[[]].assign(donor=donors)[:-10].to_csv(tmp_path / "about.csv")
    assert (
        main(
            [
                "split",
                f"{tmp_path}/all.h5ad",
                "--split-by=donor",
                f"--metadata={tmp_path}/about.csv",
                f"--outdir={tmp_path}",
            ]
        )
        == 0
    )
    assert json.loads((tmp_path / "parts.json").read_text()) == ["P1", "P2", "unassigned"]
    assert [anndata.read_h5ad(tmp_path / f"{k}.h5ad").n_obs for k in range(3)] == [100, 50, 50]
