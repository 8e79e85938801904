"""Single cells against a clone's LOH. The clone's other cells give the phase, so no phasing panel is needed."""

import numpy as np
from scipy import special

from sctumor.algorithms.alleles.imbalance import ERROR_RATE, compute_genotype_ratios, compute_shrinkage, shrink_votes
from sctumor.algorithms.alleles.loh import LohTest
from sctumor.algorithms.alleles.observations import CODE_VOTE, Votes
from sctumor.schema.types import Bools, Floats, Sparse

MIN_HETEROZYGOUS_PROBABILITY = 0.02  # other sites are skipped, since they say the same of every cell
ARM_RETAINED_RATE = 0.01  # of a clone's cells that lack an arm's LOH, as a small subclone does


class HaplotypeModel:
    """A site has four states: homozygous for either allele, or heterozygous with either one retained by the clone."""

    def __init__(self, test: LohTest, votes: Votes, bin_fractions: Floats) -> None:
        """`votes` are the clone's, and `bin_fractions` its major allele fractions: one half where it has no LOH."""
        sites, observations = test.sites, test.observations
        errors = np.full(len(bin_fractions), ERROR_RATE)
        fractions = np.column_stack([errors, 1 - errors, 1 - bin_fractions, bin_fractions])  # bins x states
        indices = np.flatnonzero((bin_fractions[sites.bin] > 0.5) & (votes.total > 0))
        genotypes = (
            test.genotype_rates * compute_genotype_ratios(shrink_votes((observations.totals - votes)[indices])).T
        )
        logits = special.logit(fractions)[sites.bin[indices]]
        log_reference = np.log1p(-fractions)[sites.bin[indices]]
        shrinkage = compute_shrinkage(votes[indices])[:, None]
        log_weights = np.log(genotypes[:, [0, 1, 2, 2]] * [1, 1, 0.5, 0.5])
        log_weights += shrinkage * (
            votes.alternative[indices, None] * logits + votes.total[indices, None] * log_reference
        )
        weights = special.softmax(log_weights, axis=1)
        is_kept = weights[:, 2:].sum(axis=1) >= MIN_HETEROZYGOUS_PROBABILITY

        self._sites, self._arm_count = indices[is_kept], sites.arm[-1] + 1
        self._bin, self._arm = sites.bin[self._sites], sites.arm[self._sites]
        self._weights = weights[is_kept].astype(np.float32)
        self._vote_slope, self._vote_intercept = (
            (shrinkage * each)[is_kept].astype(np.float32) for each in (logits, log_reference)
        )
        self._clone_likelihoods = observations.compute_code_likelihoods(fractions).transpose(0, 2, 1)
        normal_fractions = np.array([ERROR_RATE, 1 - ERROR_RATE, 0.5, 0.5])
        self._normal_likelihoods = observations.compute_code_likelihoods(normal_fractions).T

    def compute_log_ratios(self, codes: Sparse, is_member: Bools) -> Floats:
        """For each row of `codes`, of the clone against a normal cell. A member's own vote is taken out first."""
        entries = codes[:, self._sites].tocoo()
        (cell, site), code = entries.coords, entries.data
        weights, own = self._weights[site], np.flatnonzero(is_member[cell])
        own_vote = CODE_VOTE[code[own], None].astype(np.float32)
        weights[own] *= np.exp(-own_vote * self._vote_slope[site[own]] - self._vote_intercept[site[own]])
        clone = np.einsum("ij,ij->i", weights, self._clone_likelihoods[self._bin[site], code])
        normal = np.einsum("ij,ij->i", weights, self._normal_likelihoods[code])
        shape = (codes.shape[0], self._arm_count)
        by_arm = np.bincount(cell * shape[1] + self._arm[site], np.log(clone / normal), shape[0] * shape[1])
        return np.logaddexp(by_arm + np.log1p(-ARM_RETAINED_RATE), np.log(ARM_RETAINED_RATE)).reshape(shape).sum(axis=1)
