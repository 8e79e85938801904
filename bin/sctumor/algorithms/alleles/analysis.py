"""One sample's alleles: what is fitted once, and the questions that the caller asks of it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from sctumor.algorithms.alleles.cells import HaplotypeModel
from sctumor.algorithms.alleles.discovery import Entries, Search, select_candidates, validate_candidate
from sctumor.algorithms.alleles.genotypes import MIXED_LOG_RATIO, compute_genotype_log_ratio
from sctumor.algorithms.alleles.imbalance import (
    MIN_LOH_FRACTION,
    compute_locus_likelihoods,
    describe_imbalance,
    fit_genotype_rates,
)
from sctumor.algorithms.alleles.loh import LohProfile, LohTest
from sctumor.algorithms.alleles.observations import Observations
from sctumor.algorithms.alleles.sites import BIN_BASES, compute_coordinates
from sctumor.schema.types import Bools, Ints


class AlleleAnalysis:
    """Groups are found and tested among the cells `rows` of `observations`, and `members` is a mask over those."""

    def __init__(self, observations: Observations, rows: Ints, min_cells: int) -> None:
        self.observations, sites = observations, observations.sites
        subset = observations.select_cells(rows)
        self.test = LohTest(subset, fit_genotype_rates(observations.totals))
        entries = Entries.from_observations(subset)
        genome_search = Search(entries, np.zeros(len(sites), int))
        candidates = select_candidates(genome_search, Search(entries, sites.arm), min_cells)
        splits = [genome_search.cell_loadings > 0, *(candidate.members for candidate in candidates)]
        log_ratios = np.array([compute_genotype_log_ratio(subset, self.test.genotype_rates, each) for each in splits])
        self.has_mixed_genotypes = bool(log_ratios.max() >= MIXED_LOG_RATIO)
        # A candidate that is more likely another individual than a clone is dropped, even if that is not certain.
        self._candidates = [] if self.has_mixed_genotypes else list(compress(candidates, log_ratios[1:] < 0))

    def measure_group(self, members: Bools) -> LohProfile:
        """Another individual is homozygous at many of one's heterozygous sites, so a pool casts no votes."""
        votes = self.test.observations.count_votes(members & (not self.has_mixed_genotypes))
        return self.test.measure_votes(votes, self.test.observations.totals - votes)

    def find_groups(self) -> list[tuple[Bools, LohProfile, float]]:
        """Members, with their profile and log10 Bayes factor on observations that did not select them."""
        return [(candidate.members, *validate_candidate(self.test, candidate)) for candidate in self._candidates]

    def fit_haplotype_models(self, clones: Sequence[Bools]) -> list[HaplotypeModel]:
        """Each has the LOH that some cells lack: those outside the clone, or those outside all clones."""
        test, profiles = self.test, [self.measure_group(members) for members in clones]
        union = profiles[0] if len(clones) == 1 else self.measure_group(np.any(clones, axis=0))
        is_somatic = test.find_loh_bins(union.log_ratios)
        return [
            HaplotypeModel(
                test,
                profile.votes,
                np.where(
                    is_somatic | test.find_loh_bins(profile.log_ratios), test.estimate_bin_fractions(profile), 0.5
                ),
            )
            for profile in profiles
        ]

    def locate_loh(self, members: Bools, regions: pd.DataFrame) -> Bools:
        """For each small region, whether the site nearest to its middle lies in an interval with LOH."""
        sites = self.test.sites
        has_loh = self.test.estimate_bin_fractions(self.measure_group(members)) >= MIN_LOH_FRACTION
        middles = compute_coordinates(regions["chromosome"], (regions["start"] + regions["end"]) // 2)
        nearest = ((sites.coordinates[1:] + sites.coordinates[:-1]) // 2).searchsorted(middles)
        distances, bins = abs(sites.coordinates[nearest] - middles), sites.bin[nearest]
        is_near = distances < BIN_BASES
        return has_loh[bins] & is_near

    def measure_regions(self, all_members: Bools, regions: pd.DataFrame) -> pd.DataFrame:
        """`all_members` is a mask over all cells. In a pool, the other cells say nothing of its genotype."""
        sites, inside = self.observations.sites, self.observations.count_votes(all_members)
        totals, rates = self.observations.totals, self.test.genotype_rates
        if self.has_mixed_genotypes:
            totals, rates = inside, fit_genotype_rates(inside)
        loci = compute_locus_likelihoods(sites, rates, inside, totals - inside)
        cumulative = np.insert(loci.private.cumsum(axis=0), 0, 0, axis=0)
        first, stop = (
            sites.coordinates[loci.first_site].searchsorted(compute_coordinates(regions["chromosome"], regions[name]))
            for name in ("start", "end")
        )
        return pd.DataFrame(describe_imbalance(cumulative[stop] - cumulative[first]), regions.index)
