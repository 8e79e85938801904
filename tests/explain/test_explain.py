import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import v_measure_score

from sctumor.algorithms.explain.genes import compute_enrichment, find_correlated_genes
from sctumor.algorithms.explain.perturbation import compare_with_null, compute_v_measure
from sctumor.cli import main
from sctumor.reference.gene_sets import load_signatures

pytestmark = pytest.mark.integration


@given(seed=st.integers(0, 1000), first=st.integers(1, 4), second=st.integers(1, 4))
def test_v_measure_equals_sklearn(seed, first, second):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(first, size=50), rng.integers(second, size=50)
    assert compute_v_measure(a, b) == pytest.approx(v_measure_score(a, b), abs=1e-9)


def test_the_null():
    assert compare_with_null(0.5, np.array([0.1, 0.3, 0.5])) == pytest.approx(
        {"null_mean": 0.3, "null_sd": 0.2, "z": 1, "p": 0.5}
    )
    flat = compare_with_null(0.5, np.full(19, 0.1))
    assert (np.isnan(flat["z"]), flat["null_sd"], flat["p"]) == (True, 0, 0.05)


def test_top_genes_are_those_with_the_largest_pearson_r(rng):
    embedding, features = rng.normal(size=(200, 6)), rng.normal(size=(200, 300))
    features[:, 7] -= 3 * embedding.sum(axis=1)
    by_dimension, union = find_correlated_genes(features, embedding, pd.Index(range(300)))
    r = np.array([stats.pearsonr(column, embedding[:, 2]).statistic for column in features.T])
    third = by_dimension.query("dimension == 3")
    assert list(third["gene"]) == list(np.argsort(-np.abs(r))[:20])
    np.testing.assert_allclose(third["r"], r[third["gene"]])
    assert list(union.query("recurrent")["gene"]) == [7]


def test_enrichment_is_fishers_test_with_fdr_over_every_set_tested():
    measured = {f"g{i}" for i in range(200)}
    sets = {
        name: [f"g{i}" for i in genes]
        for name, genes in {"hit": range(12, 32), "miss": range(100, 300), "tiny": [1]}.items()
    }
    (row,) = compute_enrichment({"union": {f"g{i}" for i in range(20)}}, measured, sets).itertuples()
    p = stats.fisher_exact([[8, 12], [12, 168]], alternative="greater").pvalue
    assert (row.gene_set, row.overlap, row.fold_enrichment) == ("hit", 8, 4)
    assert (row.p, row.fdr) == pytest.approx((p, 2 * p))


def test_explaining_a_sample_describes_the_embedding_that_call_made(small, small_result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.write_h5ad("s.h5ad")
    # The model's own genes in two groups, which takes a third of the trainings.
    first, *others = load_signatures().values()
    groups = {"cell_cycle": first, "others": [gene for group in others for gene in group]}
    (tmp_path / "s.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in groups.items()))
    assert main(["qc", "s.h5ad", "--output", "qc.h5"]) == main(["cna", "qc.h5", "--output", "cna.h5"]) == 0
    assert main(["explain", "qc.h5", "cna.h5", "--outdir", "out", "--null-draws", "2", "--signatures", "s.gmt"]) == 0

    table = pd.read_csv("out/perturbation.tsv", sep="\t", index_col="component")
    assert list(table.index) == ["CNA", "cell_cycle", "others"]
    assert list(table["null_mean"].notna()) == [False] + [True] * 2
    assert table[["score", "embedding_score", "seed_floor", "embedding_seed_floor"]].stack().between(0, 1).sum() == 12
    assert list(table["z"].notna()) == list(table["null_sd"] > 0)

    best = pd.read_csv("out/top_genes.tsv", sep="\t").iloc[0]
    adata = small_result.adata
    logged = np.log1p(1e4 * adata[:, best["gene"]].X.toarray().ravel() / adata.obs["total_counts"])
    assert stats.pearsonr(logged, adata.obsm["X_deepmalignant"][:, 0]).statistic == pytest.approx(best["r"], abs=1e-3)
