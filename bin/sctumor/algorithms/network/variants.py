"""The model with a part changed or taken away, for the benchmark's ablations and for explanations."""

from dataclasses import replace

import numpy as np

from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.graph import normalize_rows
from sctumor.algorithms.network.config import TrainingConfig
from sctumor.algorithms.network.features import FeatureScaler, find_signature_columns
from sctumor.algorithms.network.graph import CnaGraph, build_cna_graph, compute_graph_profiles
from sctumor.algorithms.network.training import TrainedModel, train_autoencoder
from sctumor.schema.types import Bools, Floats, Ints

TOP_GENES = 20


class ModelVariants:
    """Trains on the caller's subset, whose features and graph are made once. Use it under `limit_torch_threads`."""

    def __init__(self, caller: Caller, signatures: dict[str, list[str]], config: TrainingConfig) -> None:
        sample, rows = caller.sample, caller.subset.rows
        self.caller, self.config = caller, config
        self.columns = find_signature_columns(sample.genes, signatures)
        self.features = FeatureScaler.fit(caller.subset.counts, sample.totals[rows], self.columns)[1]
        self.profiles = compute_graph_profiles(caller.copy_number, rows)
        self.graphs: dict[tuple[bool, bool], CnaGraph] = {}

    def train_variant(
        self, *, cna_weights: bool = True, graph: bool = True, excluded: Bools | None = None, seed_offset: int = 0
    ) -> TrainedModel:
        """`excluded`: features to leave out. `seed_offset` is added to the seed of the training alone."""
        config = replace(self.config, cna_weights=cna_weights, graph=graph, seed=self.config.seed + seed_offset)
        if (cna_weights, graph) not in self.graphs:
            self.graphs[cna_weights, graph] = build_cna_graph(self.profiles, config)
        features = self.features if excluded is None else np.ascontiguousarray(self.features[:, ~excluded])
        return train_autoencoder(features, self.graphs[cna_weights, graph], config)

    def find_top_features(self, trained: TrainedModel) -> Bools:
        """The features that are among the top genes of any latent dimension."""
        return np.isin(np.arange(len(self.columns)), find_top_genes(self.features, trained.embedding)[0])


def find_top_genes(features: Floats, embedding: Floats) -> tuple[Ints, Floats]:
    """For each latent dimension (columns), the 20 features with the largest |Pearson r|, and those r."""
    genes, dimensions = (normalize_rows((values - values.mean(axis=0)).T) for values in (features, embedding))
    correlation = genes @ dimensions.T
    top = np.argsort(-np.abs(correlation), axis=0, kind="stable")[:TOP_GENES]
    return top, np.take_along_axis(correlation, top, axis=0)
