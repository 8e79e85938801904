import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sctumor.algorithms.qc.filters import filter_barcodes
from sctumor.algorithms.qc.genes import map_genes
from sctumor.io.annotations import find_named_cells
from sctumor.io.formats.h5ad import convert_anndata
from sctumor.pp.qc import build_sample
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.summary import QcThresholds, SampleMetadata


def run_qc(adata, **options):
    return Sample(build_sample(convert_anndata(adata), SampleMetadata("s"), Options(**options)))


def append_rows(adata, rows):
    counts = sparse.vstack([adata.X, rows], "csr")
    return anndata.AnnData(counts, pd.DataFrame(index=[f"c{i}" for i in range(counts.shape[0])]), adata.var)


def test_old_symbols_and_other_letter_cases_find_the_current_gene(demo):
    names = pd.Index([*demo.var_names[:400], "HIST1H1C", "SEPT2", "tp53", "no-such-gene"])
    actual = map_genes(names, None, None)
    tail = actual.genes.iloc[actual.column[-4:]]
    assert list(tail.index) == ["H1-2", "SEPTIN2", "TP53", "no-such-gene"]
    assert list(tail["arm"]) == ["6p", "2q", "17p", ""]


def test_mouse_is_recognized_and_a_wrong_organism_is_refused(demo):
    names = pd.Index([*demo.var_names[:2000].str.capitalize(), "Trp53"])
    actual = map_genes(names, None, None)
    assert actual.organism == "mouse"
    assert list(actual.genes.loc["Trp53", ["chromosome", "human_symbol"]]) == ["chr11", "TP53"]
    with pytest.raises(InputError, match="gene names are mouse"):
        map_genes(names, None, "human")
    with pytest.raises(InputError, match="use human or mouse"):
        map_genes(names, None, "rat")


def test_empty_droplets_of_an_unfiltered_matrix_are_filtered(small, rng):
    ambient_profile = np.asarray(small.X.sum(axis=0)).ravel() / small.X.sum()
    sizes = np.r_[rng.lognormal(np.log(180), 0.3, 3000), rng.integers(1, 4, 6000)].astype(int)
    droplet = np.repeat(np.arange(len(sizes)), sizes)
    empties = sparse.csr_matrix(
        (np.ones(len(droplet), int), (droplet, rng.choice(len(ambient_profile), len(droplet), p=ambient_profile))),
        (9000, len(ambient_profile)),
    )
    reasons = run_qc(append_rows(small, empties)).build_barcode_table()["qc_reason"]
    assert set(reasons[:200]) == {""}
    assert set(reasons[200:]) == {"empty droplet"}


def test_mitochondrial_share_filters_only_damaged_cells_unless_the_user_sets_it():
    metrics = pd.DataFrame({"total_counts": 5000.0, "n_genes": [2000] * 50 + [2000, 450, 80], "mito_percent": 5.0})
    metrics.loc[50:51, "mito_percent"] = 70
    assert list(filter_barcodes(metrics)[0][-3:]) == ["", "high mitochondrial share", "too few genes"]
    reasons, thresholds = filter_barcodes(metrics, max_mito_percent=20, min_genes=50)
    assert list(reasons[-3:]) == ["high mitochondrial share", "high mitochondrial share", ""]
    assert thresholds == QcThresholds(min_counts=0, min_genes=50, max_mito_percent=20)


def test_planted_doublets_are_flagged_and_real_cells_are_not(demo):
    first, second = (np.flatnonzero(demo.obs["cell_type"] == kind)[:8] for kind in ("Fibroblast", "Macrophage"))
    singles = np.delete(np.arange(demo.n_obs), np.r_[first, second])
    flagged = run_qc(append_rows(demo[singles], demo.X[first] + demo.X[second])).cells["doublet"]
    assert flagged[-8:].mean() >= 0.5
    assert flagged[:-8].mean() <= 0.02


def test_lineages_agree_with_the_curators_cell_types(demo):
    lineage = run_qc(demo).cells["lineage"].astype(str).replace("perivascular", "fibroblast")
    expected = {"Fibroblast": "fibroblast", "Macrophage": "myeloid", "T_cell": "t", "Endothelial": "endothelial"}
    for cell_type, name in (expected | {"Epithelial": "epithelial"}).items():
        assert (lineage[demo.obs["cell_type"] == cell_type] == name).mean() > 0.9, cell_type


OBS = pd.DataFrame({"Cell Type": ["T cell, CD8+", "B", "tumor", "b "]}, index=["AAA-1", "CCC-1", "GGG-1", "TTT-1"])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("T cell, CD8+", [1, 0, 0, 0]),
        ("t cell, cd8+; B", [1, 1, 0, 1]),
        ("B,tumor", [0, 1, 1, 1]),
        ("B;NK", [0, 1, 0, 1]),
        ("T\u00a0cell,  CD8+", [1, 0, 0, 0]),
    ],
)
def test_named_cells(values, expected):
    assert list(find_named_cells(OBS, None, "cell_type", values)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "barcode,kind\nTTT-1,B\nAAA-1,T\nCCC-1,B\n",
        '"kind"\t"n"\n"TTT"\t"B"\t1\n"AAA"\t"T"\t2\n"CCC"\t"B"\t3\n',  # as R writes row names
        "Annotations\n\nKind;cell\r\nB;TTT-1\r\n;\r\nB;CCC-1\r\nB;other-sample\r\n",
    ],
)
def test_named_cells_from_a_metadata_table(text, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    assert list(find_named_cells(OBS, tmp_path / "m.csv", "kind", "B")) == [0, 1, 0, 1]


def test_naming_cells_that_are_not_there_lists_what_is(tmp_path):
    with pytest.raises(InputError, match="Their columns are: Cell Type"):
        find_named_cells(OBS, None, "label", "B")
    with pytest.raises(InputError, match=r"Its values are: b, .*tumor"):
        find_named_cells(OBS, None, "cell type", "NK")
    (tmp_path / "m.csv").write_text("barcode,kind\nAAA-1,B\nAAA-1,T\n")
    with pytest.raises(InputError, match="more than one"):
        find_named_cells(OBS, tmp_path / "m.csv", "kind", "B")
