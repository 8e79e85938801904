"""DeepMalignant's published calling rule, and the model as published."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

from sctumor.algorithms.blocks import build_indicator_matrix, log_normalize, stack_slices, take_rows
from sctumor.algorithms.cna.inference import build_sample_baseline
from sctumor.algorithms.cna.smoothing import build_pyramid_kernel, smooth_rows
from sctumor.algorithms.network.config import PUBLISHED
from sctumor.algorithms.network.features import FeatureScaler, find_signature_columns
from sctumor.algorithms.network.graph import build_cna_graph
from sctumor.algorithms.network.training import limit_torch_threads, train_autoencoder
from sctumor.reference.gene_sets import load_signatures
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.sample import Sample
from sctumor.schema.types import Bools, Floats, Ints, Sparse

MIN_MEAN_EXPRESSION, MAX_DEVIATION = 0.1, 3.0  # as inferCNV has them for droplet data
MIN_BIN_VARIANCE = 0.02
MIN_VARIABLE_BIN_FRACTION = 0.1


def apply_burden_rule(cna: Floats, clusters: Ints, seed: int) -> Bools:
    """Clusters in the higher of two Gaussian components of median log burden, about each bin's median."""
    burden = np.log1p(np.abs(cna - np.median(cna, axis=0)).mean(axis=1))
    scores = pd.Series(burden).groupby(clusters).median().to_numpy(float)[:, None]
    mixture = GaussianMixture(2, random_state=seed).fit(scores)
    return (mixture.predict_proba(scores)[:, mixture.means_.argmax()] >= 0.5)[clusters]


def smooth_expression(sample: Sample, counts: Sparse) -> Floats:
    """A conventional CNA matrix, which the paper takes as input: log CP10k about each gene's mean, smoothed.

    On sctumor's own matrix, where a shallow cell is much noisier than a deep one, the burden rule does far worse.
    """
    axis, totals = build_sample_baseline(sample).axis, sample.totals
    log_counts = log_normalize(counts[:, axis.columns], totals)
    mean = log_counts.mean(axis=0)
    expressed = np.flatnonzero(mean > MIN_MEAN_EXPRESSION)
    bin_indicator = build_indicator_matrix(axis.bin[expressed], len(axis.bins))
    gene_counts, kernel = (
        bin_indicator.sum(axis=1)[None],
        build_pyramid_kernel(pd.factorize(axis.bins["chromosome"])[0]),
    )

    def smooth_block(rows: slice) -> Floats:
        centered = np.clip(log_counts[rows][:, expressed].toarray() - mean[expressed], -MAX_DEVIATION, MAX_DEVIATION)
        values = smooth_rows(centered @ bin_indicator.T / np.maximum(gene_counts, 1), gene_counts, kernel)
        return values - np.median(values, axis=1, keepdims=True)

    return stack_slices(smooth_block, len(totals))


@limit_blas_threads()
def call_as_published(sample: Sample, seed: int) -> pd.Series:
    columns = find_signature_columns(sample.genes, load_signatures())
    counts = take_rows(sample.counts, np.arange(len(sample.cells)))
    features = FeatureScaler.fit(counts, sample.totals, columns)[1]
    cna = smooth_expression(sample, counts)
    is_variable = cna.var(axis=0) >= MIN_BIN_VARIANCE
    # MIN_BIN_VARIANCE is for another tool's scale, so it is not applied where it would remove almost every bin.
    graph = build_cna_graph(cna[:, is_variable] if is_variable.mean() >= MIN_VARIABLE_BIN_FRACTION else cna)
    with limit_torch_threads():
        trained = train_autoencoder(features, graph, replace(PUBLISHED, seed=seed))
    return pd.Series(apply_burden_rule(cna, trained.clusters, seed), sample.cells.index)
