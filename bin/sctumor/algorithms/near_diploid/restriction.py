"""The test for light-chain restriction: a B-cell clone has one light chain, and normal B cells have both.

The count of a chain's cells among the informative ones is beta-binomial. Each pair of parameters is that of the beta
distribution of that chain's fraction.
"""

import numpy as np
from scipy import special

from sctumor.algorithms.qc.light_chains import CERTAIN, KAPPA, LAMBDA
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats, Ints

KAPPA_FRACTION = {"human": 0.6, "mouse": 0.95}  # of normal B cells
# Plasma cells that answer an antigen are oligoclonal, so their kappa fraction varies more.
B_CONCENTRATION, PLASMA_CONCENTRATION = 30, 8
RESTRICTED = np.array([100, 1])
CHAINS = (KAPPA, LAMBDA)
# A clone that other evidence shows need not be restricted: it may be of another lineage, or have lost its chain.
RESTRICTED_PRIOR = 0.5
MAX_POLYCLONAL_LOG_RATIO = -2.0  # natural log: at or below it for both chains, a group is polyclonal


def compute_chain_log_ratios(sample: Sample, rows: Ints | Bools) -> Floats:
    """The natural log likelihood ratios of restriction to kappa and to lambda, against polyclonal cells.

    A cell must have a chain with certainty to count for it, but any sign of the other chain counts against it.
    """
    chains = sample.light_chains[rows]
    if not chains.any():
        return np.zeros(len(CHAINS))
    counts = np.array([[(chains == CERTAIN * chain).sum(), (chains * chain < 0).sum()] for chain in CHAINS])
    is_plasma = (sample.cells["lineage"].array[rows] == "plasma")[chains != 0].mean() >= 0.5
    kappa_fraction = KAPPA_FRACTION[sample.record.organism]
    fractions = np.array([[kappa_fraction, 1 - kappa_fraction], [1 - kappa_fraction, kappa_fraction]])

    def compute_log_likelihoods(parameters: Floats) -> Floats:
        log_likelihoods: Floats = special.betaln(*(parameters + counts).T) - special.betaln(*parameters.T)
        return log_likelihoods

    null = fractions * (PLASMA_CONCENTRATION if is_plasma else B_CONCENTRATION)
    return compute_log_likelihoods(RESTRICTED) - compute_log_likelihoods(null)


def compute_restriction_log_bayes_factor(log_ratios: Floats) -> float:
    """In log10, from `compute_chain_log_ratios`."""
    terms = [np.log(1 - RESTRICTED_PRIOR), *(log_ratios + np.log(RESTRICTED_PRIOR / len(CHAINS)))]
    return float(np.logaddexp.reduce(terms) / np.log(10))


def compute_cluster_log_ratios(sample: Sample) -> Floats:
    """Expression clusters x chains."""
    log_ratios = np.zeros((sample.clusters.max() + 1, len(CHAINS)))
    for cluster in np.unique(sample.clusters[sample.light_chains != 0]):
        log_ratios[cluster] = compute_chain_log_ratios(sample, sample.clusters == cluster)
    return log_ratios


def select_polyclonal_cells(sample: Sample) -> Bools:
    """The cells of the clusters that have both chains."""
    is_polyclonal: Bools = compute_cluster_log_ratios(sample).max(axis=1) <= MAX_POLYCLONAL_LOG_RATIO
    return is_polyclonal[sample.clusters]
