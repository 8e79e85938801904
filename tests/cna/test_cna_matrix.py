import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sctumor.algorithms.cna.external import align_matrix
from sctumor.io.cna_matrix import read_cna_matrix
from sctumor.schema.errors import InputError


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_an_h5ad_keeps_its_zeros_and_is_ordered_by_barcode(container, tmp_path):
    values = np.array([[0, 0.5, 0], [-1, 0, 0]], np.float32)
    anndata.AnnData(container(values), pd.DataFrame(index=["a", "b"])).write_h5ad(tmp_path / "cna.h5ad")
    table = read_cna_matrix(tmp_path / "cna.h5ad", pd.Index(["b", "a"]))
    np.testing.assert_array_equal(table.to_numpy(), values[::-1])


def read_text_matrix(tmp_path, text, barcodes, all_barcodes=None):
    (tmp_path / "cna.csv").write_text(text)
    return read_cna_matrix(tmp_path / "cna.csv", pd.Index(barcodes), all_barcodes)


def test_a_barcode_never_gets_the_row_of_its_suffixed_twin(tmp_path):
    text = "cell,TP53,MYC\nA,1,2\nA-1,3,4\nC-1,5,6\n"
    table = read_text_matrix(tmp_path, text, ["A-1", "A", "C"], pd.Index(["A", "A-1", "C", "C-1"]))
    np.testing.assert_array_equal(table, [[3, 4], [1, 2], [np.nan, np.nan]])


def test_two_profiles_of_one_barcode_are_refused(tmp_path):
    with pytest.raises(InputError, match="barcode A more than one profile"):
        read_text_matrix(tmp_path, "cell,TP53,MYC\nA,1,2\nA,3,4\n", ["A"])


def test_copykat_mouse_genes_are_placed_on_the_autosomes_and_x(tmp_path):
    chromosomes = np.arange(21, 0, -1)
    columns = {"abspos": chromosomes * 10**8, "chromosome_name": chromosomes, "start_position": 3000001}
    columns |= {"end_position": 3000500, "ensembl_gene_id": "ENSMUSG1", "mgi_symbol": "Gm1", "band": "A1"}
    text = pd.DataFrame(columns | {"A.1": chromosomes / 4, "C.1": 0.5}).to_csv(sep="\t", index=False)
    values, bins = align_matrix(read_text_matrix(tmp_path, text, ["C-1", "A-1"]), "mouse", "cna.csv")
    assert list(bins["chromosome"]) == [f"chr{name}" for name in (*range(1, 20), "X")]
    assert set(zip(bins["start"], bins["end"], strict=True)) == {(3000001, 3000500)}
    np.testing.assert_array_equal(values, [np.full(20, 0.5), np.arange(1, 21) / 4])


@pytest.mark.parametrize(
    "name", ["X17.7,000,000.8,000,000", "chr17 7000000 8000000", "TP53", "p53", "ENSG00000141510.18"]
)
def test_bins_are_located_by_region_or_by_any_gene_name(name):
    table = pd.DataFrame(np.zeros((1, 17)), columns=[*(f"chr{number}:1-2" for number in range(1, 17)), name])
    assert align_matrix(table, "human", "cna.csv")[1]["arm"].iloc[-1] == "17p"
