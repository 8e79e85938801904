"""A slide's spots, which are mixtures: the tumor fraction of each, and the regions that tumor spots form."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from sctumor.algorithms.calling.combined_evidence import CombinedEvidence, Population
from sctumor.algorithms.calling.doses import MIN_AMPLITUDE
from sctumor.algorithms.calling.observation.base import CloneAssignment, ObservationModel
from sctumor.algorithms.calling.rules import Wording
from sctumor.algorithms.geometry import find_adjacent_spots
from sctumor.algorithms.graph import renumber_by_size
from sctumor.schema import keys
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats, Ints

MAX_COMPONENTS = 20
SPOTS_PER_COMPONENT = 10
RESIDUAL_SD = 0.05  # of a spot's true dose, about the value that its expression predicts
NEIGHBOR_WEIGHT = 0.5
# RNA diffuses, so every spot has some dose. This quantile of the doses is the background, unless it is so high that
# those spots must be tumor too.
BACKGROUND_QUANTILE, MAX_BACKGROUND = 0.05, 0.7
FRACTION_SD = 0.1


def _denoise_doses(sample: Sample, doses: Floats, variance: Floats) -> Floats:
    """Regress the noisy doses on the principal components of expression, then average with adjacent spots."""
    spot_count = len(doses)
    component_count = min(MAX_COMPONENTS, spot_count // SPOTS_PER_COMPONENT)
    design = np.column_stack([sample.components[:, :component_count], np.ones(spot_count)])
    weights = (variance + RESIDUAL_SD**2) ** -0.5
    fitted = np.column_stack(
        [
            design @ np.linalg.lstsq(design * weight[:, None], dose * weight)[0]
            for dose, weight in zip(doses.T, weights.T, strict=True)
        ]
    )
    if sample.positions is None:
        return fitted
    neighbors = find_adjacent_spots(sample.positions)
    neighbor_count = (neighbors >= 0).sum(axis=1, keepdims=True)
    neighbor_mean = np.where(neighbors[..., None] >= 0, fitted[neighbors], 0).sum(axis=1) / np.maximum(
        neighbor_count, 1
    )
    return fitted + NEIGHBOR_WEIGHT * (neighbor_count > 0) * (neighbor_mean - fitted)


class SpotObservations(ObservationModel):
    units = "spots"
    is_mixture = True

    def create_wording(self, signals: str) -> Wording:
        return Wording(
            units=self.units,
            malignant_reason="mostly tumor",
            normal_reason="little or no tumor",
            uncertain_reason="about half tumor",
            finding=f"are mostly tumor, with clonal {signals}",
        )

    def assign_clones(self, evidence: CombinedEvidence, clones: list[Population], clusters: Ints) -> CloneAssignment:
        """A dose is 1 in the clone's purest spots. The probability is that of a majority of tumor in the spot."""
        context = evidence.context
        sample, groups, thresholds = context.sample, context.copy_number.group, context.thresholds
        estimate = evidence.estimate_doses(clones)
        variance = np.where(context.copy_number.cells[["measured"]], estimate.variance, np.inf)
        doses = _denoise_doses(sample, estimate.dose, variance)
        molecules = sample.totals * sample.to_molecules
        large_groups = np.flatnonzero(np.bincount(groups) >= thresholds.min_group_cells)
        group_rows = [np.flatnonzero(groups == group) for group in large_groups]
        pure_dose, pure_depth = np.zeros((2, len(clones)))
        for index, clone in enumerate(clones):
            # The spots in which a clone was detected need not be its purest.
            candidates = [rows for rows in group_rows if np.median(doses[rows], axis=0).argmax() == index]
            candidates.append(context.subset.rows[clone.members])
            purest_rows = candidates[int(np.argmax([np.median(doses[rows, index]) for rows in candidates]))]
            pure_dose[index] = max(np.median(doses[purest_rows, index]), MIN_AMPLITUDE)
            pure_depth[index] = np.median(molecules[purest_rows])
        clone_index, dose = (doses / pure_dose).argmax(axis=1), (doses / pure_dose).max(axis=1)
        background = np.clip(np.quantile(dose, BACKGROUND_QUANTILE), 0, MAX_BACKGROUND)
        fraction = np.clip((dose - background) / (1 - background), 0, 1)
        return CloneAssignment(
            clones=clones,
            clone_index=clone_index,
            dose=dose,
            clone_probability=special.ndtr((fraction - thresholds.spot_tumor_fraction) / FRACTION_SD),
            clone_malignancy=np.ones(len(dose)),
            has_low_tumor_load=dose * molecules / pure_depth[clone_index] < thresholds.spot_min_tumor_load,
            tumor_fraction=fraction,
        )

    def build_extra_columns(self, assignment: CloneAssignment, call: pd.Categorical) -> dict[str, Floats]:
        if assignment.tumor_fraction is None:  # without a clone, an uncertain spot's fraction is undefined
            return {keys.TUMOR_FRACTION: np.where(call == "normal", 0, np.nan)}
        return {keys.TUMOR_FRACTION: assignment.tumor_fraction.round(3)}


def label_tumor_regions(positions: Floats, is_malignant: Bools) -> pd.arrays.IntegerArray:
    """Connected components of malignant spots, numbered from 1 by size."""
    neighbors = find_adjacent_spots(positions)
    spot, column = np.nonzero((neighbors >= 0) & is_malignant[neighbors] & is_malignant[:, None])
    graph = sparse.coo_array((np.ones(len(spot)), (spot, neighbors[spot, column])), (len(neighbors), len(neighbors)))
    components = sparse.csgraph.connected_components(graph, directed=False)[1]
    regions = np.zeros(len(neighbors), np.int32)
    regions[is_malignant] = renumber_by_size(components[is_malignant]) + 1
    return pd.arrays.IntegerArray(regions, ~is_malignant)
