"""Cross-validation of the risk model on held-out patients. A ranking requires a significant result."""

from functools import partial

import numpy as np

from sctumor.algorithms.graph import compute_principal_axes
from sctumor.algorithms.survival.risk import FitFunction, Outcomes, Predictor, fit_cox, fit_forest
from sctumor.runtime.threads import track_progress
from sctumor.schema.survival import Concordance
from sctumor.schema.types import Floats, Ints

FOLDS, REPEATS = 5, 4
TREES = 100
BASELINE_COMPONENTS = 20
BOOTSTRAPS = 500
SIGNIFICANCE_LEVEL = 0.01
# The whole cross-validation is repeated on shuffled outcomes, with forests this small for the true ones too.
PERMUTATIONS, PERMUTED_TREES = 299, 8
MAX_EXCEEDANCES = 10  # stop early, since p is then far from significant (Besag and Clifford 1991)


def _assign_folds(y: Outcomes, rng: np.random.Generator, fold_count: int = FOLDS) -> Ints:
    """Folds stratified by event."""
    folds = np.empty(len(y), int)
    folds[np.lexsort([rng.random(len(y)), y["event"]])] = np.arange(len(y)) % fold_count
    return folds


def predict_held_out_risk(fit: FitFunction, x: Floats, y: Outcomes, folds: Ints) -> Floats:
    risk = np.empty(len(y))
    for fold in np.unique(folds):
        risk[folds == fold] = fit(x[folds != fold], y[folds != fold])(x[folds == fold])
    return risk


def compute_concordance(risks: Floats, y: Outcomes, weights: Floats | None = None) -> Floats:
    """Harrell's C, averaged over the rows of `risks`, for each row of patient weights."""
    weights = np.ones((1, len(y)), np.float32) if weights is None else weights
    event_rows, time = np.flatnonzero(y["event"]), y["time"]
    later = (time[event_rows, None] < time) | ((time[event_rows, None] == time) & ~y["event"])
    concordant = sum(np.sign(risk[event_rows, None] - risk).astype(np.float32) for risk in risks) / len(risks) * later
    concordant_pairs, pairs = (
        ((weights[:, event_rows] @ m.astype(np.float32)) * weights).sum(axis=1) for m in (concordant, later)
    )
    return 0.5 + 0.5 * concordant_pairs / np.maximum(pairs, 1)


def run_permutation_test(x: Floats, y: Outcomes, seed: int) -> tuple[float, int]:
    """The p-value, and the number of permutations that were run."""
    rng = np.random.default_rng(seed)
    fit = partial(fit_forest, trees=PERMUTED_TREES, seed=seed)

    def compute_statistic(outcomes: Outcomes) -> float:
        return float(
            compute_concordance(predict_held_out_risk(fit, x, outcomes, _assign_folds(outcomes, rng))[None], outcomes)[
                0
            ]
        )

    observed, exceedances = compute_statistic(y), 0
    for iteration in track_progress(range(1, PERMUTATIONS + 1), "Permuting"):
        exceedances += compute_statistic(rng.permutation(y)) >= observed
        if exceedances == MAX_EXCEEDANCES:
            return exceedances / iteration, iteration
    return (exceedances + 1) / (PERMUTATIONS + 1), PERMUTATIONS


def _add_covariates(fit: FitFunction, term_count: int, seed: int) -> FitFunction:
    """Cox's model on the covariates, which are the last columns, and on the risk that `fit` gives the others."""

    def fit_combined(x: Floats, y: Outcomes) -> Predictor:
        features, covariates = x[:, :-term_count], x[:, -term_count:]
        held_out_risk = predict_held_out_risk(fit, features, y, _assign_folds(y, np.random.default_rng(seed), 3))
        risk, cox = fit(features, y), fit_cox(np.column_stack([held_out_risk, covariates]), y)
        return lambda points: cox(np.column_stack([risk(points[:, :-term_count]), points[:, -term_count:]]))

    return fit_combined


def cross_validate_models(
    vectors: Floats, expression: Floats, covariates: Floats, y: Outcomes, seed: int
) -> tuple[dict[str, Concordance], Floats]:
    """Each model's concordance on the same folds and bootstraps, and each patient's mean held-out forest risk."""
    rng = np.random.default_rng(seed)
    scaled = ((expression - expression.mean(axis=0)) / expression.std(axis=0)).astype(np.float32)
    components = scaled @ compute_principal_axes(scaled, min(BASELINE_COMPONENTS, len(y) // 3), rng)
    forest = partial(fit_forest, trees=TREES, seed=seed)
    models: dict[str, tuple[FitFunction, Floats]] = {"model": (forest, vectors), "baseline": (fit_cox, components)}
    if term_count := covariates.shape[1]:
        for name, (fit, x) in list(models.items()):
            models[f"{name}_with_covariates"] = _add_covariates(fit, term_count, seed), np.hstack([x, covariates])
        models["covariates"] = fit_cox, covariates
    splits = [_assign_folds(y, rng) for _ in range(REPEATS)]
    weights = np.vstack([np.ones(len(y)), rng.multinomial(len(y), np.full(len(y), 1 / len(y)), BOOTSTRAPS)])
    risks = {
        name: np.array([predict_held_out_risk(fit, x, y, folds) for folds in splits])
        for name, (fit, x) in models.items()
    }
    concordances = {}
    for name, risk in risks.items():
        estimates = compute_concordance(risk, y, weights.astype(np.float32)).astype(float)
        interval = np.quantile(estimates[1:], [0.025, 0.975]).round(4).tolist()
        concordances[name] = Concordance(float(round(estimates[0], 4)), interval)
    return concordances, risks["model"].mean(axis=0)
