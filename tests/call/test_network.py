"""The network against the paper's equations worked densely, and against torch-geometric."""

import copy

import numpy as np
import pytest
import torch
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import cosine_similarity
from torch.nn import functional

from sctumor.algorithms.network import training as train
from sctumor.algorithms.network.autoencoder import Autoencoder, Edges, compute_info_nce
from sctumor.algorithms.network.config import TrainingConfig
from sctumor.algorithms.network.graph import NEIGHBORS, build_cna_graph

N, GENES = 60, 30
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.fixture
def profiles(rng):
    return (rng.normal(size=(N, 8)) + 2 * np.eye(8)[np.arange(N) % 2]).astype(np.float32)


@pytest.fixture
def x(rng):
    return torch.tensor(rng.normal(size=(N, GENES)), dtype=torch.float32)


@pytest.fixture
def model():
    return Autoencoder(GENES, torch.Generator().manual_seed(0))


def compute_dense_forward(model, x, weights):
    """Equations 7 to 17, with the softmax over neighbors only unless the model is the published one."""
    h = x @ model.to_hidden
    e = functional.leaky_relu((h @ model.attend[:, 0])[:, None] + (h @ model.attend[:, 1])[None, :], 0.2)
    alpha = (e * weights).masked_fill((weights == 0) & model.masked, -torch.inf).softmax(dim=1)
    z = functional.elu(alpha @ h) @ model.to_latent
    reconstruction = functional.elu(alpha @ (z @ model.to_latent.T)) @ model.to_hidden.T
    return z, (x - reconstruction).square().mean()


def test_the_graph_is_equation_5_symmetrized_by_maximum(profiles):
    similarity = cosine_similarity(profiles)
    near = np.argsort(np.argsort(-similarity, axis=1), axis=1) <= NEIGHBORS
    graph = build_cna_graph(profiles)
    np.testing.assert_array_equal(graph.adjacency.toarray() > 0, near | near.T)
    np.testing.assert_allclose(graph.adjacency.toarray(), (near | near.T) * similarity.clip(0) ** 4, atol=1e-5)
    assert not (graph.neighbors == np.arange(N)[:, None]).any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("masked", [True, False])
def test_embedding_loss_and_gradients_equal_the_dense_equations(model, x, profiles, device, masked):
    model.masked = masked
    adjacency = build_cna_graph(profiles).adjacency
    expected = compute_dense_forward(model, x, torch.tensor(adjacency.toarray()))
    moved, x = copy.deepcopy(model).to(device), x.to(device)
    actual = moved(x, Edges(adjacency, torch.device(device)), x.square().sum())

    def append_gradients(network, z, error):
        return [value.cpu() for value in (z, error, *torch.autograd.grad(error + z.sin().mean(), network.parameters()))]

    torch.testing.assert_close(
        append_gradients(moved, *actual), append_gradients(model, *expected), atol=1e-5, rtol=1e-4
    )


def test_with_unit_weights_the_layer_is_torch_geometrics_gatconv(model, x, profiles, run_oracle):
    def apply_gatconv(x, edge_index, weight, attention):
        import torch
        from torch_geometric.nn import GATConv

        torch.set_grad_enabled(False)
        layer = GATConv(*weight.shape, add_self_loops=False, bias=False, negative_slope=0.2)
        layer.lin.weight.copy_(torch.tensor(weight.T))
        layer.att_dst.copy_(torch.tensor(attention[:, 0]))
        layer.att_src.copy_(torch.tensor(attention[:, 1]))
        return layer(torch.tensor(x), torch.tensor(edge_index)).numpy()

    adjacency = build_cna_graph(profiles).adjacency
    adjacency.data[:] = 1
    edges = Edges(adjacency, torch.device("cpu"))
    weights = {"weight": model.to_hidden.detach().numpy(), "attention": model.attend.detach().numpy()}
    hidden = run_oracle(
        "torch_geometric",
        apply_gatconv,
        x=x.numpy(),
        edge_index=np.stack([edges.column.numpy(), edges.row.numpy()]),
        **weights,
    )
    expected = functional.elu(torch.tensor(hidden)) @ model.to_latent
    torch.testing.assert_close(model(x, edges, x.square().sum())[0], expected, atol=1e-5, rtol=1e-4)


def test_a_cell_outside_the_graph_is_embedded_as_it_would_be_inside(model, x, profiles):
    weights = torch.tensor(build_cna_graph(profiles).adjacency.toarray())
    others = weights[0].nonzero()[1:, 0]
    hidden = x @ model.to_hidden
    actual = model.embed_new(hidden[:1], hidden[others][None], weights[0, others][None])
    torch.testing.assert_close(actual[0], compute_dense_forward(model, x, weights)[0][0], atol=1e-5, rtol=1e-4)


def test_info_nce_is_equation_18(rng):
    z, positives, negatives = rng.normal(size=(N, 16)), rng.integers(N, size=N), rng.integers(N, size=25)
    kernel = np.exp(cosine_similarity(z) / 0.1)
    terms = [-np.log(kernel[i, j] / (kernel[i, j] + kernel[i, negatives].sum())) for i, j in enumerate(positives)]
    assert compute_info_nce(*map(torch.tensor, (z, positives, negatives))).item() == pytest.approx(np.mean(terms))


def test_the_optimizer_is_torchs_adam_with_clipping(model):
    reference_model = copy.deepcopy(model)
    ours, theirs = train._Adam(model, 0.005), torch.optim.Adam(reference_model.parameters(), 0.005)
    for step in range(4):
        ours.step(sum(p.pow(4).sum() for p in model.parameters()) * 10**step)
        theirs.zero_grad()
        (sum(p.pow(4).sum() for p in reference_model.parameters()) * 10**step).backward()
        torch.nn.utils.clip_grad_norm_(reference_model.parameters(), 5)
        theirs.step()
    torch.testing.assert_close(list(model.parameters()), list(reference_model.parameters()))


def test_silhouette_equals_sklearn(rng):
    points, labels = rng.normal(size=(1300, 4)).astype(np.float32), np.r_[rng.integers(3, size=1299), 3]
    points[:, 0] += labels
    assert train.compute_silhouette(points, labels) == pytest.approx(silhouette_score(points, labels), abs=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_training_converges_and_separates_cells_by_their_cna(x, profiles, device):
    profiles[:, 0] += 6 * (np.arange(N) % 2 - 0.5)
    trained = train.train_autoencoder(x.numpy(), build_cna_graph(profiles), TrainingConfig(device=device))
    assert trained.summary.device == device
    assert trained.summary.selected_epoch <= trained.summary.epochs < TrainingConfig().max_epochs
    assert silhouette_score(trained.embedding, np.arange(N) % 2) > 0.2
