"""Light-chain restriction, which shows a B-cell lymphoma or a myeloma whatever its copy number."""

from collections.abc import Sequence

import numpy as np

from sctumor.algorithms.calling.evidence.base import (
    Abstention,
    CellModel,
    CellScores,
    EvidenceContext,
    EvidenceSource,
    Group,
)
from sctumor.algorithms.near_diploid.restriction import (
    CHAINS,
    KAPPA_FRACTION,
    compute_chain_log_ratios,
    compute_cluster_log_ratios,
    compute_restriction_log_bayes_factor,
    select_polyclonal_cells,
)
from sctumor.algorithms.qc.light_chains import B_LINEAGES
from sctumor.schema.types import Bools, Floats

ERROR_RATE = 0.01  # of a clone's cells that show the other chain, as doublets do
MIN_LOG_RATIO = -8.0  # for a cell of a polyclonal cluster or of another lineage, which copy number can still overrule
CLUSTER_LOG_ODDS = np.log(0.1)  # that a cluster is the clone's. Without it, one with 90% kappa cells would be
MAX_LOG_RATIO = 3.0  # for a restricted cluster, which may hold a few normal cells


class LightChainSource(EvidenceSource[Floats]):
    """A group's summary is its log likelihood ratio for each chain."""

    signal_name = "light-chain restriction"

    @classmethod
    def is_available(cls, context: EvidenceContext) -> bool:
        return bool(context.sample.light_chains.any())

    def summarize_group(self, members: Bools, is_selected_by_cna: bool) -> Floats:
        return compute_chain_log_ratios(self.context.sample, self.context.subset.rows[members])

    def compute_log_bayes_factor(self, summary: Floats) -> float:
        return compute_restriction_log_bayes_factor(summary)

    def _is_restricted(self, group: Group[Floats]) -> bool:
        return group.log_bayes_factor > self.context.thresholds.flat_log_bayes_factor

    def compute_residual_log_bayes_factor(self, group: Group[Floats], clones: Sequence[Group[Floats]]) -> float:
        chains = [clone.summary.argmax() for clone in clones if self._is_restricted(clone)]
        return 0.0 if group.summary.argmax() in chains else group.log_bayes_factor

    def fit_cell_model(self, clones: Sequence[Group[Floats]]) -> CellModel:
        """Most normal B cells have kappa too, so a cell's own chain decides little, and its cluster's chains count."""
        sample = self.context.sample
        kappa_fraction = KAPPA_FRACTION[sample.record.organism]
        cluster_log_ratios = (compute_cluster_log_ratios(sample) + CLUSTER_LOG_ODDS).clip(MIN_LOG_RATIO, MAX_LOG_RATIO)
        is_b_cell = sample.cells["lineage"].isin(B_LINEAGES).to_numpy()
        log_likelihoods = np.zeros((len(is_b_cell), 1 + len(clones)), np.float32)
        for column, clone in enumerate(clones, 1):
            if self._is_restricted(clone):
                index = int(clone.summary.argmax())
                normal_fraction = (kappa_fraction, 1 - kappa_fraction)[index]
                chains, cluster_term = np.sign(sample.light_chains), cluster_log_ratios[sample.clusters, index]
                log_ratios = np.where(
                    chains == -CHAINS[index],
                    cluster_term.clip(max=0) + np.log(ERROR_RATE / (1 - normal_fraction)),
                    cluster_term + np.abs(chains) * np.log((1 - ERROR_RATE) / normal_fraction),
                )
                log_likelihoods[:, column] = np.where(is_b_cell, log_ratios, MIN_LOG_RATIO)
        return CellModel(lambda rows: CellScores(log_likelihoods[rows]))

    def find_abstention(self) -> Abstention:
        cells = ~select_polyclonal_cells(self.context.sample)
        return Abstention(cells, "no light chain", "weak_signal", "Only B and plasma cells have a light chain.")
