import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from sctumor.algorithms.graph import compute_principal_axes, find_leiden_clusters, find_nearest_neighbors


@given(seed=st.integers(0, 1000), n=st.integers(1, 600), k=st.integers(1, 12))
def test_nearest_finds_the_distances_that_sklearn_does(seed, n, k):
    rng = np.random.default_rng(seed)
    queries, anchors = rng.normal(size=(n, 5)), rng.normal(size=(40, 5))
    expected, _ = NearestNeighbors(n_neighbors=k).fit(anchors).kneighbors(queries)
    actual = np.linalg.norm(queries[:, None] - anchors[find_nearest_neighbors(queries, anchors, k)], axis=2)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_principal_axes_are_the_singular_vectors(rng):
    data = (rng.normal(size=(300, 60)) * np.r_[9, 6, 4, np.ones(57)]).astype(np.float32)
    expected = np.linalg.svd(data, full_matrices=False)[2][:3]
    np.testing.assert_allclose(np.abs(np.diag(expected @ compute_principal_axes(data, 3, rng))), 1, atol=1e-3)


def test_leiden_recovers_planted_groups_and_numbers_them_by_size(rng):
    truth = np.repeat([0, 1, 2], [20, 60, 40])
    points = rng.normal(size=(120, 10)) + 12 * np.eye(10)[truth]
    labels = find_leiden_clusters(find_nearest_neighbors(points, points, 15), 0.5, seed=0)
    assert adjusted_rand_score(truth, labels) == 1
    assert list(np.bincount(labels)) == [60, 40, 20]
