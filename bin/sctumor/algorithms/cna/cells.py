"""Each cell's copy ratio in each bin, against the diploid expression of its group."""

import numpy as np
from scipy import sparse

from sctumor.algorithms.blocks import stack_blocks
from sctumor.algorithms.cna.axis import GeneAxis
from sctumor.schema.sample import Sample
from sctumor.schema.types import Floats, Ints, Sparse

# Variance of a gene's count is e + DISPERSION * e^2. Weighting by it keeps abundant genes from dominating a bin.
DISPERSION = 0.5
# A count is capped at BURST_FLOOR + BURST_FOLD * e, so that one burst of transcription is not a gain.
BURST_FLOOR, BURST_FOLD = 3.0, 5.0


def compute_cell_ratios(
    sample: Sample, axis: GeneAxis, group: Ints, expected: Floats, own_fraction: Floats
) -> tuple[Floats, Floats]:
    """Observed over expected molecules (cells x bins), and each bin's share of the information (groups x bins).

    `expected` is groups x axis genes: each gene's share of a diploid cell's molecules. `own_fraction` is each group's
    fraction of molecules that are not ambient, which are the only ones that the cell's copy number changes.
    """
    gene_count, bin_count = sample.counts.shape[1], len(axis.bins)
    to_molecules = sample.to_molecules
    # Only the fitted genes count here. They hold about half of a cell's molecules.
    depth = (sample.totals * to_molecules / 2).astype(np.float32)
    median_depth = np.array([np.median(depth[group == k]) for k in range(len(expected))])
    fraction, weight = np.zeros((2, len(expected), gene_count), np.float32)
    fraction[:, axis.columns] = expected
    weight[:, axis.columns] = (expected > 0) / (1 + DISPERSION * median_depth[:, None] * expected)
    bin_fraction = np.array([np.bincount(axis.bin, row[axis.columns], bin_count) for row in weight * fraction])
    bin_fraction = (bin_fraction / bin_fraction.sum(axis=1, keepdims=True)).astype(np.float32)
    gene_bin = np.zeros(gene_count, np.int32)
    gene_bin[axis.columns] = axis.bin

    def compute_ratios(block: Sparse, rows: slice) -> Floats:
        def repeat_per_value(values: Floats) -> Floats:
            return np.repeat(values, np.diff(block.indptr))

        flat_index = repeat_per_value(group[rows] * gene_count) + block.indices
        cap = BURST_FLOOR + repeat_per_value(BURST_FOLD * depth[rows]) * fraction.take(flat_index)
        values = np.minimum(block.data * repeat_per_value(to_molecules[rows]), cap) * weight.take(flat_index)
        # Entries of one bin are summed by the conversion to a dense array.
        sums = sparse.csr_array(
            (values, gene_bin.take(block.indices), block.indptr), (block.shape[0], bin_count)
        ).toarray()
        diploid = sums.sum(axis=1, keepdims=True) * bin_fraction[group[rows]]
        ratios = np.divide(sums, diploid, out=np.ones_like(sums), where=diploid > 0)
        return 1 + (ratios - 1) / own_fraction[group[rows], None].astype(np.float32)

    return stack_blocks(compute_ratios, sample.counts, "Inferring copy number"), bin_fraction
