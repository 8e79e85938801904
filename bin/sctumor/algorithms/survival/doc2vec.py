"""Paragraph vectors of cells: a cell is a document, and a gene is a word that it repeats up to ten times.

gensim trains the gene vectors, by PV-DBOW (Le and Mikolov 2014) on a bounded sample of the documents. Any
document's vector d then maximizes the objective that gensim's inference optimizes by sampling,

    sum over genes of  n_g log sigmoid(d . w_g) + k N q_g log sigmoid(-d . w_g)  -  PRIOR |d - center|^2 / 2

with n the document's counts, N their total, and k negative words drawn from q. That is concave, so a few matrix
products solve it for all documents at once, without sampling noise, and for counts that need not be integers.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from sctumor.algorithms.blocks import sample_rows, stack_slices
from sctumor.schema.types import Floats

DIMENSIONS = 32
NEGATIVES = 5
LEARNING_RATES = (0.025, 0.00025)
PRIOR = 10.0
STEPS = 12
MIN_CURVATURE = 0.05
MIN_KNOWN_GENES = 50


@dataclass(frozen=True)
class TrainingSchedule:
    documents: int
    words: int  # of each document, drawn from its counts
    epochs: int


@dataclass(frozen=True)
class Model:
    genes: pd.Index
    vectors: Floats  # genes x dimensions: gensim's output weights
    noise: Floats  # k q
    center: Floats  # of the training documents

    def infer(self, counts: Floats) -> Floats:
        """`counts`: documents x this model's genes."""
        return stack_slices(lambda rows: self.infer_block(counts[rows]), len(counts))

    def infer_block(self, counts: Floats) -> Floats:
        """Newton steps with one Hessian approximation for all documents, and a step size for each."""
        weights, total = self.vectors, np.maximum(counts.sum(axis=1, keepdims=True), 1).astype(np.float32)
        frequency, prior_weight = counts.astype(np.float32) / total, PRIOR / total
        trials, center_probability = frequency + self.noise, expit(weights @ self.center)
        metric = weights.T @ (
            weights * (self.noise * (1 + 1 / NEGATIVES) * center_probability * (1 - center_probability))[:, None]
        )
        scales, axes = np.linalg.eigh(metric)
        estimate = np.tile(self.center, (len(counts), 1))
        logits = estimate @ weights.T
        for _ in range(STEPS):
            probability = 0.5 + 0.5 * np.tanh(logits / 2)
            gradient = (frequency - trials * probability) @ weights - prior_weight * (estimate - self.center)
            direction = (gradient @ axes / (scales + prior_weight)) @ axes.T
            change = direction @ weights.T
            curvature = np.einsum(
                "ij,ij->i", trials * np.maximum(probability * (1 - probability), MIN_CURVATURE), change**2
            )
            step_size = (gradient * direction).sum(axis=1) / (
                curvature + (prior_weight * direction**2).sum(axis=1) + np.float32(1e-30)
            )
            estimate += step_size[:, None] * direction
            logits += step_size[:, None] * change
        return estimate

    def count_known_genes(self, genes: pd.Index) -> int:
        return int(genes.isin(self.genes).sum())


def train_model(
    counts: Floats, genes: pd.Index, schedule: TrainingSchedule, seed: int, initial_model: Model | None = None
) -> Model:
    """From scratch, or fine-tuning `initial_model`. One worker, since gensim's threads are not deterministic."""
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    rng = np.random.default_rng(seed)
    counts = counts[sample_rows(len(counts), schedule.documents, rng)]
    counts = counts * np.minimum(1, schedule.words / counts.sum(axis=1, keepdims=True).clip(min=1e-9))
    sampled_counts = np.floor(counts + rng.random(counts.shape)).astype(int)
    words, order = np.arange(len(genes)).astype(str).astype(object), rng.permutation(len(sampled_counts)).tolist()
    corpus = [TaggedDocument(rng.permutation(np.repeat(words, sampled_counts[k])).tolist(), [k]) for k in order]
    network = Doc2Vec(
        dm=0,
        vector_size=DIMENSIONS if initial_model is None else len(initial_model.center),
        negative=NEGATIVES,
        alpha=LEARNING_RATES[0],
        min_alpha=LEARNING_RATES[1],
        min_count=1,
        sample=0,
        workers=1,
        seed=seed,
    )
    network.build_vocab(corpus)
    column = np.array(network.wv.index_to_key, int)
    if initial_model is not None:
        row = initial_model.genes.get_indexer(genes[column])
        if (is_known := row >= 0).sum() >= MIN_KNOWN_GENES:
            noise = initial_model.noise[row[is_known]]
            shared = Model(
                genes[column[is_known]],
                initial_model.vectors[row[is_known]],
                noise * NEGATIVES / noise.sum(),
                initial_model.center,
            )
            network.syn1neg[is_known], network.dv.vectors[:] = shared.vectors, shared.infer(counts[:, column[is_known]])
    network.train(corpus, total_examples=len(corpus), epochs=schedule.epochs)
    vectors = np.zeros((len(genes), network.vector_size), np.float32)
    noise = sampled_counts.sum(axis=0) ** network.ns_exponent
    vectors[column] = network.syn1neg
    return Model(genes, vectors, (NEGATIVES * noise / noise.sum()).astype(np.float32), network.dv.vectors.mean(axis=0))
