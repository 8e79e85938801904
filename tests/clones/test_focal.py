import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sctumor.algorithms.cna.axis import GeneAxis
from sctumor.algorithms.cna.baseline import Baseline
from sctumor.algorithms.cna.cells import DISPERSION
from sctumor.algorithms.cna.focal import FocalScanner
from sctumor.algorithms.cna.focal_carriers import compute_fold_log_ratios

GENE_COUNT, BIN_GENES, FAMILY = 4000, 20, slice(3000, 3012)


@pytest.fixture(scope="module")
def scan():
    """From fold changes by slice of genes, to the events in one simulated group."""
    rng = np.random.default_rng(0)
    panel = rng.lognormal(4, 1, (GENE_COUNT, 1)) * rng.lognormal(0, 0.3, (GENE_COUNT, 6))
    symbols = np.array([f"G{index}" for index in range(GENE_COUNT)], object)
    symbols[FAMILY] = [f"CSN{index}" for index in range(12)]
    numbers = np.arange(GENE_COUNT // BIN_GENES) // 20 + 1
    bins = pd.DataFrame({"chromosome": [f"chr{number}" for number in numbers], "arm": numbers.astype(str)})
    genes = np.arange(GENE_COUNT)
    axis = GeneAxis(
        genes, pd.Index(symbols), panel.astype(np.float32), np.zeros((GENE_COUNT, 0)), genes // BIN_GENES, bins
    )
    baseline, scanner = Baseline(axis), FocalScanner(axis)

    def find_events(changes, seed, depth=1.0):
        rng = np.random.default_rng(seed)
        means = panel[:, 0] * 2 ** (0.4 * rng.standard_t(5, GENE_COUNT)) * depth
        for window, fold in changes:
            means[window] *= fold
        fit = baseline.fit(rng.poisson(means).astype(float), np.zeros((0, GENE_COUNT), np.float32))
        return scanner.find_events(scanner.score_genes(fit), 0.5)

    return find_events


@pytest.mark.parametrize("depth", [1, 0.02])
def test_noise_a_broad_gain_one_outlier_and_a_gene_family_are_no_events(scan, depth):
    changes = [(slice(400, 600), 2), (slice(1500, 1501), 100), (FAMILY, 20)]
    assert sum(len(scan(changes, seed, depth)) for seed in range(10)) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_an_amplicon_within_a_loss_and_a_deletion_are_located(scan, seed):
    events = scan([(slice(800, 1200), 0.5), (slice(1000, 1010), 4), (slice(2100, 2110), 0)], seed)
    spans = {event.state: (event.genes.start, event.genes.stop) for event in events}
    assert spans == {
        "amplification": pytest.approx((1000, 1010), abs=3),
        "deep_loss": pytest.approx((2100, 2110), abs=3),
    }


def test_the_fold_likelihood_ratio_equals_scipy(rng):
    counts, expected, size = rng.poisson(3, 50), rng.uniform(0.1, 8, 50), 1 / DISPERSION
    higher, lower = (stats.nbinom.logpmf(counts, size, size / (size + mean)) for mean in (4 * expected, expected))
    assert compute_fold_log_ratios(counts, expected, 4) == pytest.approx(higher - lower)
