"""CNA: a baseline for the sample, and each cell's copy number against it."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import sample_rows, scale_rows, take_rows
from sctumor.algorithms.cna import planting
from sctumor.algorithms.cna.ambient import add_ambient
from sctumor.algorithms.cna.axis import GeneAxis, build_gene_axis
from sctumor.algorithms.cna.baseline import Baseline
from sctumor.algorithms.cna.cells import compute_cell_ratios
from sctumor.algorithms.cna.external import subtract_normal_baseline
from sctumor.algorithms.cna.groups import Groups
from sctumor.algorithms.cna.reference import fit_groups, stack_residuals
from sctumor.algorithms.cna.selection import select_normal_groups
from sctumor.schema.copy_number import CopyNumber, ReferenceProfiles
from sctumor.schema.sample import Sample
from sctumor.schema.summary import ClusterPower, CnaSummary, CopyNumberRecord, ReferenceSummary
from sctumor.schema.types import Bools, Floats, Ints


def build_sample_baseline(sample: Sample, bias: Floats | None = None) -> Baseline:
    return Baseline(build_gene_axis(sample.genes, sample.record.organism), bias)


def find_reference_profiles(
    sample: Sample, seed: int, tumor_lineage: str | None = None, *, all_normal: bool = False
) -> ReferenceProfiles:
    """Profiles for other samples' baselines: of the verified normal groups or, in a normal reference, of all."""
    baseline = build_sample_baseline(sample)
    selection = select_normal_groups(sample, baseline, seed, tumor_lineage=tumor_lineage)
    groups, is_selected = selection.groups, selection.reference.groups if all_normal else selection.is_normal
    if selection.reference.grounds in ("none", "shared_bias") or sample.is_slide:
        # A normal reference exists to measure its platform's bias. Elsewhere such cells, and spots, may be tumor.
        is_selected = np.full(len(is_selected), all_normal)
    source = "reference file" if all_normal else f"same patient: {sample.name}"
    return ReferenceProfiles(groups.all_sums[is_selected], baseline.axis.symbols, source)


def _measure_power(
    sample: Sample,
    baseline: Baseline,
    groups: Groups,
    reference: Bools,
    residuals: Floats,
    source_group: Ints,
    seed: int,
) -> ClusterPower:
    # Tumor cells are rarely small, so the hosts are the lineage with the most molecules. A tumor has no reference
    # of its own type, so they get none.
    table = groups.table[reference].assign(molecules=groups.all_sums[reference].sum(axis=1))
    by_lineage = table.groupby("lineage", observed=True)[["molecules", "n_cells"]].sum()
    lineage = (by_lineage["molecules"] * np.minimum(planting.MAX_CELLS / by_lineage["n_cells"], 1)).idxmax()
    host_groups = table.index[table["lineage"] == lineage]
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(np.isin(groups.cell_group, host_groups))
    rows = rows[sample_rows(len(rows), planting.MAX_CELLS, rng)]
    cells = scale_rows(take_rows(sample.counts, rows)[:, baseline.axis.columns], sample.to_molecules[rows])
    min_cells = planting.find_min_cluster_size(
        baseline, cells[rng.permutation(len(rows))], residuals[~np.isin(source_group, host_groups)], seed
    )
    return ClusterPower(str(lineage), min_cells)


def estimate_copy_number(
    sample: Sample,
    seed: int,
    external_profiles: Sequence[ReferenceProfiles],
    engine: str,
    load_matrix: Callable[[GeneAxis, Ints, Bools], tuple[Floats, pd.DataFrame]],
    tumor_lineage: str | None = None,
) -> CopyNumber:
    """`external_profiles`: normal cells of other samples.

    For any `engine` but sctumor, `load_matrix` gives the values and their bins, from the gene axis, each cell's group
    and the cells of the baseline.
    """
    external_profiles = sorted(
        (profiles for profiles in external_profiles if len(profiles.molecules)), key=lambda n: n.source
    )
    selection = select_normal_groups(sample, build_sample_baseline(sample), seed, external_profiles, tumor_lineage)
    groups, reference, ambient = selection.groups, selection.is_normal, selection.ambient
    baseline, external_residuals = selection.reference.baseline, selection.reference.external_residuals
    ambient_profile = np.zeros(len(baseline.axis.bin), np.float32) if ambient is None else ambient.removed_profile
    internal_residuals = stack_residuals(
        fit_groups(baseline, groups.training_sums[reference], external_residuals[:0]), external_residuals.shape[1]
    )
    residuals = np.vstack([external_residuals, internal_residuals])
    source_group = np.concatenate([np.full(len(external_residuals), -1), np.flatnonzero(reference)])
    in_reference = reference[groups.cell_group] & ~sample.cells["doublet"].to_numpy()
    in_baseline = in_reference & ~groups.held_out

    sums = np.where(reference[:, None], groups.training_sums, groups.all_sums)
    expected = np.array([fit.expected for fit in fit_groups(baseline, sums, residuals, source_group)])
    power, measured = None, np.ones(len(sample.cells), bool)
    if engine == "sctumor":
        own_profiles = groups.all_sums / groups.all_totals[:, None]
        expected, own_fraction = add_ambient(expected, own_profiles, ambient_profile)
        values, weights = compute_cell_ratios(sample, baseline.axis, groups.cell_group, expected, own_fraction)
        bins = baseline.axis.bins
        if (is_flat := selection.reference.groups).any():
            power = _measure_power(sample, baseline, groups, is_flat, residuals, source_group, seed)
    else:
        values, bins = load_matrix(baseline.axis, groups.cell_group, in_baseline)
        measured[:] = np.isfinite(values).any(axis=1)
        values = subtract_normal_baseline(values, groups.cell_group, in_baseline)
        weights = np.full((len(reference), len(bins)), 1 / len(bins), np.float32)

    named = sample.cells["named_normal"].to_numpy()
    sources = ["panel", *(profiles.source for profiles in external_profiles)]
    sources += ["named cells"] * bool((in_baseline & named).any()) + ["own cells"] * bool((in_baseline & ~named).any())
    summary = ReferenceSummary(
        sources=sources,
        grounds=selection.reference.grounds,
        cells=int(in_baseline.sum()),
        lineages={str(k): int(n) for k, n in sample.cells["lineage"][in_baseline].value_counts().items() if n},
        borrowed_profiles=len(external_residuals),
        named_cells=int(named.sum()),
        named_cells_refused=int((named & ~reference[groups.cell_group]).sum()),
        ambient_fraction=None if ambient is None else round(ambient.fraction, 3),
    )
    cells = pd.DataFrame(
        {
            "group": groups.cell_group,
            "reference": in_reference,
            "held_out": in_reference & groups.held_out,
            "measured": measured,
        },
        index=sample.cells.index,
    )
    record = CopyNumberRecord(CnaSummary(engine, len(baseline.axis.bin), len(bins)), summary, power)
    return CopyNumber(values, weights, bins, cells, residuals, source_group, baseline.bias, ambient_profile, record)
