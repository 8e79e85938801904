"""Loss of heterozygosity, from allele counts at SNPs. It shows a clone whatever its expression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sctumor.algorithms.alleles.analysis import AlleleAnalysis
from sctumor.algorithms.alleles.loh import LohProfile
from sctumor.algorithms.alleles.observations import Observations
from sctumor.algorithms.alleles.sites import find_assembly_problem
from sctumor.algorithms.calling.evidence.base import CellModel, CellScores, EvidenceContext, EvidenceSource, Group, Rows
from sctumor.schema.summary import AlleleSummary
from sctumor.schema.types import Bools, Floats


class AlleleSource(EvidenceSource[LohProfile]):
    signal_name = "loss of heterozygosity"

    @classmethod
    def is_available(cls, context: EvidenceContext) -> bool:
        return context.sample.alleles is not None

    def __init__(self, context: EvidenceContext) -> None:
        super().__init__(context)
        assert context.sample.alleles is not None
        observations = Observations.from_counts(context.sample.alleles, context.sample.record.organism)
        self.analysis = AlleleAnalysis(observations, context.subset.rows, context.thresholds.min_group_cells)
        self.test = self.analysis.test

    def summarize_group(self, members: Bools, is_selected_by_cna: bool) -> LohProfile:
        return self.analysis.measure_group(members)

    def compute_log_bayes_factor(self, summary: LohProfile) -> float:
        return self.test.compute_log_bayes_factor(summary.log_ratios)

    def compute_residual_log_bayes_factor(self, group: Group[LohProfile], clones: Sequence[Group[LohProfile]]) -> float:
        """Against the most similar clone. Normal cells lack a clone's LOH too, so that counts only beside other LOH."""
        comparisons = [self.test.compute_gained_log_bayes_factor]
        if group.log_bayes_factor >= self.context.thresholds.clone_log_bayes_factor:
            comparisons.append(self.test.compute_lacking_log_bayes_factor)
        by_clone = (max(compare(group.summary, clone.summary) for compare in comparisons) for clone in clones)
        return min(group.log_bayes_factor, *by_clone)

    def propose_groups(self) -> list[Group[LohProfile]]:
        return [] if self.context.is_mixture else [Group(*result) for result in self.analysis.find_groups()]

    def fit_cell_model(self, clones: Sequence[Group[LohProfile]]) -> CellModel:
        codes, models = (
            self.analysis.observations.codes,
            self.analysis.fit_haplotype_models([c.members for c in clones]),
        )
        is_member = np.zeros((len(clones), codes.shape[0]), bool)
        is_member[:, self.context.subset.rows] = [clone.members for clone in clones]

        def score_cells(rows: Rows) -> CellScores:
            block = codes[rows]
            columns = [
                model.compute_log_ratios(block, mask[rows]) for model, mask in zip(models, is_member, strict=True)
            ]
            return CellScores(np.column_stack([np.zeros(block.shape[0]), *columns]))

        return CellModel(score_cells)

    def estimate_malignancy(self, clones: Sequence[Group[LohProfile]]) -> Floats:
        """Normal tissue has clones with LOH on a chromosome or two, so those are judged by their copy number."""
        sites = self.test.sites
        loh_sites = (self.test.find_loh_bins(clone.summary.log_ratios)[sites.bin] for clone in clones)
        chromosome_counts = np.array([len(np.unique(sites.chromosome[mask])) for mask in loh_sites])
        return np.where(chromosome_counts > self.context.thresholds.mosaic_max_chromosomes, 1, np.nan)

    def list_merged_signs(self) -> list[str]:
        return ["it has mixed genotypes"] * self.analysis.has_mixed_genotypes

    def measure_regions(self, members: Bools, regions: pd.DataFrame) -> pd.DataFrame:
        """`members` is a mask over all of the sample's cells, and `regions` has chromosome, start and end.

        For each region: `major_allele_fraction` (NaN without data, as on X), `loh`, and the natural log likelihoods
        `log_likelihood_balanced` and `log_likelihood_imbalanced`, up to a constant for each region.
        """
        return self.analysis.measure_regions(members, regions)

    def locate_loh(self, members: Bools, bins: pd.DataFrame) -> Bools:
        """Which `bins` lie in a stretch of LOH, which may be part of an arm. The arguments are as above."""
        return self.analysis.locate_loh(members[self.context.subset.rows], bins)

    def build_summary(self) -> AlleleSummary:
        observations = self.analysis.observations
        is_biallelic = observations.totals.is_biallelic
        sites_by_cell = np.diff(observations.codes[:, np.flatnonzero(is_biallelic)].indptr)
        return AlleleSummary(
            cells=int((np.diff(observations.codes.indptr) > 0).sum()),
            sites=len(is_biallelic),
            biallelic_sites=int(is_biallelic.sum()),
            median_biallelic_sites=float(np.median(sites_by_cell)),
            mixed_genotypes=self.analysis.has_mixed_genotypes,
            problem=find_assembly_problem(observations.sites.coordinates, self.context.sample.record.organism),
        )
