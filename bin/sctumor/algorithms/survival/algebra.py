"""Phenotype algebra: how the predicted risk changes when a group is removed from the tumor.

Pure tumor cells counted by UMI differ from bulk tissue far more than their groups differ from each other. So a
pseudo-bulk enters the cohort's embedding only through its log ratio to the whole tumor, which is added to real
patients' profiles: the platform cancels, and every query lies among the patients that the model was fitted on.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE

from sctumor.algorithms.survival.doc2vec import Model, TrainingSchedule, train_model
from sctumor.algorithms.survival.embedding import GENES, MAX_REPEATS
from sctumor.algorithms.survival.queries import format_query
from sctumor.algorithms.survival.risk import Outcomes, fit_forest
from sctumor.runtime.threads import map_in_threads
from sctumor.schema.types import Floats, Ints

BULK_TRAINING = TrainingSchedule(600, 1000, 20)
PSEUDOCOUNT = 10.0  # per million: below it a group's mean is mostly sampling noise
ANCHORS = 16  # patients that represent the whole tumor
FORESTS, TREES, SUBSAMPLE = 50, 40, 0.8
RANDOM_REMOVALS = 99
SMOTE_NEIGHBORS = 5


@dataclass(frozen=True)
class PatientSpace:
    """The bulk cohort's embedding. It is trained on the patients, whose variable genes are not the cells'."""

    model: Model
    expression: Floats  # patients x the model's genes, log2

    @classmethod
    def fit(cls, expression: pd.DataFrame, seed: int) -> PatientSpace:
        variance = expression.var().sort_index()
        genes = variance[variance > 1e-8].nlargest(GENES).index
        values = expression[genes].to_numpy(np.float32)
        return cls(train_model(_compute_word_counts(values, values), genes, BULK_TRAINING, seed), values)

    def embed(self, profiles: Floats) -> Floats:
        return self.model.infer(_compute_word_counts(profiles, self.expression))


def _compute_word_counts(profiles: Floats, cohort: Floats) -> Floats:
    return MAX_REPEATS * np.maximum(profiles - cohort.min(axis=0), 0) / np.ptp(cohort, axis=0)


def compute_balanced_means(cells: Floats, group: Ints, seed: int) -> Floats:
    """Each group's mean once SMOTE has made all as large as the largest. It needs two cells of each."""
    smote = SMOTE(k_neighbors=min(SMOTE_NEIGHBORS, np.bincount(group).min() - 1), random_state=seed)
    resampled, labels = smote.fit_resample(cells, group)
    return np.array([resampled[labels == k].mean(axis=0) for k in range(group.max() + 1)])


class Algebra:
    def __init__(self, space: PatientSpace, cells: Floats, groups: pd.Categorical, rule: str, seed: int) -> None:
        """`cells`: per million, on the space's genes."""
        self.space, self.cells, self.groups, self.rule, self.seed = space, cells, groups, rule, seed
        self.means = compute_balanced_means(cells, groups.codes.astype(int), seed)
        self.tumor = self.means.mean(axis=0)
        self.anchors = space.expression[np.random.default_rng(seed).permutation(len(space.expression))[:ANCHORS]]
        self.tumor_vectors = space.embed(self.anchors)

    def _embed_removals(self, removed: Floats) -> Floats:
        """Removals x anchors x dimensions, from removals x removed groups x genes."""

        def embed_profiles(profiles: Floats) -> Floats:
            shift = np.log2((np.maximum(profiles, 0) + PSEUDOCOUNT) / (self.tumor + PSEUDOCOUNT))
            shifted = self.anchors + shift[..., None, :].astype(np.float32)
            return self.space.embed(shifted.reshape(-1, shifted.shape[-1])).reshape(*shifted.shape[:-1], -1)

        remaining = len(self.means) - removed.shape[1]
        if self.rule == "rebuild":
            return embed_profiles((self.means.sum(axis=0) - removed.sum(axis=1)) / remaining)
        # The unweighted T - a lies near the origin, far from any patient. With each term weighted by its fraction
        # of the balanced tumor, it keeps its direction and stays in the patients' range.
        return (len(self.means) * self.tumor_vectors - embed_profiles(removed).sum(axis=1)) / remaining

    def _sample_removals(self, query: tuple[str, ...], draws: int) -> Floats:
        """The true removal, then random ones: as many cells for each group, drawn from the balanced tumor."""
        rng, codes = np.random.default_rng(self.seed), self.groups.codes
        sizes, selected = np.bincount(codes), self.groups.categories.get_indexer(pd.Index(query))
        probability = 1 / (sizes[codes] * len(sizes))
        random_means = [
            (rng.multinomial(sizes[k], probability, draws) / sizes[k]).astype(np.float32) @ self.cells for k in selected
        ]
        return self._embed_removals(np.concatenate([self.means[None, selected], np.stack(random_means, axis=1)]))

    def score_queries(
        self, queries: list[tuple[str, ...]], vectors: Floats, y: Outcomes, draws: int = RANDOM_REMOVALS
    ) -> tuple[pd.DataFrame, Floats]:
        """A row for each query; and each forest's risk of the whole tumor, then of each query."""
        points = np.concatenate([self.tumor_vectors[None], *(self._sample_removals(query, draws) for query in queries)])

        def predict_with_forest(forest_index: int) -> Floats:
            rng = np.random.default_rng([self.seed, forest_index])
            strata = (rng.permutation(np.flatnonzero(y["event"] == has_event)) for has_event in (True, False))
            rows = np.concatenate([stratum[: round(SUBSAMPLE * len(stratum))] for stratum in strata])
            predict = fit_forest(vectors[rows], y[rows], TREES, forest_index)
            return predict(points.reshape(-1, points.shape[-1])).reshape(points.shape[:2]).mean(axis=1)

        risks = np.array(list(map_in_threads(predict_with_forest, range(FORESTS))))
        query_risks = risks[:, 1:].reshape(FORESTS, len(queries), -1)
        changes = query_risks - risks[:, :1, None]
        median_changes = np.median(changes, axis=0)
        deviations = np.abs(median_changes - np.median(median_changes, axis=1, keepdims=True))
        lower, upper = np.quantile(changes[..., 0], [0.025, 0.975], axis=0)
        columns = {
            "query": list(map(format_query, queries)),
            "risk": np.median(query_risks[..., 0], axis=0),
            "risk_change": median_changes[:, 0],
            "lower": lower,
            "upper": upper,
            "p": (deviations >= deviations[:, :1]).mean(axis=1),
        }
        return pd.DataFrame(columns), np.column_stack([risks[:, 0], query_risks[..., 0]])
