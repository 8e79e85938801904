"""Planting one-copy changes in a sample's own normal cells, and the power of the arm test to find them."""

import numpy as np

from sctumor.algorithms.cna.arms import ANEUPLOID
from sctumor.algorithms.cna.baseline import Baseline
from sctumor.schema.types import Floats, Sparse

POPULATIONS = (10, 20, 50, 100, 200, 500)
MAX_CELLS = 200  # of a cluster whose power is measured
SIMULATED_ARMS = 8  # spread evenly from the arm with the fewest genes to the arm with the most
# Copy ratios of the simulated arms. Three changed arms represent a solid tumor with few changes.
EVENTS = {"one_arm_loss": (0.5,), "one_arm_gain": (1.5,), "three_arms": (0.5, 1.5, 0.5)}
MIN_DETECTED_FRACTION = 0.5


def simulate_copy_number_change(molecules: Floats, copy_ratio: Floats, rng: np.random.Generator) -> Floats:
    """Thin each gene's molecules to its copy ratio. A gain thins the rest of the genome, so noise stays real."""
    return rng.binomial(np.rint(molecules).astype(np.int64), copy_ratio / copy_ratio.max())


def build_copy_ratios(baseline: Baseline, event: str) -> Floats:
    """SIMULATED_ARMS x bins: the event, on each choice of arms."""
    arms = baseline.arms
    sizes = np.bincount(arms.of_bin[baseline.axis.bin])
    by_size = np.flatnonzero(arms.tested)[np.argsort(sizes[arms.tested], kind="stable")]
    simulated_arms = by_size[((np.arange(SIMULATED_ARMS) + 0.5) * len(by_size) / SIMULATED_ARMS).astype(int)]
    ratios = np.ones((SIMULATED_ARMS, len(sizes)))
    for first, ratio in enumerate(ratios):
        ratio[simulated_arms[(first + 3 * np.arange(len(EVENTS[event]))) % SIMULATED_ARMS]] = EVENTS[event]
    return ratios[:, arms.of_bin]


def count_detections(
    baseline: Baseline, molecules: Floats, bin_ratios: Floats, references: Floats, floor: Floats | float, seed: int
) -> int:
    """How many rows of `bin_ratios` are found when planted in `molecules`, with `floor` added to the null's."""
    rng = np.random.default_rng(seed)
    simulated = [simulate_copy_number_change(molecules, ratio[baseline.axis.bin], rng) for ratio in bin_ratios]
    fits = baseline.fit_variants(np.array(simulated), references) if simulated else []
    return sum(baseline.arms.compute_log_bayes_factor(fit.profile.add_floor(floor)) >= ANEUPLOID for fit in fits)


def list_population_sizes(cell_count: int) -> list[int]:
    return sorted({min(size, cell_count) for size in POPULATIONS})


def find_min_cluster_size(baseline: Baseline, cells: Sparse, references: Floats, seed: int) -> int | None:
    """The smallest cluster in which three changed arms are found.

    `cells`: molecules of up to MAX_CELLS normal cells of one lineage, in random order, on the axis's genes.
    """
    ratios = build_copy_ratios(baseline, "three_arms")
    for size in list_population_sizes(cells.shape[0]):
        detections = count_detections(baseline, cells[:size].sum(axis=0), ratios, references, 0, seed)
        if detections >= MIN_DETECTED_FRACTION * SIMULATED_ARMS:
            return size
    return None
