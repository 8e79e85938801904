"""Embed and cluster every cell: train on a stratified subset, and pass the rest through the encoder."""

from dataclasses import dataclass

import numpy as np
import torch

from sctumor.algorithms.blocks import stack_blocks
from sctumor.algorithms.calling.subset import Subset
from sctumor.algorithms.graph import find_nearest_neighbors, normalize_rows
from sctumor.algorithms.network.config import TrainingConfig
from sctumor.algorithms.network.features import FeatureScaler
from sctumor.algorithms.network.graph import NEIGHBORS, build_cna_graph, compute_graph_profiles, find_cosine_neighbors
from sctumor.algorithms.network.training import limit_torch_threads, train_autoencoder
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.sample import Sample
from sctumor.schema.summary import ModelSummary
from sctumor.schema.types import Floats, Ints, Sparse


@dataclass(frozen=True)
class Embedding:
    latent: Floats  # cells x 16, unit length
    clusters: Ints
    summary: ModelSummary


def embed_cells(
    sample: Sample, copy_number: CopyNumber, subset: Subset, columns: Ints, config: TrainingConfig
) -> Embedding:
    totals, anchors = sample.totals, compute_graph_profiles(copy_number, subset.rows)
    scaling, features = FeatureScaler.fit(subset.counts, totals[subset.rows], columns)
    with limit_torch_threads():
        trained = train_autoencoder(features, build_cna_graph(anchors), config)
        if len(subset.rows) == len(totals):
            return Embedding(trained.embedding, trained.clusters, trained.summary)
        model = trained.model.requires_grad_(False)
        weights = model.to_hidden.numpy()
        anchor_hidden = features @ weights

        def encode_block(block: Sparse, rows: slice) -> Floats:
            neighbors, edge_weights = find_cosine_neighbors(
                compute_graph_profiles(copy_number, rows), anchors, NEIGHBORS
            )
            parts = scaling.project_cells(block, totals[rows], weights), anchor_hidden[neighbors], edge_weights
            return normalize_rows(
                model.embed_new(*(torch.as_tensor(part, dtype=torch.float32) for part in parts)).numpy()
            )

        latent = stack_blocks(encode_block, sample.counts, "Embedding")
    latent[subset.rows] = trained.embedding
    clusters = trained.clusters[find_nearest_neighbors(latent, trained.embedding, 1)[:, 0]]
    clusters[subset.rows] = trained.clusters
    return Embedding(latent, clusters.astype(np.int32), trained.summary)
