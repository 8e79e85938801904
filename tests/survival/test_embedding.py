import os
import pickle
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special, stats
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from sklearn.preprocessing import minmax_scale

from sctumor.algorithms.qc.genes import update_symbols
from sctumor.algorithms.survival.doc2vec import PRIOR
from sctumor.algorithms.survival.embedding import (
    align_batches,
    build_corpus,
    cluster_vectors,
    compute_embedding,
    pretrain_model,
)
from sctumor.algorithms.survival.markers import find_marker_genes, score_pathways
from sctumor.io.model_file import read_model, write_model
from sctumor.schema.errors import InputError


def unpack_counts(adata):
    counts = sparse.csr_array(adata.X).astype(np.float32)
    return counts, counts.sum(axis=1), adata.var_names


@pytest.fixture(scope="module")
def embedded(demo):
    return compute_embedding(*unpack_counts(demo), None, 0)


def test_word_counts_are_the_papers_capped_z_scores_scaled_to_ten(demo):
    vocabulary, words = build_corpus(*unpack_counts(demo), 0)
    logged = np.log1p(demo.X.toarray() / demo.X.sum(axis=1).A * 1e4)[:, vocabulary.columns]
    expected = minmax_scale(np.minimum(stats.zscore(logged), 10), (0, 10))
    with_zeros = logged.min(axis=0) == 0
    np.testing.assert_allclose(words[:, with_zeros], expected[:, with_zeros], atol=1e-3)


def test_inference_finds_the_maximum_of_doc2vecs_objective(demo, embedded):
    (vectors, model), words = embedded, build_corpus(*unpack_counts(demo), 0)[1]
    for cell in (0, 100, 300):

        def compute_loss(vector, counts=words[cell]):
            logits = model.vectors.astype(float) @ vector
            fit = counts @ special.log_expit(logits) + counts.sum() * model.noise @ special.log_expit(-logits)
            return PRIOR * np.sum((vector - model.center) ** 2) / 2 - fit

        best = optimize.minimize(compute_loss, model.center.astype(float)).x
        assert np.linalg.norm(vectors[cell] - best) < 0.1 * np.linalg.norm(best - model.center)


def test_cell_types_are_found_from_counts_tpm_and_a_pretrained_model(demo, embedded, root):
    counts, totals, genes = unpack_counts(demo)
    source = pretrain_model(*unpack_counts(anndata.read_h5ad(root / "assets/demo/OV12.h5ad")), 0)
    as_tpm = compute_embedding(
        sparse.csr_array(counts * (1e6 / totals)[:, None]), np.full(len(totals), 1e6), genes, None, 0
    )
    tuned = compute_embedding(counts, totals, genes, source, 0)
    assert not np.allclose(tuned[0], embedded[0], atol=0.05)
    for vectors, _ in (embedded, as_tpm, tuned):
        assert homogeneity_score(demo.obs["cell_type"], cluster_vectors(vectors, 1, 0)) > 0.8


def test_aligned_batches_cluster_by_their_shared_states(rng):
    batches, states = np.arange(300) % 2, rng.integers(3, size=300)
    vectors = (rng.normal(0, 5, (2, 32))[batches] + rng.normal(0, 1, (3, 32))[states]).astype(np.float32)
    vectors += rng.normal(0, 0.3, vectors.shape)
    assert homogeneity_score(batches, cluster_vectors(vectors, 1, 0)) == pytest.approx(1)
    assert adjusted_rand_score(states, cluster_vectors(align_batches(vectors, batches, 0), 0.2, 0)) > 0.95
    assert align_batches(vectors, np.zeros(300, int), 0) is vectors


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_model_round_trips_and_loading_never_runs_code(embedded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, path = embedded[1], tmp_path / "model.npz"
    write_model(model, path)
    loaded, stored = read_model(path), dict(np.load(path))
    assert loaded.genes.equals(update_symbols(model.genes, "human"))
    assert (loaded.infer(np.ones((1, 1000))) == model.infer(np.ones((1, 1000)))).all()
    for change in ({"genes": np.array([Payload()])}, {"format_version": 2}, {"noise": np.ones(3)}):
        np.savez(path, **(stored | change))
        with pytest.raises(InputError, match="not a model"):
            read_model(path)
    path.write_bytes(pickle.dumps(Payload()))
    with pytest.raises(InputError, match="not a model"):
        read_model(path)
    assert not (tmp_path / "ran").exists()


def test_markers_are_welchs_and_a_pathway_peaks_where_its_genes_do(demo):
    counts, totals, genes = unpack_counts(demo)
    labels = pd.Categorical(demo.obs["malignant"].astype(str))
    batches = ((np.arange(demo.n_obs) % 4 == 0) ^ (labels == "malignant")).astype(int)
    markers = find_marker_genes(counts, totals, genes, labels, batches).query("subpopulation == 'malignant'")
    logged = np.log1p(demo[:, markers["gene"]].X.toarray() / totals[:, None] * 1e4)
    for batch in (0, 1):
        logged[batches == batch] -= logged[batches == batch].mean(axis=0)
    expected = stats.ttest_ind(logged[labels == "malignant"], logged[labels == "normal"], equal_var=False)
    np.testing.assert_allclose(markers["t"], expected.statistic, rtol=1e-3)
    scores = score_pathways(
        counts, totals, genes, labels, {"tumor": list(markers["gene"].str.lower()), "unknown": ["NOTAGENE"]}
    )
    assert list(scores.index) == ["tumor"]
    assert scores["malignant"].item() > 0.3 > -0.3 > scores["normal"].item()


def test_a_model_of_format_1_is_read_and_embeds_cell_types(demo):
    """The first release's `sctumor pretrain` wrote it from OV12, with a vocabulary of 600 genes."""
    path = Path(__file__).parent / "format_1/model.npz"
    model, stored = read_model(path), np.load(path)
    renamed = {old: new for old, new in zip(stored["genes"], model.genes, strict=True) if old != new}
    assert len(renamed) == 7
    assert (renamed["C20orf85"], renamed["C5orf49"]) == ("CIMIP1", "CFAP90")
    np.testing.assert_array_equal(model.vectors, stored["vectors"])
    vectors, tuned = compute_embedding(*unpack_counts(demo), model, 0)
    assert model.count_known_genes(tuned.genes) > 200
    assert homogeneity_score(demo.obs["cell_type"], cluster_vectors(vectors, 1, 0)) > 0.8
