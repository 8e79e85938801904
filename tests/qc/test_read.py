"""Every form of one sample must give the same sample after QC."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from writers import (
    normalize_per_10k,
    write_3ca_directory,
    write_cell_ranger_2_run,
    write_cellxgene_h5ad,
    write_h5ad,
    write_loom,
    write_spreadsheet_csv,
    write_table,
    write_tenx_directory,
    write_tenx_h5,
)

from sctumor.algorithms.qc.genes import map_genes, update_symbols
from sctumor.io.counts import open_counts, read_counts
from sctumor.io.formats.h5ad import convert_anndata
from sctumor.pp.qc import build_sample
from sctumor.reference.genome import load_entrez_symbols, load_genes
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.summary import SampleMetadata


def run_qc(source):
    if isinstance(source, anndata.AnnData):
        return Sample(build_sample(convert_anndata(source), SampleMetadata("s"), Options()))
    with open_counts(source) as raw:
        return Sample(build_sample(raw, SampleMetadata("s"), Options()))


def tabulate_molecules(sample):
    table = pd.DataFrame(sample.counts.toarray() * sample.to_molecules[:, None], columns=sample.genes.index)
    return table.sort_index(axis=1)


@pytest.fixture(scope="module")
def clean(small):
    return run_qc(small)


def split_gene(adata):
    """The most abundant gene on two rows with one symbol."""
    top = int(np.argmax(adata.X.sum(axis=0)))
    dense = adata.X.toarray()
    half = dense[:, top] // 2
    dense[:, top] -= half
    var = pd.DataFrame(index=[*adata.var_names, adata.var_names[top]])
    with pytest.warns(UserWarning, match="not unique"):
        return anndata.AnnData(np.column_stack([dense, half]), adata.obs, var)


ROUNDED = ("per 10k", "ln", "log2", "half precision")
FORMS = {
    "csr": write_h5ad,
    "csc": lambda a, path: write_h5ad(a, path, a.X.tocsc()),
    "dense": lambda a, path: write_h5ad(a, path, a.X.toarray().astype(np.float64)),
    "half precision": lambda a, _: anndata.AnnData(a.X.toarray().astype(np.float16), a.obs, a.var),
    "counts in a layer": lambda a, path: write_h5ad(a, path, normalize_per_10k(a).log1p(), layers={"counts": a.X}),
    "counts in raw": lambda a, path: write_h5ad(a[:, :500], path, a.X[:, :500].toarray() - 0.5, raw=a),
    "per 10k": lambda a, path: write_h5ad(a, path, normalize_per_10k(a)),
    "ln": lambda a, path: write_h5ad(a, path, normalize_per_10k(a).log1p()),
    "log2": lambda a, path: write_h5ad(a, path, (100 * normalize_per_10k(a)).log1p() / np.log(2)),
    "10x h5 v2": lambda a, path: write_tenx_h5(a, path, 2),
    "10x h5 v3": lambda a, path: write_tenx_h5(a, path, 3),
    "10x folder": write_tenx_directory,
    "old 10x folder from GEO": lambda a, path: write_tenx_directory(a, path, "GSM1_", "genes", ""),
    "csv": write_table,
    "tsv, cells down, gzipped": lambda a, path: write_table(a, path, "s.txt.gz", False, sep="\t", chunksize=1000),
    "as R writes a table": lambda a, path: write_table(a, path, "s.txt.bz2", sep=" ", index_label=False, quoting=2),
    "from a spreadsheet": write_spreadsheet_csv,
    "loom": write_loom,
    "3CA": write_3ca_directory,
    "Cell Ranger 2 run": write_cell_ranger_2_run,
    "CELLxGENE": write_cellxgene_h5ad,
    "genes reversed": lambda a, _: a[:, ::-1].copy(),
    "repeated symbol": lambda a, _: split_gene(a),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_molecules_and_clusters(form, small, clean, tmp_path):
    actual = run_qc(FORMS[form](small, tmp_path))
    assert list(actual.cells.index) == list(small.obs_names)
    pd.testing.assert_frame_equal(tabulate_molecules(actual), tabulate_molecules(clean), rtol=1e-3)
    # Some forms give the counts back to within rounding, which can move a cell on the edge of a cluster.
    assert adjusted_rand_score(actual.clusters, clean.clusters) >= (0.85 if form in ROUNDED else 1)


@pytest.mark.parametrize("form", ["10x h5 v3", "10x folder", "CELLxGENE"])
def test_read_counts_gives_an_anndata_with_the_same_molecules(form, small, clean, tmp_path):
    pd.testing.assert_frame_equal(
        tabulate_molecules(run_qc(read_counts(FORMS[form](small, tmp_path)))), tabulate_molecules(clean)
    )


def test_ensembl_identifiers_with_versions_name_the_same_genes(small, clean):
    known = load_genes("human")
    number = known["ensembl"][~known.index.duplicated(keep=False)].reindex(clean.genes.index).dropna().astype(int)
    renamed = anndata.AnnData(clean.counts[:, clean.genes.index.get_indexer(number.index)], small.obs)
    renamed.var_names = [f"ENSG{n:011d}.7" for n in number]
    actual = run_qc(renamed)
    assert list(actual.genes.index) == list(number.index)
    assert actual.record.qc.gene_match_rate == 1


def test_entrez_numbers_name_the_same_genes_and_row_numbers_do_not():
    numbers = load_entrez_symbols().iloc[::40]
    actual = map_genes(pd.Index(["7157", "2064", *numbers.index]), None, None)
    assert list(actual.genes.index[:2]) == ["TP53", "ERBB2"]
    with pytest.raises(InputError, match=r"Only . of 5000"):
        map_genes(pd.RangeIndex(1, 5001), None, None)


@pytest.mark.parametrize(
    ("names", "genes"),
    [
        (["2-Sep", "Sep-07", "01-Dec", "5-Mar"], ["SEPTIN2", "SEPTIN7", "DELEC1", "MARCHF5"]),
        (["1-Mar", "2-Mar", "1-Mar", "2-Mar"], ["MTARC1", "MTARC2", "MARCHF1", "MARCHF2"]),
        (["2021-09-02 00:00:00", "9/7/2021", "11.09.2021", "44260"], ["SEPTIN2", "SEPTIN7", "SEPTIN11", "MARCHF5"]),
        (["7SK", "MARCO", "SEPHS1", "DECR1"], ["RN7SK", "MARCO", "SEPHS1", "DECR1"]),
    ],
)
def test_names_that_a_spreadsheet_made_dates(names, genes):
    assert list(update_symbols(pd.Index([*names, "TP53"]), "human")[1:4]) == genes[1:]
    assert update_symbols(pd.Index([*names, "TP53"]), "human")[0] in (genes[0], "7SK")


@pytest.mark.parametrize("prefixes", [("GRCh38_", "mm10___"), ("", "")])
def test_a_xenograft_gives_its_human_cells(prefixes, small, clean):
    mouse = load_genes("mouse").query("coding").index.unique()[:12_000]
    host = small.X[:40]
    counts = sparse.bmat([[small.X, None], [host.multiply(host > 20), host]], "csr")
    names = [prefixes[0] + name for name in small.var_names] + [prefixes[1] + name for name in mouse]
    obs = pd.DataFrame(index=[*small.obs_names, *(f"host{k}" for k in range(40))])
    actual = run_qc(anndata.AnnData(counts, obs, pd.DataFrame(index=names)))
    assert actual.record.qc.filtered == {"mouse cell": 40}
    assert list(actual.clusters) == list(clean.clusters)


def write_bytes(path, content):
    (path / "s.txt").write_bytes(content)
    return path / "s.txt"


def set_last_value(adata, value):
    changed = adata.copy()
    changed.X = changed.X.astype(np.float32)
    changed.X.data[-1] = value
    return changed


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])
    return path


def empty_file(path):
    (path / "s.h5ad").touch()
    return path / "s.h5ad"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda a, path: set_last_value(a, -1), "scaled or integrated"),
        (lambda a, path: set_last_value(a, np.nan), "missing or infinite"),
        (lambda a, path: a.T.copy(), "transposed"),
        (lambda a, path: a[:5].copy(), "Only 5 of 5 barcodes pass"),
        (lambda a, path: a[:0].copy(), "empty"),
        (lambda a, path: anndata.AnnData(a.X * 0, a.obs, a.var), "Only 0 of 200 barcodes pass"),
        (lambda a, path: anndata.AnnData(a.X[[0] * 200], a.obs, a.var), "genes vary"),
        (lambda a, path: cut_short(write_h5ad(a, path)), "cut short"),
        (lambda a, path: cut_short(write_tenx_directory(a, path) / "matrix.mtx.gz").parent, "cut short"),
        (lambda a, path: empty_file(path), "is empty"),
        (lambda a, path: cut_short(write_table(a, path, "s.csv.gz")), "cut short"),
        (lambda a, path: write_bytes(path, write_table(a, path).read_bytes()[:-77]), "cut short"),
        (lambda a, path: write_bytes(path, write_table(a, path).read_bytes().replace(b",9,", b",nine,")), "text among"),
        (
            lambda a, path: write_bytes(path, write_table(a, path).read_bytes().replace(b",9,", b",NA,")),
            "missing or infinite",
        ),
        (lambda a, path: write_bytes(path, write_table(a, path).read_text().encode("utf-16")), "not UTF-8"),
        (lambda a, path: write_bytes(path, b"PK\x03\x04"), "cut short"),
        (lambda a, path: write_bytes(path, b"Dear colleague,\nthe counts follow.\n"), "not a table"),
        (lambda a, path: write_tenx_directory(a, path) / "matrix.mtx.gz", "Give the directory"),
        (lambda a, path: path, "holds nothing"),
        (lambda a, path: path / "nothing", "does not exist"),
    ],
)
def test_bad_input_is_refused_by_its_cause(make, message, small, tmp_path):
    with pytest.raises(InputError, match=message):
        run_qc(make(small, tmp_path))


def test_a_matrix_past_the_limit_is_refused_from_its_header(small, tmp_path):
    folder = write_tenx_directory(small, tmp_path, suffix="")
    (folder / "matrix.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n30000 900000000 1\n1 1 1\n")
    with pytest.raises(InputError, match="limits are"):
        run_qc(folder)
