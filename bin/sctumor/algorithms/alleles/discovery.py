"""Finding groups of cells that share LOH, from their alleles alone.

A search covers one arm or the whole genome. The leading eigenvector of the cells' alleles gives a first haplotype, and
belief propagation between cells and sites refines it. Cells that were chosen for matching a haplotype match it even in
noise, so each locus is tested in the cells that the other loci chose.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special

from sctumor.algorithms.alleles.loh import LohProfile, LohTest
from sctumor.algorithms.alleles.observations import CODE_VOTE, Observations, Votes
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.types import Bools, Floats, Ints

RETAINED_FRACTION = 0.96  # of a clone's molecules that have the retained allele
# The other cells have each site's own allele-specific expression, or those that lean its way would form a group.
NORMAL_FRACTIONS, BALANCED_PRIOR_VOTES = np.arange(0.025, 1, 0.05), 8
MIN_MEMBER_LOG_ODDS = np.log(3)
MIN_SEARCH_VOTES = 4
MAX_SEARCH_SITES = 15_000
POWER_ITERATIONS, PROPAGATION_ITERATIONS = 20, 6
INITIAL_LOG_ODDS = 3.0  # of the phase of a site with a typical loading
INITIAL_CLONE_ODDS, MAJORITY_ODDS = 0.25, 9.0
START_COUNT = 3
MAX_LOG_ODDS = 15.0
MIN_ARM_LOG_RATIO = 1.0  # for a search of the genome to use an arm
MIN_SEARCH_LOG_RATIO = 10.0  # a candidate under it is not worth testing
MAX_CANDIDATES = 4
MAX_CANDIDATE_CORRELATION = 0.75  # above it, two candidates are one group


@dataclass(frozen=True)
class Entries:
    """Observations at biallelic sites. A cell has one for each locus, since a burst would pass for a haplotype."""

    observations: Observations
    cell: Ints
    site: Ints
    code: Ints

    @classmethod
    def from_observations(cls, observations: Observations) -> Self:
        totals = observations.totals
        indices = np.flatnonzero(totals.is_biallelic & (totals.total >= MIN_SEARCH_VOTES))
        minor_votes = np.minimum(totals.alternative, totals.reference)[indices]
        indices = indices[np.argsort(-minor_votes, kind="stable")[:MAX_SEARCH_SITES]]
        indices = indices[np.argsort(observations.sites.locus[indices], kind="stable")]  # a locus's best site is first
        entries = observations.codes[:, indices].sorted_indices().tocoo()
        cell, site = entries.coords[0].astype(np.intp), indices[entries.coords[1]]
        is_first = (np.diff(cell, prepend=-1) != 0) | (np.diff(observations.sites.locus[site], prepend=-1) != 0)
        return cls(observations, cell[is_first], site[is_first], entries.data[is_first])

    def count_votes(self, is_counted: Bools) -> Votes:
        site, site_count = self.site[is_counted], len(self.observations.sites)
        return Votes(
            np.bincount(site, CODE_VOTE[self.code[is_counted]], site_count), np.bincount(site, None, site_count)
        )


@dataclass(frozen=True)
class Candidate:
    log_odds: Floats  # for each cell, of having the LOH
    log_ratio: float  # of the mixture against no clone, with each cell predicted from the others
    entries: Entries
    entry_log_ratios: Floats  # what each entry adds to its cell's log odds, if its site is searched
    is_searched: Bools

    @property
    def members(self) -> Bools:
        return self.log_odds > MIN_MEMBER_LOG_ODDS

    def compute_held_out_log_odds(self) -> Floats:
        """For each entry, its cell's log odds from the other loci."""
        return np.asarray(
            self.log_odds[self.entries.cell] - self.entry_log_ratios * self.is_searched[self.entries.site]
        )


class Search:
    """Independent searches, run at once: one in each block of sites."""

    def __init__(self, entries: Entries, site_block: Ints) -> None:
        self.entries, self.site_block = entries, site_block
        self.cell_count, self.block_count = entries.observations.codes.shape[0], int(site_block.max()) + 1
        self.node = site_block[entries.site] * self.cell_count + entries.cell  # a cell within a block
        self._votes = CODE_VOTE[entries.code].astype(np.float32)
        self._normal_likelihoods = entries.observations.compute_code_likelihoods(NORMAL_FRACTIONS)
        self._arm = entries.observations.sites.arm[entries.site]
        likelihoods = entries.observations.compute_code_likelihoods(
            np.array([RETAINED_FRACTION, 1 - RETAINED_FRACTION, 0.5])
        )
        self._if_alternative, self._if_reference, self._if_balanced = likelihoods.take(entries.code, axis=1)
        self._if_no_clone = self._compute_normal_likelihoods(np.ones_like(self._votes))
        self.cell_loadings, self.site_loadings = self._compute_eigenvectors()

    def _sum_sites(self, values: Floats | None) -> Floats:
        return np.bincount(self.entries.site, values, len(self.site_block))

    def _sum_nodes(self, values: Floats) -> Floats:
        return np.bincount(self.node, values, self.block_count * self.cell_count)

    def _sum_blocks(self, values: Floats) -> Floats:
        return np.asarray(self._sum_nodes(values).reshape(self.block_count, -1).sum(axis=1))

    def _compute_eigenvectors(self) -> tuple[Floats, Floats]:
        """Of the covariance between sites, without its diagonal. Each block's loadings have a mean square of 1."""
        site, votes = self.entries.site, self._votes
        counts = self._sum_sites(None)
        weights = np.sqrt(counts.clip(min=1)) ** -0.5  # so that a few deep sites do not dominate
        values = (votes - (self._sum_sites(votes) / counts.clip(min=1))[site]) * weights[site]
        matrix = sparse.csr_array((values, (self.node, site)), (self.block_count * self.cell_count, len(counts)))
        diagonal, block_sizes = self._sum_sites(values**2), np.bincount(self.site_block, counts > 0)
        loadings = np.random.default_rng(0).normal(size=len(counts))
        for _ in range(POWER_ITERATIONS):
            loadings = matrix @ loadings @ matrix - diagonal * loadings
            mean_squares = np.bincount(self.site_block, loadings**2) / block_sizes.clip(min=1)
            loadings /= np.sqrt(mean_squares + 1e-30)[self.site_block]
        return matrix @ loadings, loadings

    def _select_agreeing_arms(self, odds: Floats, ratios: Floats) -> Bools:
        """For each entry, whether LOH on its arm predicts the likely members better than no LOH does."""
        gains = np.bincount(self._arm, np.log((1 + odds * ratios) / (1 + odds)))
        return np.asarray(gains >= min(MIN_ARM_LOG_RATIO, gains.max(initial=0)))[self._arm]

    def _compute_normal_likelihoods(self, weights: Floats) -> Floats:
        """Of each entry, at its site's allele fraction in the other cells, which count by their `weights`."""
        site, votes = self.entries.site, weights * self._votes
        alternative, total = (self._sum_sites(each).astype(np.float32)[site] - each for each in (votes, weights))
        fraction = (alternative + BALANCED_PRIOR_VOTES / 2) / (total + BALANCED_PRIOR_VOTES)
        level = (fraction * len(NORMAL_FRACTIONS)).astype(np.intp)
        return np.asarray(self._normal_likelihoods[level, self.entries.code])

    def _update_sites(self, odds: Floats, if_normal: Floats) -> Floats:
        """For each entry, the log odds of its site's phase, from the other cells' `odds` of having the LOH."""
        to_sites = np.log((if_normal + odds * self._if_alternative) / (if_normal + odds * self._if_reference))
        return np.asarray(self._sum_sites(to_sites).astype(np.float32)[self.entries.site] - to_sites)

    def _propagate_beliefs(self, phase_log_odds: Floats, odds: Floats, if_normal: Floats) -> list[Candidate]:
        """A candidate for each block. The arguments are the first messages, one for each entry."""
        clone_fraction = np.full((self.block_count, 1), ((odds / (1 + odds)).sum() + 1) / (len(odds) + 2))
        for iteration in range(1, PROPAGATION_ITERATIONS + 1):
            phase = 1 / (1 + np.exp(-phase_log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)))
            ratios = (self._if_reference + phase * (self._if_alternative - self._if_reference)) / if_normal
            to_cells = np.log(ratios) * (self.block_count > 1 or self._select_agreeing_arms(odds, ratios))
            cell_log_ratios = self._sum_nodes(to_cells).reshape(self.block_count, -1)
            log_odds = cell_log_ratios + special.logit(clone_fraction)
            if iteration == PROPAGATION_ITERATIONS:
                break
            clone_fraction = (special.expit(log_odds).sum(axis=1, keepdims=True) + 1) / (self.cell_count + 2)
            # Each message leaves out what its recipient sent.
            odds = np.exp((log_odds.astype(np.float32).ravel()[self.node] - to_cells).clip(max=MAX_LOG_ODDS))
            phase_log_odds = self._update_sites(odds, if_normal)
            if_normal = self._compute_normal_likelihoods(1 / (1 + odds))
        mixture = np.logaddexp(np.log1p(-clone_fraction), np.log(clone_fraction) + cell_log_ratios).sum(axis=1)
        log_ratios = mixture + self._sum_blocks(np.log(if_normal / self._if_no_clone))
        return [
            Candidate(log_odds[block], log_ratios[block], self.entries, to_cells, self.site_block == block)
            for block in range(self.block_count)
        ]

    def find_candidates(self) -> list[Candidate]:
        """Three for each block: from either sign of the eigenvector, and from a clone of nearly all cells."""
        phase_log_odds = (INITIAL_LOG_ODDS * self.site_loadings).astype(np.float32)[self.entries.site]
        low_odds, high_odds = (np.full_like(phase_log_odds, odds) for odds in (INITIAL_CLONE_ODDS, MAJORITY_ODDS))
        return [
            *self._propagate_beliefs(phase_log_odds, low_odds, self._if_no_clone),
            *self._propagate_beliefs(-phase_log_odds, low_odds, self._if_no_clone),
            *self._propagate_beliefs(self._update_sites(high_odds, self._if_balanced), high_odds, self._if_balanced),
        ]

    def extend_candidate(self, candidate: Candidate) -> Candidate:
        """In a search of the genome: the same group, with the LOH that it has on other arms."""
        odds = np.exp(candidate.compute_held_out_log_odds().clip(max=MAX_LOG_ODDS), dtype=np.float32)
        if_normal = self._compute_normal_likelihoods(1 / (1 + odds))
        return self._propagate_beliefs(self._update_sites(odds, if_normal), odds, if_normal)[0]


def _correlate_members(first: Bools, second: Bools) -> float:
    covariance = (first & second).mean() - first.mean() * second.mean()
    return float(covariance / np.sqrt(first.var() * second.var() + 1e-12))


def _select_distinct(candidates: list[Candidate], min_cells: int, min_log_ratio: float) -> list[Candidate]:
    selected: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: -each.log_ratio):
        if len(selected) == MAX_CANDIDATES or candidate.log_ratio < min_log_ratio:
            break
        is_testable = min(candidate.members.sum(), (~candidate.members).sum()) >= min_cells
        correlations = [_correlate_members(candidate.members, other.members) for other in selected]
        if is_testable and max(correlations, default=0) <= MAX_CANDIDATE_CORRELATION:
            selected.append(candidate)
    return selected


def select_candidates(genome_search: Search, arm_search: Search, min_cells: int) -> list[Candidate]:
    """The best distinct ones. An extended candidate stands beside its origin, which may be a subclone of it."""
    seeds = _select_distinct(genome_search.find_candidates() + arm_search.find_candidates(), 0, 0)
    extended = map_in_threads(genome_search.extend_candidate, seeds)
    return _select_distinct([*seeds, *extended], min_cells, MIN_SEARCH_LOG_RATIO)


def validate_candidate(test: LohTest, candidate: Candidate) -> tuple[LohProfile, float]:
    """Its cross-validated profile, and the lower of two log10 Bayes factors: for LOH, and for a separate group.

    The latter is halved, since each pair of cells predicts each other, and divided by the number of candidates.
    """
    is_inside = candidate.compute_held_out_log_odds() > MIN_MEMBER_LOG_ODDS
    profile = test.measure_votes(candidate.entries.count_votes(is_inside), candidate.entries.count_votes(~is_inside))
    candidate_count = START_COUNT * (test.sites.arm[-1] + 2) + MAX_CANDIDATES
    group_log_bayes_factor = float(candidate.log_ratio / 2 - np.log(candidate_count)) / np.log(10)
    return profile, min(test.compute_log_bayes_factor(profile.log_ratios), group_log_bayes_factor)
