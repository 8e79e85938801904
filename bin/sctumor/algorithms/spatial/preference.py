"""The test of whether a sender signals more to tumor or to normal epithelium.

Among the epithelial spots in range of the sender, the statistic is the partial correlation between being tumor and
the rank of the signal received. The covariates are the senders' proximity and the spot's depth, which would otherwise
confound it. Neighboring spots are not independent, so the test uses the effective sample size given the two spatial
autocorrelations (Clifford et al. 1989).
"""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist

from sctumor.algorithms.geometry import compute_spot_spacing
from sctumor.algorithms.statistics import compute_fdr
from sctumor.schema.types import Bools, Floats

MAX_RECEIVERS = 1500  # more add little, since neighbors are correlated
MIN_GROUP_SPOTS = 5
MIN_EXPECTED = 3  # spots of the smaller group that would receive any signal by chance
LAG_GROWTH = 1.3
MAX_FDR = 0.05
COLUMNS = [
    "sender", "ligand", "receptor", "pathway", "prefers", "correlation", "p", "fdr", "to_tumor", "to_normal",
    "tumor_spots", "normal_spots", "effective_spots",
]  # fmt: skip


def compute_spatial_correlation(
    x: Floats, y: Floats, covariates: Floats, positions: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each column of y: its partial correlation with x, the two-sided p, and the effective sample size."""
    design = np.column_stack([covariates, np.ones(len(x))])
    variables = np.column_stack([x, y])
    residuals = variables - design @ np.linalg.lstsq(design, variables)[0]
    norms = np.linalg.norm(residuals, axis=0)
    residuals /= np.where(norms > 1e-8 * np.linalg.norm(variables, axis=0), norms, np.inf)
    x, y = residuals[:, 0], residuals[:, 1:]
    distance = cdist(positions, positions) / max(compute_spot_spacing(positions), 1e-9)
    lag = np.ceil(np.log(np.maximum(distance, 1) / 1.2) / np.log(LAG_GROWTH)).astype(int) + 1
    np.fill_diagonal(lag, 0)
    covariance = np.bincount(lag.ravel(), np.outer(x, x).ravel()) / np.maximum(np.bincount(lag.ravel()), 1)
    variance = np.maximum(np.einsum("ij,ij->j", y, covariance[lag] @ y), 1 / len(x))
    effective, r = np.minimum(1 + 1 / variance, len(x)), np.clip(x @ y, -1 + 1e-9, 1 - 1e-9)
    # A covariate costs one degree of freedom if it is as smooth as the data, and almost none otherwise.
    degrees_of_freedom = np.maximum(effective - 2 - covariates.shape[1] / 2, 0.5)
    return r, 2 * stats.t.sf(np.abs(r) * np.sqrt(degrees_of_freedom / (1 - r**2)), degrees_of_freedom), effective


def compute_sender_preference(
    received: Floats, proximity: Floats, tumor: Bools, depth: Floats, positions: Floats
) -> pd.DataFrame:
    """For one sender type. `received`: epithelial spots x pairs. `proximity`: each spot's kernel sum over senders."""
    in_range = proximity > 0
    received, tumor = received[in_range], tumor[in_range]
    minority_count = min(tumor.sum(), (~tumor).sum())
    if minority_count < MIN_GROUP_SPOTS:
        return pd.DataFrame()
    log_covariates = np.log([proximity[in_range], depth[in_range]]).round(6)
    proximity_rank, depth_rank = stats.rankdata(log_covariates, axis=1) / len(tumor)
    covariates = np.column_stack(
        [*log_covariates, proximity_rank, depth_rank, proximity_rank**2, proximity_rank * depth_rank]
    )
    r, p, effective = compute_spatial_correlation(
        tumor, stats.rankdata(received, axis=0), covariates, positions[in_range]
    )
    testable = (received > 0).mean(axis=0) * minority_count >= MIN_EXPECTED
    return pd.DataFrame(
        {
            "correlation": r,
            "p": np.where(testable, p, np.nan),
            "to_tumor": received[tumor].mean(axis=0),
            "to_normal": received[~tumor].mean(axis=0),
            "tumor_spots": tumor.sum(),
            "normal_spots": (~tumor).sum(),
            "effective_spots": effective,
        }
    )


def build_preference_table(by_sender: dict[str, pd.DataFrame], pairs: pd.DataFrame) -> pd.DataFrame:
    parts = [
        pd.concat([pairs, result], axis=1).assign(sender=name) for name, result in by_sender.items() if len(result)
    ]
    if not parts:
        return pd.DataFrame(columns=COLUMNS)
    table = pd.concat(parts, ignore_index=True)
    table["fdr"] = compute_fdr(table["p"].to_numpy())
    cases = [table["p"].isna(), table["fdr"] >= MAX_FDR, table["correlation"] > 0]
    table["prefers"] = np.select(cases, ["too rare to test", "neither", "tumor"], "normal")
    return table.sort_values("p", kind="stable", ignore_index=True)[COLUMNS]
