"""Slides and bulk cohorts mixed from real cells, with known ground truth."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from sctumor.schema.types import Floats, Ints


def create_hexagonal_grid(spot_count: int, pitch: float = 100) -> Floats:
    side = int(np.ceil(np.sqrt(spot_count)))
    row, column = np.divmod(np.arange(spot_count), side)
    return pitch * np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2])


def simulate_smooth_fields(positions: Floats, field_count: int, length: float, rng: np.random.Generator) -> Floats:
    """Spots x field_count independent standard normal fields, correlated over about `length`."""
    waves, phases = rng.normal(0, 1 / length, (2, field_count * 40)), rng.uniform(0, 2 * np.pi, field_count * 40)
    return np.cos(positions @ waves + phases).reshape(len(positions), field_count, 40).sum(axis=2) / np.sqrt(20)


def simulate_spots(
    cells: anndata.AnnData, groups: Ints, fractions: Floats, depth: float, platform_sd: float, rng: np.random.Generator
) -> tuple[sparse.csr_matrix, Floats]:
    """Spots of ten cells sampled by `fractions` (spots x groups), with platform effects; and their true fractions."""
    spot_count, counts = len(fractions), sparse.csr_array(cells.X).astype(np.float32)
    group = (rng.random((spot_count, 10, 1)) > fractions.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    sizes, order = np.bincount(groups), np.argsort(groups, kind="stable")
    cell_rows = order[(sizes.cumsum() - sizes)[group] + rng.integers(sizes[group])]
    # Cells have equal weight, or the few largest would dominate every spot.
    members = sparse.csr_array(
        ((1 / counts.sum(axis=1))[cell_rows.ravel()], cell_rows.ravel(), np.arange(spot_count + 1) * 10)
    )
    members.resize((spot_count, cells.n_obs))
    rates = sparse.csr_matrix(members @ counts).sorted_indices()
    platform = rng.lognormal(-(platform_sd**2) / 2, platform_sd, cells.n_vars)
    rates.data = rng.poisson(rates.data * platform[rates.indices] * depth / 10).astype(np.int32)
    rates.eliminate_zeros()
    return rates, np.eye(len(sizes))[group].mean(axis=1)


def simulate_tumor_slide(
    cells: anndata.AnnData, spot_count: int, rng: np.random.Generator, depth: float = 5000
) -> anndata.AnnData:
    """Two nests of tumor in stroma whose cell types come in patches. obs has the true tumor fraction."""
    positions = create_hexagonal_grid(spot_count)
    label = cells.obs["cell_type"].astype(str).mask(cells.obs["malignant"] == "malignant", "tumor")
    groups, names = pd.factorize(label, sort=True)
    unit_positions = positions / positions.max(axis=0)
    edge = (KDTree([[0.28, 0.3], [0.78, 0.75]]).query(unit_positions)[0] - 0.24) * np.sqrt(spot_count)
    tumor = 0.95 / (1 + np.exp(2 * edge))
    fractions = (
        np.exp(1.5 * simulate_smooth_fields(positions, len(names), 300, rng))
        * np.sqrt(np.bincount(groups))
        * (names != "tumor")
    )
    fractions *= ((1 - tumor) / fractions.sum(axis=1))[:, None]
    fractions[:, names.get_loc("tumor")] = tumor
    counts, truth = simulate_spots(cells, groups, fractions, depth, 0.2, rng)
    fraction = truth[:, names.get_loc("tumor")]
    obs = pd.DataFrame(
        {
            "true_tumor_fraction": fraction,
            "malignant": np.select([fraction > 0.55, fraction < 0.45], ["malignant", "normal"], "unknown"),
        },
        [f"spot{index}" for index in range(spot_count)],
    )
    return anndata.AnnData(counts, obs, cells.var[[]], obsm={"spatial": positions})


def simulate_bulk_cohort(
    cells: anndata.AnnData, groups: Ints, risk_group: int, effect: float, patient_count: int, rng: np.random.Generator
) -> anndata.AnnData:
    """Patients mixed from the groups' means. The log hazard rises by `effect` per SD of `risk_group`'s fraction."""
    counts = sparse.csr_array(cells.X).astype(np.float32)
    means = np.array([counts[np.flatnonzero(groups == index)].sum(axis=0) for index in range(groups.max() + 1)])
    fractions = rng.dirichlet(np.ones(len(means)), patient_count)
    rates = fractions @ (means / means.sum(axis=1, keepdims=True))
    rates *= rng.lognormal(0, 0.7, cells.n_vars) * rng.lognormal(0, 0.3, rates.shape)  # the platform, and the patient
    risk_fraction = fractions[:, risk_group]
    z_score = (risk_fraction - risk_fraction.mean()) / risk_fraction.std()
    death, censoring = rng.exponential(30 * np.exp(-effect * z_score)), rng.uniform(10, 100, patient_count)
    obs = pd.DataFrame(
        {"os_months": np.minimum(death, censoring).round(1) + 0.1, "event": (death <= censoring).astype(int)},
        [f"patient{index:03d}" for index in range(patient_count)],
    )
    return anndata.AnnData(rng.poisson(3e6 * rates).astype(np.int32), obs, cells.var[[]])
