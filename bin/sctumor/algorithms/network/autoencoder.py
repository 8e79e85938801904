"""DeepMalignant's graph attention autoencoder and its loss (equations 6 to 18).

    H = XW                      e_ij = LeakyReLU(a_s.H_i + a_d.H_j) A_ij      alpha = softmax over i's neighbors
    Z = ELU(alpha H) V          X^ = ELU(alpha Z V') W'

Attention is one sparse-times-dense product, forward and backward. The tests hold it to torch-geometric's
GATConv and to the equations worked densely.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from sctumor.schema.types import Sparse

HIDDEN, LATENT = 64, 16
LEAK = 0.2
TEMPERATURE = 0.1

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")


class Edges:
    """A symmetric adjacency matrix, as tensors."""

    def __init__(self, adjacency: Sparse, device: torch.device) -> None:
        def to_tensor(values: Any, dtype: torch.dtype = torch.int64) -> Tensor:
            return torch.as_tensor(values, dtype=dtype, device=device)

        self.n = adjacency.shape[0]
        self.starts, self.columns = to_tensor(adjacency.indptr, torch.int32), to_tensor(adjacency.indices, torch.int32)
        self.row = to_tensor(np.repeat(np.arange(self.n), np.diff(adjacency.indptr)))
        self.column = to_tensor(adjacency.indices)
        self.weight = to_tensor(adjacency.data, torch.float32)
        numbered = sparse.csr_array((np.arange(adjacency.nnz), adjacency.indices, adjacency.indptr), adjacency.shape)
        self.reverse = to_tensor(numbered.T.tocsr().data)  # where edge (j, i) is, for each edge (i, j)

    def build_matrix(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(self.starts, self.columns, values, (self.n, self.n), check_invariants=False)


class _Aggregate(torch.autograd.Function):
    """alpha @ H. Autograd's own sparse product would sort the edges again at every step to transpose them."""

    @staticmethod
    def forward(ctx: Any, alpha: Tensor, values: Tensor, edges: Edges) -> Tensor:
        ctx.save_for_backward(alpha, values)
        ctx.edges = edges
        return edges.build_matrix(alpha) @ values

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        (alpha, values), edges = ctx.saved_tensors, ctx.edges
        grad = grad.contiguous()
        by_edge = torch.sparse.sampled_addmm(edges.build_matrix(torch.zeros_like(alpha)), grad, values.T).values()
        return by_edge, edges.build_matrix(alpha.index_select(0, edges.reverse)) @ grad, None


def aggregate_neighbors(alpha: Tensor, values: Tensor, edges: Edges) -> Tensor:
    return _Aggregate.apply(alpha, values, edges)


class Autoencoder(nn.Module):
    def __init__(self, feature_count: int, generator: torch.Generator, masked: bool = True) -> None:
        super().__init__()
        self.masked = masked

        def create_glorot_parameter(*shape: int) -> nn.Parameter:
            return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape), generator=generator))

        self.to_hidden = create_glorot_parameter(feature_count, HIDDEN)  # W
        self.attend = create_glorot_parameter(HIDDEN, 2)  # a_s, a_d
        self.to_latent = create_glorot_parameter(HIDDEN, LATENT)  # V

    def build_attention(self, hidden: Tensor, edges: Edges) -> Callable[[Tensor], Tensor]:
        """The function that multiplies by alpha."""
        own, other = (hidden @ self.attend).T.contiguous()
        scores = functional.leaky_relu(own.index_select(0, edges.row) + other.index_select(0, edges.column), LEAK)
        scores = scores * edges.weight
        peak = scores.new_zeros(edges.n).scatter_reduce(
            0, edges.row, scores.detach(), "amax", include_self=not self.masked
        )
        exponentials = (scores - peak.index_select(0, edges.row)).exp()
        if self.masked:
            alpha = exponentials / exponentials.new_zeros(edges.n).index_add(0, edges.row, exponentials).index_select(
                0, edges.row
            )
            return lambda values: aggregate_neighbors(alpha, values, edges)
        # As published, every other cell scores 0: a term shared by all cells, and each neighbor's excess over it.
        shared = (-peak).exp()
        excess = exponentials - shared.index_select(0, edges.row)
        total = (edges.n * shared).index_add(0, edges.row, excess)[:, None]
        return lambda values: (aggregate_neighbors(excess, values, edges) + shared[:, None] * values.sum(dim=0)) / total

    def forward(self, features: Tensor, edges: Edges, sum_of_squares: Tensor) -> tuple[Tensor, Tensor]:
        """The embedding, and the mean squared error of the reconstruction."""
        hidden = features @ self.to_hidden
        attend = self.build_attention(hidden, edges)
        latent = functional.elu(attend(hidden)) @ self.to_latent
        decoded = functional.elu(attend(latent) @ self.to_latent.T)
        # |X - D W'|^2 = |X|^2 - 2 <XW, D> + <D'D, W'W>: the cells x genes reconstruction is never formed.
        cross = (hidden * decoded).sum()
        square = ((decoded.T @ decoded) * (self.to_hidden.T @ self.to_hidden)).sum()
        return latent, (sum_of_squares - 2 * cross + square) / features.numel()

    def embed_new(self, hidden: Tensor, neighbor_hidden: Tensor, weights: Tensor) -> Tensor:
        """The encoder for cells outside the graph, given each one's neighbors in it (cells x k x hidden)."""
        values = torch.cat([hidden[:, None], neighbor_hidden], dim=1)
        scores = functional.leaky_relu((hidden @ self.attend[:, :1]) + values @ self.attend[:, 1], LEAK)
        alpha = (scores * functional.pad(weights, (1, 0), value=1.0)).softmax(dim=1)
        return functional.elu((alpha[:, None] @ values)[:, 0]) @ self.to_latent


def compute_info_nce(latent: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
    """Equation 18. All cells share one set of negatives, which makes it one matrix product."""
    unit = functional.normalize(latent, dim=1)
    positive = (unit * unit.index_select(0, positives)).sum(dim=1) / TEMPERATURE
    # Cosines over the temperature lie within +-10, so exp needs no guard against overflow.
    negative = (unit @ (unit.index_select(0, negatives).T / TEMPERATURE)).exp().sum(dim=1)
    return ((positive.exp() + negative).log() - positive).mean()
