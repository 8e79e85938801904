import anndata
import numpy as np
import pytest
from scipy import sparse
from writers import normalize_per_10k, write_h5ad, write_tenx_h5

import sctumor
from sctumor.io.counts import open_counts, read_counts
from sctumor.io.formats.h5ad import convert_anndata
from sctumor.io.sheet import read_sheet
from sctumor.pp.in_place import open_sample
from sctumor.schema.errors import InputError

COUNTS = sparse.csr_matrix(np.random.default_rng(0).poisson(np.geomspace(0.2, 300, 100), (40, 100)))
LOGGED = normalize_per_10k(anndata.AnnData(COUNTS)).log1p()
MATRICES = {
    "counts": COUNTS,
    "log": LOGGED,
    "scaled": LOGGED.toarray() - 1,
    "binary": COUNTS.sign(),
    "binned": np.ceil(LOGGED.toarray()),
    "imputed": COUNTS.toarray() + 0.5,
}


def build_object(x, raw=None, gene_count=100, **layers):
    adata = anndata.AnnData(MATRICES[x], layers={name: MATRICES[kind] for name, kind in layers.items()})
    adata.raw = raw and anndata.AnnData(MATRICES[raw])
    return adata[:, -gene_count:].copy()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"x": "log", "raw": "log", "gene_count": 20, "counts": "counts"}, "raw/X"),
        ({"x": "log", "raw": "log", "gene_count": 90, "counts": "counts"}, "layers/counts"),
        ({"x": "log", "raw": "scaled", "gene_count": 20, "counts": "counts"}, "layers/counts"),
        ({"x": "counts", "raw": "counts", "gene_count": 20}, "raw/X"),
        ({"x": "log", "counts": "binary"}, "X"),
        ({"x": "log", "binary": "binary", "bins": "binned", "magic": "imputed", "spliced": "counts"}, "X"),
        ({"x": "scaled", "ambient": "counts", "umi": "counts"}, "layers/umi"),
        ({"x": "log", "original": "counts"}, "layers/original"),
    ],
)
def test_the_matrix_is_chosen_by_its_genes_and_values(arguments, expected, tmp_path):
    adata = build_object(**arguments)
    adata.write_h5ad(tmp_path / "s.h5ad")
    with open_counts(tmp_path / "s.h5ad") as raw:
        assert raw.source == convert_anndata(adata).source == expected


def test_layer_names_the_matrix_or_is_refused_with_the_choices(tiny, tmp_path):
    adata = build_object("log", "log", counts="counts", spliced="binary")
    sources = [convert_anndata(adata, layer).source for layer in ("X", "raw", "Spliced", "layers/counts")]
    assert sources == ["X", "raw/X", "layers/spliced", "layers/counts"]
    with pytest.raises(InputError, match=r"layer is 'umi'.*counts, spliced, X, raw"):
        convert_anndata(adata, "umi")
    with pytest.raises(InputError, match="X: binary, 100 genes"):
        convert_anndata(build_object("binary"))
    with pytest.raises(InputError, match="only one matrix"):
        read_counts(write_tenx_h5(tiny, tmp_path, 3), layer="spliced")
    path = write_h5ad(tiny, tmp_path, layers={"doubled": 2 * tiny.X})
    assert read_counts(path, layer="doubled").X.sum() == 2 * tiny.X.sum()


def test_later_steps_keep_the_layer_of_qc(small):
    adata = small[:60].copy()
    adata.layers["doubled"] = 2 * adata.X
    sctumor.pp.run_qc(adata, layer="doubled")
    with open_sample(adata, "human") as (sample, is_unchanged):
        assert is_unchanged
        assert sample.X.sum() == 2 * adata.X[adata.obs["passed_qc"].to_numpy()].sum()


def test_the_parts_of_a_split_row_have_no_layer(tmp_path):
    (tmp_path / "sheet.csv").write_text("sample,path,layer,split_by\nA,a.h5ad,raw,donor\nB,b.h5ad,raw,\n")
    (tmp_path / "A.parts.json").write_text('["1"]')
    assert [row.values.get("layer") for row in read_sheet(tmp_path / "sheet.csv", tmp_path).rows] == [None, "raw"]
