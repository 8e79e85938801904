import numpy as np
from scipy import sparse

from sctumor.algorithms.qc import clusters


def test_a_population_that_the_random_landmarks_miss_gets_clusters_of_its_own(rng, monkeypatch):
    for name, value in {"LANDMARKS": 200, "COARSE_LANDMARKS": 150, "MIN_OUTLIERS": 50}.items():
        monkeypatch.setattr(clusters, name, value)
    types = np.r_[np.full(20, 3), rng.integers(3, size=4000)]
    profiles = rng.lognormal(0, 1, 400) * rng.lognormal(0, 1, (4, 400))
    rates = profiles[types] / profiles.sum(axis=1)[types, None] * rng.lognormal(6, 0.4, (len(types), 1))
    counts = sparse.csr_array(rng.poisson(rates).astype(np.float32))
    result = clusters.cluster_cells(
        counts, counts.sum(axis=1), np.ones(len(types)), np.ones(400, bool), np.arange(400), 0
    )
    np.testing.assert_array_equal(np.isin(result.clusters, result.clusters[types == 3]), types == 3)
