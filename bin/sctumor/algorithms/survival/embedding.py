"""From cells' counts to SCellBOW's embedding and its subpopulations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import log_normalize, sample_rows, stack_blocks, take_rows
from sctumor.algorithms.cohort.integration import can_correct_batches, correct_batches
from sctumor.algorithms.graph import find_leiden_clusters, find_nearest_neighbors, normalize_rows, renumber_by_size
from sctumor.algorithms.qc.clusters import select_variable_genes
from sctumor.algorithms.survival.doc2vec import Model, TrainingSchedule, train_model
from sctumor.schema.types import Floats, Ints, Matrix, Sparse

GENES = 1000
MIN_CELLS_PER_GENE = 20
MAX_Z, MAX_REPEATS = 10, 10
SCALING_CELLS = 5000
PRETRAINING, FINE_TUNING = TrainingSchedule(1500, 400, 4), TrainingSchedule(1500, 400, 6)
NEIGHBORS = 25
GRAPH_CELLS = 10_000
MIN_SUBPOPULATION = 5


@dataclass(frozen=True)
class Vocabulary:
    """The variable genes, and the level of each that counts as ten repeats."""

    columns: Ints
    genes: pd.Index
    max_levels: Floats

    def compute_word_counts(self, block: Sparse, totals: Floats) -> Floats:
        """Equivalent to clipping z-scores at 10 and then min-max scaling, with zeros kept at zero."""
        return MAX_REPEATS * np.minimum(log_normalize(block[:, self.columns], totals).toarray() / self.max_levels, 1)


def build_corpus(counts: Matrix, totals: Floats, genes: pd.Index, seed: int) -> tuple[Vocabulary, Floats]:
    """The vocabulary, and the word counts of a bounded sample of the cells."""
    rows = sample_rows(len(totals), SCALING_CELLS, seed)
    cells, totals = take_rows(counts, rows), totals[rows]
    detections = np.bincount(cells.indices, minlength=len(genes))
    usable = (detections >= min(MIN_CELLS_PER_GENE, len(rows) // 10)) & ~genes.str.upper().str.startswith("MT-")
    columns = select_variable_genes(cells, totals, 1e4, usable, genes.to_numpy(str))[:GENES]
    logged = log_normalize(cells[:, columns], totals).toarray()
    max_levels = np.minimum(logged.max(axis=0), logged.mean(axis=0) + MAX_Z * logged.std(axis=0))
    vocabulary = Vocabulary(columns, genes[columns], max_levels)
    return vocabulary, vocabulary.compute_word_counts(cells, totals)


def pretrain_model(counts: Matrix, totals: Floats, genes: pd.Index, seed: int) -> Model:
    vocabulary, words = build_corpus(counts, totals, genes, seed)
    return train_model(words, vocabulary.genes, PRETRAINING, seed)


def compute_embedding(
    counts: Matrix, totals: Floats, genes: pd.Index, source: Model | None, seed: int
) -> tuple[Floats, Model]:
    """Each cell's vector, and the fine-tuned model. Without a source, the cells themselves pre-train it."""
    vocabulary, words = build_corpus(counts, totals, genes, seed)
    source = source or train_model(words, vocabulary.genes, PRETRAINING, seed)
    model = train_model(words, vocabulary.genes, FINE_TUNING, seed + 1, source)
    vectors = stack_blocks(
        lambda b, rows: model.infer_block(vocabulary.compute_word_counts(b, totals[rows])), counts, "Embedding"
    )
    return vectors, model


def compute_directions(vectors: Floats) -> Floats:
    """Cells are compared by cosine, about their mean."""
    return normalize_rows(vectors - vectors.mean(axis=0))


def align_batches(vectors: Floats, batches: Ints, seed: int) -> Floats:
    """Each batch is centered, and Harmony then aligns their states. Tumors lie too far apart for Harmony alone."""
    if batches.min() == batches.max():
        return vectors
    centered: Floats = vectors - pd.DataFrame(vectors).groupby(batches).transform("mean").to_numpy(np.float32)
    return correct_batches(centered, batches, seed) if can_correct_batches(batches) else centered


def cluster_vectors(vectors: Floats, resolution: float, seed: int) -> Ints:
    """Leiden clusters of a bounded sample. Other cells, and those of tiny clusters, get their nearest neighbor's."""
    points = compute_directions(vectors)
    anchors = points[sample_rows(len(points), GRAPH_CELLS, seed)]
    labels = find_leiden_clusters(find_nearest_neighbors(anchors, anchors, NEIGHBORS + 1), resolution, seed)
    is_large = np.bincount(labels)[labels] >= min(MIN_SUBPOPULATION, int(np.bincount(labels).max()))
    return renumber_by_size(labels[is_large][find_nearest_neighbors(points, anchors[is_large], 1)[:, 0]])
