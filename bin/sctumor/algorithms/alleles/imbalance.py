"""The likelihood of a group's votes at each locus, for each major allele fraction of its DNA.

Neither genotype nor phase is known, so both are summed over. A site is homozygous or heterozygous at rates that are
fitted to the sample, and the cells outside the group tell which. The fraction in a locus's RNA scatters about that in
DNA by allele-specific expression, and a few loci are imprinted or misaligned. That bounds what one locus can add.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sctumor.algorithms.alleles.observations import Votes
from sctumor.algorithms.alleles.sites import Sites
from sctumor.schema.types import Floats, Ints

DNA_FRACTIONS = np.array([0.5, 0.6, 0.67, 0.75, 0.8, 0.87, 0.92, 0.96, 0.99])
DNA_LOG_PRIOR = np.log(np.r_[0.5, np.full(len(DNA_FRACTIONS) - 1, 0.5 / (len(DNA_FRACTIONS) - 1))])
MIN_LOH_FRACTION = 0.85  # above the 0.8 of four copies to one. Ambient RNA keeps it under 1
RNA_LOGITS = np.array([0, 0.5, 1, 1.5, 2, 2.6, 3.3, 4.6])  # the grid of a locus's major allele fraction in RNA
EXPRESSION_SD = 0.45  # of those logits about the DNA's. It equals Numbat's beta-binomial with gamma 20
OUTLIER_RATE, MONOALLELIC_RATE = 0.06, 0.02  # of loci: with any fraction, and with one allele
ERROR_RATE = 0.005  # of votes at a homozygous site
MAX_VOTES = 50  # a site's votes are shrunk toward it, since the site has a bias of its own
OUTSIDE_SKEW_RATE = 0.3  # of heterozygous sites at which the other cells are skewed, as those of a clone are
MIN_SITE_LOG_RATIO = -40.0  # the product of two such ratios still fits in a float32
EM_ITERATIONS = 30
MAX_NULL_FRACTION = 0.67  # a null allows two copies to one, and so more allele-specific expression than is modeled
MIN_LOH_LOG_RATIO = np.log(100)  # against that null
MIN_ESTIMATE_LOG_RATIO = 1.0  # between the best and the worst fraction, for an estimate to be reported
IS_NULL = DNA_FRACTIONS <= MAX_NULL_FRACTION


def _build_rna_priors() -> Floats:
    """DNA fractions x RNA logits."""
    edges = np.r_[0, (RNA_LOGITS[1:] + RNA_LOGITS[:-1]) / 2, np.inf]
    centers = special.logit(DNA_FRACTIONS)[:, None]
    folded = special.ndtr((edges - centers) / EXPRESSION_SD) - special.ndtr((-edges - centers) / EXPRESSION_SD)
    priors = (1 - OUTLIER_RATE - MONOALLELIC_RATE) * np.diff(folded, axis=1) + OUTLIER_RATE / len(RNA_LOGITS)
    priors[:, -1] += MONOALLELIC_RATE
    return np.asarray(priors)


RNA_PRIORS = _build_rna_priors()
OUTSIDE_PRIOR = (1 - OUTSIDE_SKEW_RATE) * RNA_PRIORS[0] + OUTSIDE_SKEW_RATE * RNA_PRIORS[1:].mean(axis=0)


def compute_shrinkage(votes: Votes) -> Floats:
    return 1 / (1 + votes.total / MAX_VOTES)


def shrink_votes(votes: Votes) -> Floats:
    """(alternative, reference) x sites."""
    return (np.array([votes.alternative, votes.reference]) * compute_shrinkage(votes)).astype(np.float32)


def _compute_binomial_ratios(alternative_fractions: Floats, shrunk_votes: Floats) -> Floats:
    """Fractions x sites, against a fraction of one half."""
    log_ratios = np.log(2 * np.column_stack([alternative_fractions, 1 - alternative_fractions]), dtype=np.float32)
    site_log_ratios = (log_ratios @ shrunk_votes).clip(min=MIN_SITE_LOG_RATIO)
    return np.exp(site_log_ratios)


def _compute_homozygous_ratios(shrunk_votes: Floats) -> Floats:
    return _compute_binomial_ratios(np.array([ERROR_RATE, 1 - ERROR_RATE]), shrunk_votes)


def _compute_phase_ratios(shrunk_votes: Floats) -> Floats:
    """(reference is major, alternative is major) x RNA logits x sites."""
    ratios = _compute_binomial_ratios(special.expit(np.r_[-RNA_LOGITS, RNA_LOGITS]), shrunk_votes)
    return ratios.reshape(2, len(RNA_LOGITS), -1)


def compute_genotype_ratios(shrunk_votes: Floats) -> Floats:
    """(homozygous reference, homozygous alternative, heterozygous) x sites, for cells of any kind."""
    heterozygous = OUTSIDE_PRIOR @ _compute_phase_ratios(shrunk_votes).mean(axis=0)
    return np.vstack([_compute_homozygous_ratios(shrunk_votes), heterozygous])


def fit_mixture_weights(likelihoods: Floats) -> Floats:
    """Of the rows of a components x items array, by expectation maximization."""
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(EM_ITERATIONS):
        weights = (weights * (likelihoods @ (1 / (weights @ likelihoods))) + 1) / sum(likelihoods.shape)
    return weights


def fit_genotype_rates(totals: Votes) -> Floats:
    """A table may have only heterozygous sites, or every SNP of a population."""
    return fit_mixture_weights(compute_genotype_ratios(shrink_votes(totals)))


@dataclass(frozen=True)
class LocusLikelihoods:
    """Natural logs, loci x DNA_FRACTIONS, for the loci at which the group has data."""

    first_site: Ints
    private: Floats  # the group has the fraction, whatever the other cells have
    shared: Floats  # all cells have it, as in an inherited run of homozygosity


def compute_locus_likelihoods(sites: Sites, genotype_rates: Floats, inside: Votes, outside: Votes) -> LocusLikelihoods:
    """Of the votes `inside` a group and `outside` it."""
    indices = np.flatnonzero(inside.total > 1)  # a single vote is as likely under every fraction
    inside_votes, outside_votes = shrink_votes(inside[indices]), shrink_votes(outside[indices])
    rates, outside_prior = genotype_rates.astype(np.float32), OUTSIDE_PRIOR.astype(np.float32)
    homozygous = rates[:2] @ (_compute_homozygous_ratios(inside_votes) * _compute_homozygous_ratios(outside_votes))
    inside_phases, outside_phases = _compute_phase_ratios(inside_votes), _compute_phase_ratios(outside_votes)
    private = inside_phases.sum(axis=0) * (rates[2] / 4 * outside_prior @ outside_phases.sum(axis=0))
    shared = rates[2] / 2 * (inside_phases * outside_phases).sum(axis=0)
    first = np.flatnonzero(np.diff(sites.locus[indices], prepend=-1))

    def sum_over_expression(heterozygous: Floats) -> Floats:
        by_locus = np.add.reduceat(np.log(homozygous + heterozygous), first, axis=1)
        return np.asarray(np.log(RNA_PRIORS @ np.exp(by_locus - by_locus.max(axis=0))) + by_locus.max(axis=0)).T

    return LocusLikelihoods(indices[first], sum_over_expression(private), sum_over_expression(shared))


def describe_imbalance(log_likelihoods: Floats) -> dict[str, Floats]:
    """The columns of a table of regions, from their log likelihoods: regions x DNA_FRACTIONS."""
    relative = log_likelihoods - log_likelihoods[:, :1]
    is_loh, posterior = DNA_FRACTIONS >= MIN_LOH_FRACTION, special.softmax(relative + DNA_LOG_PRIOR, axis=1)
    has_data = np.ptp(relative, axis=1) >= MIN_ESTIMATE_LOG_RATIO
    fraction = posterior @ DNA_FRACTIONS
    loh_log_ratio = relative[:, is_loh].max(axis=1) - relative[:, IS_NULL].max(axis=1)
    return {
        "major_allele_fraction": np.where(has_data, fraction, np.nan).round(3),
        "loh": (fraction >= MIN_LOH_FRACTION) & (loh_log_ratio >= MIN_LOH_LOG_RATIO),
        "log_likelihood_balanced": relative[:, 0],
        "log_likelihood_imbalanced": special.logsumexp(relative[:, 1:], axis=1) - np.log(len(DNA_FRACTIONS) - 1),
    }
