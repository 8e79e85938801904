"""Variants of real samples with known ground truth, for the benchmarks and the tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import sctumor
from sctumor.algorithms.qc.genes import map_genes
from sctumor.benchmark.scores import score_calls
from sctumor.schema.constants import CHROMOSOMES
from sctumor.schema.types import Bools, Floats, Ints

MIN_CLASS_CELLS = 20
BLOCK_CELLS = 10_000
MIN_AMPLIFIED_CPM = 10


def select_cells(adata: anndata.AnnData, rows: Ints) -> anndata.AnnData:
    """These rows, repeats included, under new barcodes."""
    obs = adata.obs.iloc[rows].set_axis([f"cell{number}" for number in range(len(rows))])
    return anndata.AnnData(sparse.csr_matrix(adata.X)[rows], obs=obs, var=adata.var)


def thin_counts(adata: anndata.AnnData, probability: float | Floats, rng: np.random.Generator) -> anndata.AnnData:
    """Keep each molecule with `probability`: one number, or one for each stored value."""
    counts = sparse.csr_matrix(adata.X, copy=True)
    # Values that are not integers (TPM, reads) are rounded up or down at random first.
    counts.data = rng.binomial(np.floor(counts.data + rng.random(counts.nnz)).astype(np.int64), probability).astype(
        np.int32
    )
    counts.eliminate_zeros()
    return anndata.AnnData(counts, obs=adata.obs, var=adata.var)


def subsample_to_purity(adata: anndata.AnnData, purity: float, rng: np.random.Generator) -> anndata.AnnData | None:
    """The largest subset with this malignant fraction, if it has enough cells of each class."""
    tumor, normal = (np.flatnonzero(adata.obs["malignant"] == label) for label in ("malignant", "normal"))
    total = min(len(tumor) / purity, len(normal) / (1 - purity))
    tumor_count, normal_count = round(total * purity), round(total * (1 - purity))
    if min(tumor_count, normal_count) < MIN_CLASS_CELLS:
        return None
    return select_cells(
        adata, np.sort(np.r_[rng.permutation(tumor)[:tumor_count], rng.permutation(normal)[:normal_count]])
    )


def simulate_normal_cells(adata: anndata.AnnData, cell_count: int, rng: np.random.Generator) -> anndata.AnnData:
    """Each is the sum of two normal cells of one type, thinned to half. Plain copies would form clusters."""
    normal = adata[adata.obs["malignant"] == "normal"]
    types = pd.factorize(normal.obs["cell_type"])[0]
    sizes, order = np.bincount(types), np.argsort(types, kind="stable")
    first = rng.integers(normal.n_obs, size=cell_count)
    second = order[(sizes.cumsum() - sizes)[types[first]] + rng.integers(sizes[types[first]])]
    normal = thin_counts(normal, 1.0, rng)  # integers
    blocks = []
    for start in range(0, cell_count, BLOCK_CELLS):
        block = select_cells(normal, first[start : start + BLOCK_CELLS])
        block.X = block.X + normal.X[second[start : start + BLOCK_CELLS]]
        blocks.append(thin_counts(block, 0.5, rng))
    return anndata.concat(blocks, merge="first", index_unique="_")


def simulate_rare_tumor(
    adata: anndata.AnnData, tumor_count: int, cell_count: int, rng: np.random.Generator
) -> anndata.AnnData | None:
    """`tumor_count` distinct malignant cells among simulated normal ones, if the sample has that many."""
    tumor = np.flatnonzero(adata.obs["malignant"] == "malignant")
    if len(tumor) < tumor_count:
        return None
    tumor_cells = thin_counts(select_cells(adata, rng.permutation(tumor)[:tumor_count]), 1.0, rng)
    return anndata.concat([tumor_cells, simulate_normal_cells(adata, cell_count - tumor_count, rng)], merge="first")


def simulate_ambient_rna(adata: anndata.AnnData, fraction: float, rng: np.random.Generator) -> anndata.AnnData:
    """Replace `fraction` of each cell's molecules by draws from the malignant cells' summed profile."""
    adata = thin_counts(adata, 1.0, rng)
    profile = np.ravel(adata.X[(adata.obs["malignant"] == "malignant").to_numpy()].sum(axis=0)).astype(float)
    retained = thin_counts(adata, 1 - fraction, rng)
    replaced_totals = np.ravel(adata.X.sum(axis=1) - retained.X.sum(axis=1))
    retained.X = retained.X + sparse.csr_matrix(
        rng.multinomial(replaced_totals, profile / profile.sum()), dtype=np.int32
    )
    return retained


def simulate_clones(
    adata: anndata.AnnData, labels: Ints, genotypes: Sequence[Mapping[str, float]], rng: np.random.Generator
) -> anndata.AnnData:
    """Apply each clone's copy ratios by arm, by thinning. Cells with label -1 are thinned to a similar depth."""
    genes = map_genes(adata.var_names, None, None)
    ratios = np.array([genes.genes["arm"].map(ratio).fillna(1).to_numpy(float) for ratio in (*genotypes, {})])
    counts = sparse.csr_matrix(adata.X)
    entry_ratios = ratios[np.repeat(labels, np.diff(counts.indptr)), genes.column[counts.indices]]
    return thin_counts(adata, entry_ratios / ratios.max(), rng)


def simulate_arm_changes(
    adata: anndata.AnnData, is_changed: Bools, ratios: Mapping[str, float], rng: np.random.Generator
) -> anndata.AnnData:
    return simulate_clones(adata, np.where(is_changed, 0, -1), [ratios], rng)


def simulate_amplicon(
    adata: anndata.AnnData, is_changed: Bools, gene_count: int, fold: int, rng: np.random.Generator
) -> tuple[anndata.AnnData, pd.Index]:
    """Amplify a random run of genes, of which `gene_count` have MIN_AMPLIFIED_CPM, and return those genes' symbols.

    A changed cell gains molecules at the rates of `fold` - 1 other changed cells, so its own noise is not multiplied.
    """
    mapping, adata = map_genes(adata.var_names, None, None), thin_counts(adata, 1.0, rng)
    counts, rows = adata.X, np.flatnonzero(is_changed)
    genes = mapping.genes.assign(sum=np.bincount(mapping.column, np.ravel(counts[rows].sum(axis=0))))
    genes = genes[genes["chromosome"].isin(CHROMOSOMES)].sort_values(["chromosome", "start"])
    expressed = genes[genes["sum"] >= MIN_AMPLIFIED_CPM * genes["sum"].sum() / 1e6]
    first = rng.choice(np.flatnonzero(expressed["arm"] == expressed["arm"].shift(1 - gene_count)))
    run = expressed.iloc[first : first + gene_count]
    inside = genes[(genes["arm"] == run["arm"].iloc[0]) & genes["start"].between(*run["start"].iloc[[0, -1]])]
    columns = np.flatnonzero(mapping.genes.index.isin(inside.index)[mapping.column])
    original, depth = counts[rows][:, columns].toarray(), np.ravel(counts[rows].sum(axis=1))
    added = sparse.lil_matrix(counts.shape, dtype=counts.dtype)
    donors = (rng.permutation(len(rows)) for _ in range(fold - 1))
    added[np.ix_(rows, columns)] = sum(rng.poisson(original[each] * (depth / depth[each])[:, None]) for each in donors)
    adata.X = counts + added.tocsr()
    return adata, run.index


def call_unlabelled(adata: anndata.AnnData, **options: Any) -> sctumor.Result:
    return sctumor.run(anndata.AnnData(adata.X, adata.obs[[]], adata.var), **options)


def score_against_truth(truth: pd.Series, calls: pd.Series) -> dict[str, float]:
    """Uncertain and filtered malignant cells count as missed; cells of unknown truth are excluded."""
    labels, called = np.asarray(truth, str), np.asarray(calls, str)
    known = np.isin(labels, ["malignant", "normal"])
    metrics = score_calls(labels, called, known)
    return {name: metrics[name] for name in ("f1", "recall", "specificity")} | {
        "uncertain": float((called[called != "filtered"] == "uncertain").mean()),
        "wrong": float((np.isin(called, ["malignant", "normal"]) & (called != labels))[known].mean()),
    }


def format_markdown(table: pd.DataFrame) -> str:
    def format_value(value: object) -> str:
        return str(value) if not isinstance(value, float) else "" if np.isnan(value) else f"{value:.3f}"

    lines = [list(table.columns), ["---"] * table.shape[1], *table.astype(object).itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(format_value, line)) + " |" for line in lines)
