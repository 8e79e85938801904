"""Risk from patients' vectors, and the conventional model that it is compared with."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from sctumor.schema.types import Floats

Outcomes = Any  # scikit-survival's records of event and time
Predictor = Callable[[Floats], Floats]
FitFunction = Callable[[Floats, Outcomes], Predictor]

RIDGE = 0.05  # of the vectors' total variance
DEPTH = 3
LEAF_FRACTION, MIN_LEAF = 1 / 15, 8
FEATURE_FRACTION = 0.3
TIME_STEPS = 48  # a split's cost grows with the distinct times
COX_PENALTY = 1.0


def compute_martingale_residuals(y: Outcomes) -> Floats:
    """Each patient's event, minus the events expected by then (Nelson and Aalen)."""
    _, step, exit_counts = np.unique(y["time"], return_inverse=True, return_counts=True)
    return y["event"] - np.cumsum(np.bincount(step, y["event"]) / np.cumsum(exit_counts[::-1])[::-1])[step]


def fit_forest(x: Floats, y: Outcomes, trees: int, seed: int) -> Predictor:
    """The mean of a random survival forest and a linear score, in SDs among the training patients.

    The prognostic signal is weak in each of many dimensions, which trees cannot combine from a few dozen events.
    So the forest also gets the linear score: one ridge step of Cox's model, from zero coefficients.
    """
    mean = x.mean(axis=0)
    centered = x - mean
    gram = centered.T @ centered
    slope = np.linalg.solve(
        gram + RIDGE * np.trace(gram) * np.eye(len(gram)), centered.T @ compute_martingale_residuals(y)
    )
    binned = y.copy()
    binned["time"] = 1 + np.searchsorted(np.quantile(y["time"], np.linspace(0, 1, TIME_STEPS)), y["time"])
    forest = RandomSurvivalForest(
        trees,
        max_depth=DEPTH,
        min_samples_leaf=max(MIN_LEAF, int(LEAF_FRACTION * len(y))),
        max_features=FEATURE_FRACTION,
        low_memory=True,
        random_state=seed,
    ).fit(np.column_stack([centered @ slope, x]), binned)

    def predict_scores(points: Floats) -> Floats:
        linear = (points - mean) @ slope
        return np.column_stack([linear, forest.predict(np.column_stack([linear, points]))])

    training_scores = predict_scores(x)
    center, deviation = training_scores.mean(axis=0), training_scores.std(axis=0) + 1e-12
    return lambda points: ((predict_scores(points) - center) / deviation).mean(axis=1)


def fit_cox(x: Floats, y: Outcomes) -> Predictor:
    model, mean = CoxPHSurvivalAnalysis(alpha=COX_PENALTY).fit(x, y), x.mean(axis=0)
    return lambda points: (points - mean) @ model.coef_


def predict_survival_curves(held_out_risk: Floats, y: Outcomes, changes: pd.Series) -> tuple[pd.DataFrame, float]:
    """The average patient's survival after each change in risk, and the log hazard ratio per unit of held-out risk."""
    cox = CoxPHSurvivalAnalysis(alpha=COX_PENALTY).fit(held_out_risk[:, None] - held_out_risk.mean(), y)
    slope, baseline = max(float(cox.coef_[0]), 0), cox.baseline_survival_
    curves = np.r_[1, baseline.y][:, None] ** np.exp(slope * changes.to_numpy())
    return pd.DataFrame(curves, pd.Index(np.r_[0, baseline.x], name="months"), changes.index).reset_index(), slope
