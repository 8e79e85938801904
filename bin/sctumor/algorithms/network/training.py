"""Train the autoencoder, and keep the checkpoint whose Leiden clusters have the best silhouette."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch.optim.adam import adam

from sctumor.algorithms.blocks import stack_slices
from sctumor.algorithms.graph import normalize_rows
from sctumor.algorithms.network.autoencoder import Autoencoder, Edges, compute_info_nce
from sctumor.algorithms.network.config import DEFAULT, TrainingConfig
from sctumor.algorithms.network.graph import CnaGraph, cluster_embedding
from sctumor.runtime.threads import track_progress
from sctumor.schema.errors import SetupError
from sctumor.schema.summary import ModelSummary
from sctumor.schema.types import Floats, Ints

CONTRAST_WEIGHT = 0.25
NEGATIVES = 256
GRADIENT_NORM = 5.0
WINDOW = 10  # epochs between checkpoints


@dataclass(frozen=True)
class TrainedModel:
    model: Autoencoder  # on the CPU
    embedding: Floats
    clusters: Ints
    summary: ModelSummary


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """As for BLAS (see runtime.threads). The caller's settings come back afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def choose_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise SetupError("The device is set to cuda, but torch finds no GPU.")
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_silhouette(points: Floats, labels: Ints) -> float:
    """The mean silhouette width. Quadratic, so for the training cells only.

    scikit-learn's takes 0.05 s against 0.03 s for 2,000 cells, and importing it costs each task 0.9 s.
    """
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        return -1.0
    squares = np.square(points).sum(axis=1)
    by_cluster = np.eye(len(sizes), dtype=np.float32)[labels]

    def sum_distances(rows: slice) -> Floats:
        distances = points[rows] @ (-2 * points.T)
        distances += squares
        distances += squares[rows, None]
        return np.sqrt(distances.clip(0, out=distances), out=distances) @ by_cluster

    totals = stack_slices(sum_distances, len(points))
    own = np.arange(len(labels)), labels
    within = totals[own] / np.maximum(sizes[labels] - 1, 1)
    totals[own] = np.inf
    between = (totals / sizes).min(axis=1)
    larger = np.maximum(within, between).clip(min=1e-12)
    silhouettes = (sizes[labels] > 1) * (between - within) / larger
    return float(silhouettes.mean())


class _Adam:
    """torch's functional Adam. The `Adam` class imports torch's compiler, which costs a second in every task."""

    def __init__(self, model: Autoencoder, learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.parameters: list[torch.Tensor] = list(model.parameters())
        self.moments = [[torch.zeros_like(p) for p in self.parameters] for _ in range(2)]
        self.steps = [torch.zeros(()) for _ in self.parameters]

    def step(self, loss: torch.Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, self.parameters))
        shrink = (GRADIENT_NORM / (torch.nn.utils.get_total_norm(gradients) + 1e-6)).clamp(max=1)
        with torch.no_grad():
            adam(
                self.parameters, [g * shrink for g in gradients], self.moments[0], self.moments[1], [], self.steps,
                foreach=False, amsgrad=False, beta1=0.9, beta2=0.999, lr=self.learning_rate, weight_decay=0, eps=1e-8,
                maximize=False,
            )  # fmt: skip


def _has_converged(losses: list[float], tolerance: float) -> bool:
    return len(losses) >= 3 * WINDOW and sum(losses[-WINDOW:]) > (1 - tolerance) * sum(losses[-2 * WINDOW : -WINDOW])


def train_autoencoder(features: Floats, graph: CnaGraph, config: TrainingConfig = DEFAULT) -> TrainedModel:
    device, rng = choose_device(config.device), np.random.default_rng(config.seed)
    cell_count, neighbor_count = graph.neighbors.shape
    x, edges = torch.as_tensor(features, device=device), Edges(graph.adjacency, device)
    sum_of_squares = x.square().sum()
    model = Autoencoder(features.shape[1], torch.Generator().manual_seed(config.seed), config.masked).to(device)
    optimizer = _Adam(model, config.learning_rate)

    losses: list[float] = []
    checkpoints: list[tuple[int, Autoencoder, Floats]] = []
    for epoch in track_progress(range(1, config.max_epochs + 1), "Training"):
        latent, error = model(x, edges, sum_of_squares)
        positives = torch.as_tensor(
            graph.neighbors[np.arange(cell_count), rng.integers(neighbor_count, size=cell_count)], device=device
        )
        negatives = torch.as_tensor(rng.integers(cell_count, size=NEGATIVES), device=device)
        loss = error + CONTRAST_WEIGHT * config.graph * compute_info_nce(latent, positives, negatives)
        losses.append(loss.item())
        if epoch % WINDOW == 0 or epoch == config.max_epochs:
            checkpoints.append((epoch, deepcopy(model).cpu(), normalize_rows(latent.detach().cpu().numpy())))
            if config.tolerance is not None and _has_converged(losses, config.tolerance):
                break
        optimizer.step(loss)

    if config.checkpoints is not None:
        last = len(checkpoints) - 1
        checkpoints = [checkpoints[i] for i in np.unique(np.linspace(last // 2, last, config.checkpoints).astype(int))]
    candidates = []
    for epoch, state, embedding in checkpoints:
        clusters = cluster_embedding(embedding, config.seed, config)
        loss_value, silhouette = round(losses[epoch - 1], 4), round(compute_silhouette(embedding, clusters), 4)
        summary = ModelSummary(device.type, features.shape[1], cell_count, len(losses), epoch, loss_value, silhouette)
        candidates.append(TrainedModel(state, embedding, clusters, summary))
    return max(candidates, key=lambda candidate: candidate.summary.silhouette)
