"""The test for LOH in a group of cells.

Under the alternative, some share of the arms have an interval in which the group has nearly one allele and the other
cells do not. Homozygosity that all cells share may be inherited, so it is part of the null.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from sctumor.algorithms.alleles.imbalance import DNA_FRACTIONS, IS_NULL, compute_locus_likelihoods
from sctumor.algorithms.alleles.observations import Observations, Votes
from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.schema.types import Bools, Floats, Ints

IS_CLONAL = DNA_FRACTIONS >= 0.8  # a group in which 60% of the cells have LOH
LOH_SHARES = np.array([0, 0.03, 0.1, 0.3])  # of the arms
LOH_SHARE_PRIOR = np.array([3, 1, 1, 1]) / 6  # half of all clones have none
WHOLE_ARM_PRIOR = 0.5
ARM_LOG_ODDS = np.log(0.01)  # of LOH, for deciding where a clone has it
MIN_FRACTION_DIFFERENCE = 0.1  # between two groups with different LOH
MIN_MIRROR_Z = 4.0  # for two groups that have lost opposite haplotypes


@dataclass(frozen=True)
class LohProfile:
    """One group. Log likelihoods and ratios are natural logs, for each interval of the `LohTest`."""

    votes: Votes
    log_likelihoods: Floats  # intervals x DNA_FRACTIONS
    log_ratios: Floats  # of LOH against the null

    @property
    def fractions(self) -> Floats:
        return DNA_FRACTIONS[self.log_likelihoods.argmax(axis=1)]

    def compute_log_ratios_below(self, limits: Floats | float) -> Floats:
        """Of a major allele fraction of at most `limits`, against a higher one."""
        is_below = np.reshape(limits, (-1, 1)) >= DNA_FRACTIONS
        below, above = (np.where(mask, self.log_likelihoods, -np.inf).max(axis=1) for mask in (is_below, ~is_below))
        return np.asarray(below - above)


class LohTest:
    """For groups of the cells of `observations`. An interval is any run of bins within an arm."""

    def __init__(self, observations: Observations, genotype_rates: Floats) -> None:
        self.observations, self.genotype_rates, self.sites = observations, genotype_rates, observations.sites
        self.bin_arm = self.sites.arm[np.unique(self.sites.bin, return_index=True)[1]]
        arm_bins = [np.flatnonzero(self.bin_arm == arm) for arm in np.unique(self.bin_arm)]
        first, last = np.array([pair for bins in arm_bins for pair in combinations_with_replacement(bins, 2)]).T
        self._first, self._stop, self._arm = first, last + 1, self.bin_arm[first]
        self._arm_starts = np.unique(self._arm, return_index=True)[1]
        is_whole = self._stop - first == np.bincount(self.bin_arm)[self._arm]
        self._log_prior = np.log((1 - WHOLE_ARM_PRIOR) / np.bincount(self._arm)[self._arm] + WHOLE_ARM_PRIOR * is_whole)
        self._is_biallelic = observations.totals.is_biallelic

    def _sum_intervals(self, site_indices: Ints, values: Floats) -> Floats:
        by_bin = build_indicator_matrix(self.sites.bin[site_indices], len(self.bin_arm)) @ values
        cumulative = np.insert(by_bin.cumsum(axis=0), 0, 0, axis=0)
        return np.asarray(cumulative[self._stop] - cumulative[self._first])

    def measure_votes(self, votes: Votes, outside: Votes) -> LohProfile:
        """Of a group, and of the cells outside it."""
        loci = compute_locus_likelihoods(self.sites, self.genotype_rates, votes, outside)
        private, shared = (self._sum_intervals(loci.first_site, values) for values in (loci.private, loci.shared))
        null = np.maximum(private[:, IS_NULL].max(axis=1), shared[:, IS_CLONAL].max(axis=1))
        alternative = np.logaddexp.reduce(private[:, IS_CLONAL], axis=1) - np.log(IS_CLONAL.sum())
        return LohProfile(votes, private, alternative - null)

    def _sum_arms(self, log_ratios: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduceat(log_ratios + self._log_prior, self._arm_starts))

    def compute_log_bayes_factor(self, log_ratios: Floats) -> float:
        """log10, from those of the intervals."""
        shares, arm_log_ratios = LOH_SHARES[1:, None], self._sum_arms(log_ratios)
        by_share = np.logaddexp(np.log1p(-shares), np.log(shares) + arm_log_ratios).sum(axis=1)
        return float(np.logaddexp.reduce(np.r_[0, by_share] + np.log(LOH_SHARE_PRIOR)) / np.log(10))

    def _average_over_intervals(self, log_ratios: Floats, values: Floats) -> Floats:
        """For each bin, the posterior mean of the value of the interval with LOH that covers it, or 0 if none does."""
        normalizer = np.logaddexp(-ARM_LOG_ODDS, self._sum_arms(log_ratios))[self._arm]
        weighted, length = np.exp(log_ratios + self._log_prior - normalizer) * values, len(self.bin_arm) + 1
        return (np.bincount(self._first, weighted, length) - np.bincount(self._stop, weighted, length)).cumsum()[:-1]

    def find_loh_bins(self, log_ratios: Floats) -> Bools:
        return self._average_over_intervals(log_ratios, np.ones(len(log_ratios))) > 0.5

    def estimate_bin_fractions(self, profile: LohProfile) -> Floats:
        """The group's major allele fraction where it has LOH, shared or not, and one half elsewhere."""
        likelihoods = profile.log_likelihoods
        log_ratios = likelihoods[:, IS_CLONAL].max(axis=1) - likelihoods[:, IS_NULL].max(axis=1)
        fractions = special.softmax(likelihoods[:, IS_CLONAL], axis=1) @ DNA_FRACTIONS[IS_CLONAL]
        total, weight = (
            self._average_over_intervals(log_ratios, each) for each in (fractions, np.ones_like(fractions))
        )
        return np.where(weight > 0.5, total / weight.clip(min=0.5), 0.5)

    def _find_mirrored_intervals(self, first: LohProfile, second: LohProfile) -> Bools:
        """Those in which the two groups mostly show opposite alleles."""
        indices = np.flatnonzero(self._is_biallelic & (first.votes.total > 0) & (second.votes.total > 0))
        margins = [2 * each.votes.alternative - each.votes.total for each in (first, second)]
        signs = np.sign(margins)[:, indices]
        agreement, count = self._sum_intervals(indices, (signs[0] * signs[1])[:, None] ** [1, 2]).T
        return np.asarray(agreement < -MIN_MIRROR_Z * np.sqrt(count))

    def compute_gained_log_bayes_factor(self, group: LohProfile, clone: LohProfile) -> float:
        """For LOH that `group` has and `clone` has not, or has on the other haplotype."""
        absent = clone.compute_log_ratios_below(group.fractions - MIN_FRACTION_DIFFERENCE)
        absent[self._find_mirrored_intervals(group, clone)] = np.inf
        return self.compute_log_bayes_factor(np.minimum(group.log_ratios, absent))

    def compute_lacking_log_bayes_factor(self, group: LohProfile, clone: LohProfile) -> float:
        """For LOH of `clone` in an interval where `group` has both alleles."""
        balanced = group.compute_log_ratios_below(DNA_FRACTIONS[IS_NULL].max())
        return self.compute_log_bayes_factor(np.minimum(clone.log_ratios, balanced))
