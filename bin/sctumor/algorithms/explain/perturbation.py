"""Remove a component, retrain, and measure how much the result changes.

S = 1 - V-measure against the full model, as in the paper, for two results: the final calls, and the embedding's own
split, in which each Leiden cluster takes the call of most of its cells. The calls also rest on the copy-number
test, so they move far less than the embedding does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sctumor.algorithms.network.features import MIN_FEATURES
from sctumor.algorithms.network.training import TrainedModel
from sctumor.algorithms.network.variants import ModelVariants
from sctumor.reference.gene_sets import match_genes
from sctumor.runtime.threads import map_in_threads, track_progress
from sctumor.schema.types import Bools, Floats, Ints

EXTRA_SEEDS = 5
LEVELS = ("", "embedding_")
STATISTICS = ("score", "null_mean", "null_sd", "z", "p", "seed_floor")


@dataclass(frozen=True)
class Perturbation:
    cna_weights: bool = True
    excluded: Bools | None = None
    seed_offset: int = 0


def compute_v_measure(first: Ints, second: Ints) -> float:
    """The harmonic mean of homogeneity and completeness: 2 I(a; b) / (H(a) + H(b)), and 1 if both are constant."""

    def compute_entropy(labels: Ints) -> float:
        fractions = np.unique(labels, return_counts=True)[1] / len(labels)
        return float(-fractions @ np.log(fractions))

    first, second = first.astype(np.int64), second.astype(np.int64)
    separate = compute_entropy(first) + compute_entropy(second)
    return 2 - 2 * compute_entropy(first * (second.max() + 1) + second) / separate if separate > 0 else 1.0


def compare_with_null(score: float, null: Floats) -> dict[str, float]:
    if len(null) == 0:
        return {}
    spread = float(null.std(ddof=1)) if np.ptp(null) > 0 else 0.0
    return {
        "null_mean": null.mean(),
        "null_sd": spread,
        "z": (score - null.mean()) / spread if spread else np.nan,
        "p": (1 + (null >= score).sum()) / (1 + len(null)),
    }


def score_perturbations(
    variants: ModelVariants, full: TrainedModel, signatures: dict[str, list[str]], draws: int
) -> pd.DataFrame:
    """A row for the CNA edge weights and one for each signature group."""
    caller, rng = variants.caller, np.random.default_rng(variants.config.seed)
    calls = caller.call(full.clusters)[0]["call"].cat.codes.to_numpy()
    malignant = calls[caller.subset.rows] == 0

    def split_clusters(clusters: Ints) -> Ints:
        return (np.bincount(clusters, malignant) > np.bincount(clusters) / 2)[clusters]

    def score_change(change: Perturbation) -> tuple[float, float]:
        clusters = variants.train_variant(**vars(change)).clusters
        new_calls = caller.call(clusters)[0]["call"].cat.codes.to_numpy()
        return 1 - compute_v_measure(calls, new_calls), 1 - compute_v_measure(
            split_clusters(full.clusters), split_clusters(clusters)
        )

    genes = caller.sample.genes.iloc[variants.columns]
    removed = {name: match_genes(genes, members) for name, members in signatures.items()}
    # For each component: the change itself, then its matched random ones.
    plans = {"CNA": [Perturbation(cna_weights=False)]} | {
        name: [Perturbation(excluded=mask), *(Perturbation(excluded=rng.permutation(mask)) for _ in range(draws))]
        for name, mask in removed.items()
        if mask.any() and (~mask).sum() >= MIN_FEATURES
    }
    changes = [Perturbation(seed_offset=1 + n) for n in range(EXTRA_SEEDS)] + [
        change for plan in plans.values() for change in plan
    ]
    results = np.round(list(track_progress(map_in_threads(score_change, changes), "Retraining", len(changes))), 9) + 0.0
    floor, *parts = np.split(results, np.cumsum([EXTRA_SEEDS, *map(len, plans.values())])[:-1])
    scores_by_component = dict(zip(plans, parts, strict=True))

    rows = []
    for name in dict.fromkeys(["CNA", *removed]):
        row: dict[str, Any] = {"component": name, "genes": int(removed[name].sum()) if name in removed else 0}
        for level, prefix in enumerate(LEVELS if name in scores_by_component else ()):
            score, null = scores_by_component[name][0, level], scores_by_component[name][1:, level]
            statistics = {"score": score, **compare_with_null(score, null), "seed_floor": floor[:, level].max()}
            row |= {prefix + key: value for key, value in statistics.items()}
        rows.append(row)
    return pd.DataFrame(rows, columns=["component", "genes", *(p + key for p in LEVELS for key in STATISTICS)])
