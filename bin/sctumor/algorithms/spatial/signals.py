"""The level of each ligand and receptor in a slide's spots."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import log_normalize, stack_blocks
from sctumor.algorithms.ligand_receptor import PairGenes
from sctumor.algorithms.spatial.distance_kernel import DistanceKernel
from sctumor.schema.errors import InputError
from sctumor.schema.sample import SampleResults
from sctumor.schema.types import Floats, Ints

MIN_SPOT_FRACTION, MIN_SPOTS = 0.05, 3  # that must express each subunit


@dataclass(frozen=True)
class Signals:
    """The input of either transport solver."""

    pairs: pd.DataFrame  # ligand, receptor, pathway
    positions: Floats  # in micrometers
    kernel: DistanceKernel
    ligands: Floats  # spots x distinct ligands
    receptors: Floats
    ligand_of: Ints  # each pair's column in `ligands`
    receptor_of: Ints


def get_micron_positions(slide: SampleResults) -> Floats:
    """InputError if the slide has no coordinates or no scale."""
    geometry = slide.summary.slide
    assert geometry is not None
    if slide.positions is None or geometry.microns_per_unit is None:
        raise InputError(geometry.problem or "The slide has no coordinates.")
    return slide.positions


def measure_signals(slide: SampleResults, pairs: pd.DataFrame, max_distance: float) -> Signals:
    """Levels are log CP10k, and a complex has the minimum of its subunits'. Rarely expressed `pairs` are dropped."""
    positions, totals = get_micron_positions(slide), slide.totals
    expressed = np.flatnonzero(slide.genes["n_cells"] >= max(MIN_SPOT_FRACTION * len(positions), MIN_SPOTS))
    genes = PairGenes(pairs, slide.genes.index[expressed], slide.summary.organism)
    if genes.pairs.empty:
        raise InputError(f"None of the {len(pairs):,} pairs has all its genes in {MIN_SPOT_FRACTION:.0%} of the spots.")
    columns = expressed[genes.columns]
    log_counts = stack_blocks(
        lambda block, rows: log_normalize(block[:, columns], totals[rows]).toarray(), slide.counts, "Signals"
    )

    def compute_distinct_levels(side: str) -> tuple[Floats, Ints]:
        codes = pd.factorize(genes.pairs[side])[0]
        subunits = genes.subunits[side][:, np.unique(codes, return_index=True)[1]]
        return np.ascontiguousarray(log_counts[:, subunits].min(axis=1), float), codes

    (ligands, ligand_of), (receptors, receptor_of) = map(compute_distinct_levels, ("ligand", "receptor"))
    kernel = DistanceKernel(positions, max_distance)
    return Signals(genes.pairs, positions, kernel, ligands, receptors, ligand_of, receptor_of)
