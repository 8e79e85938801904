"""Whether a group of cells comes from another individual than the other cells.

A clone has one allele fraction along a stretch of a chromosome. Another individual is homozygous at some of the sites
at which the other cells have both alleles, and heterozygous at the sites between them, throughout the genome.
"""

from dataclasses import replace

import numpy as np

from sctumor.algorithms.alleles.imbalance import compute_locus_likelihoods, fit_mixture_weights
from sctumor.algorithms.alleles.observations import Observations
from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.schema.types import Bools, Floats

HOMOZYGOUS_SHARES = np.array([0.25, 0.5, 0.75])  # of those sites
MAX_BIN_LOG_RATIO = 2.0  # a bin with a clone's breakpoint has both kinds of site too, so no bin may decide much
MIXED_LOG_RATIO = np.log(1000)


def _average_columns(log_likelihoods: Floats) -> Floats:
    """With weights that are fitted to all rows. A fixed prior would count against a haploid clone in every bin."""
    maximum = log_likelihoods.max(axis=1)
    likelihoods = np.exp(log_likelihoods - maximum[:, None]).T
    marginal = fit_mixture_weights(likelihoods) @ likelihoods
    log_marginal = np.log(marginal)
    return log_marginal + maximum


def compute_genotype_log_ratio(observations: Observations, genotype_rates: Floats, members: Bools) -> float:
    """The natural log likelihood ratio of another genotype to any clone of the same one."""
    sites, inside = observations.sites, observations.count_votes(members)
    single_site_loci = replace(sites, locus=np.arange(len(sites)))
    likelihoods = compute_locus_likelihoods(single_site_loci, genotype_rates, inside, observations.totals - inside)
    bins = build_indicator_matrix(sites.bin[likelihoods.first_site], sites.bin[-1] + 1)
    balanced, homozygous = likelihoods.private[:, :1], likelihoods.private[:, -1:]
    by_share = np.logaddexp(balanced + np.log1p(-HOMOZYGOUS_SHARES), homozygous + np.log(HOMOZYGOUS_SHARES))
    other, same = _average_columns(bins @ by_share), _average_columns(bins @ likelihoods.private)
    return float((other - same).clip(-MAX_BIN_LOG_RATIO, MAX_BIN_LOG_RATIO).sum())
