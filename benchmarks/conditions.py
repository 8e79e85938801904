"""Measure the false hits and the power of the comparison of conditions.

    python benchmarks/conditions.py DATA [--repeats 100] [--only TEXT]

DATA is the directory of the public samples. A contrast has a false hit if anything reaches an FDR of 0.05 where nothing
was planted.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from simulate import format_markdown

from sctumor.algorithms.cohort.comparisons import ComparisonInput, ConditionTables, compare_contrasts
from sctumor.algorithms.cohort.design import Contrast, Design
from sctumor.algorithms.cohort.differential import compare_abundance
from sctumor.algorithms.cohort.linear_model import Layout
from sctumor.algorithms.cohort.pseudobulk import Pseudobulk, list_cell_type_groups
from sctumor.algorithms.statistics import compute_fdr
from sctumor.reference.gene_sets import load_hallmark_sets
from sctumor.schema.types import Bools, Floats, Ints

FDR, FOLD_CHANGE = 0.05, 4
PLANTED_GENES, MIN_PLANTED_COUNT = 100, 20  # in one cell type; the count is the median over patients
CELLS_PER_SAMPLE, BULK_DEPTH = 2000, 1e6
# Standard deviations of natural logs. Each gene's is this times a log-normal factor.
EXPRESSION_SD, GENE_SD_SPREAD, ABUNDANCE_SD = 0.3, 0.4, 0.4
TYPE_FRACTIONS = np.array([0.3, 0.2, 0.15, 0.12, 0.1, 0.06, 0.04, 0.02, 0.01])
SIMULATED_DESIGNS = {f"{n} vs {n}": (n, False) for n in (2, 3, 4, 6)} | {f"{n} pairs": (n, True) for n in (2, 3)}
FAMILIES = ("genes", "pathways")
POWER_INTERVAL = 10  # changes are planted in one trial of this many


@dataclass(frozen=True)
class Trial:
    counts: Ints  # observations x cell types x genes; the first half of the observations is the first condition
    cell_counts: Ints  # observations x cell types
    genes: pd.Index
    is_paired: bool = False


def load_counts(path: Path) -> tuple[sparse.csr_array, anndata.AnnData]:
    adata = anndata.read_h5ad(path)
    return sparse.csr_array(adata.X), adata


def draw_effects(shape: tuple[int, ...], n: int, is_paired: bool, sd: float, rng: np.random.Generator) -> Floats:
    """Each patient's effect, with standard deviation `sd`, plus each sample's, with half of that."""
    patients = rng.normal(0, sd, (n if is_paired else 2 * n, *shape))
    return np.concatenate([patients] * (1 + is_paired)) + rng.normal(0, sd / 2, (2 * n, *shape))


def simulate_cell_counts(sizes: Floats, n: int, is_paired: bool, rng: np.random.Generator) -> Ints:
    fractions = sizes * np.exp(draw_effects(sizes.shape, n, is_paired, ABUNDANCE_SD, rng))
    return rng.multinomial(CELLS_PER_SAMPLE, fractions / fractions.sum(axis=1, keepdims=True))


def simulate_trial(profiles: pd.DataFrame, sizes: Floats, n: int, is_paired: bool, rng: np.random.Generator) -> Trial:
    """`profiles` is cell types x genes, in mean counts a cell. `sizes` are the types' mean fractions."""
    cell_counts = simulate_cell_counts(sizes, n, is_paired, rng)
    effects = draw_effects(profiles.shape, n, is_paired, EXPRESSION_SD, rng)
    effects *= rng.lognormal(0, GENE_SD_SPREAD, profiles.shape)
    counts = rng.poisson(profiles.to_numpy() * cell_counts[:, :, None] * np.exp(effects))
    return Trial(counts, cell_counts, profiles.columns, is_paired)


def draw_real_patients(counts: Ints, genes: pd.Index, n: int, rng: np.random.Generator) -> Trial:
    """Random conditions for real patients, of one cell type. `counts` is patients x genes."""
    return Trial(counts[rng.permutation(len(counts))[: 2 * n], None], np.full((2 * n, 1), 100), genes)


def plant_changes(trial: Trial, rng: np.random.Generator) -> tuple[Trial, pd.Index]:
    """Thin genes of the first cell type, half of them in each condition."""
    counts, n = trial.counts.copy(), len(trial.counts) // 2
    candidates = np.flatnonzero(np.median(counts[:, 0], axis=0) >= MIN_PLANTED_COUNT)
    genes = rng.choice(candidates, PLANTED_GENES, replace=False)
    for rows, columns in ((slice(n), genes[::2]), (slice(n, None), genes[1::2])):
        counts[rows, 0, columns] = rng.binomial(counts[rows, 0, columns], 1 / FOLD_CHANGE)
    return replace(trial, counts=counts), trial.genes[genes]


def build_observations(trial: Trial) -> pd.DataFrame:
    n = len(trial.counts) // 2
    patients = np.arange(2 * n) % (n if trial.is_paired else 2 * n)
    columns = {"organism": "", "patient": patients.astype(str), "condition": np.repeat(["a", "b"], n)}
    return pd.DataFrame(columns).assign(is_counts=True)


def run_sctumor(trial: Trial, memberships: pd.DataFrame) -> ConditionTables:
    labels, shape = [f"type{index}" for index in range(trial.counts.shape[1])], trial.cell_counts.shape
    rows = pd.DataFrame(np.arange(np.prod(shape)).reshape(shape), columns=labels)
    sums = trial.counts.reshape(-1, len(trial.genes)).astype(float)
    pseudobulk = Pseudobulk(build_observations(trial), pd.DataFrame(trial.cell_counts, columns=labels), sums, rows)
    measured = np.ones((len(trial.genes), shape[0]), bool)
    data = ComparisonInput(pseudobulk, list_cell_type_groups(labels, False), measured, memberships, seed=0)
    return compare_contrasts(data, [Contrast("a", "b")])


def measure_scenario(draw_trial: Callable[[np.random.Generator], Trial], repeats: int) -> pd.Series:
    rng, rows = np.random.default_rng(0), []
    genes = draw_trial(rng).genes
    memberships = pd.DataFrame({name: genes.isin(members) for name, members in load_hallmark_sets().items()}, genes).T
    for index in range(repeats):
        null = run_sctumor(trial := draw_trial(rng), memberships)
        row = {f"null: {name}": (table["fdr"] <= FDR).any() for name, table in zip(FAMILIES, null[1:3], strict=True)}
        if index % POWER_INTERVAL == 0:
            planted_trial, planted_genes = plant_changes(trial, rng)
            hits = run_sctumor(planted_trial, memberships).differential_expression.query("fdr <= @FDR")
            is_true = (hits["cell_type"] == "type0") & hits["gene"].isin(planted_genes)
            row |= {"power": is_true.sum() / PLANTED_GENES, "false share": (~is_true).sum() / max(len(hits), 1)}
        rows.append(row)
    return pd.DataFrame(rows).astype(float).mean()


def measure_abundance(n: int, is_paired: bool, repeats: int) -> dict[str, float]:
    """One cell type, drawn at random, is thinned in the first condition."""
    rng, design, results = np.random.default_rng(0), Design(list(range(2 * n)), Layout(n, is_paired), ""), []

    def find_hits(cell_counts: Ints) -> Bools:
        table = compare_abundance(cell_counts.T, cell_counts.sum(axis=1), np.ones(len(TYPE_FRACTIONS), bool), design)
        return compute_fdr(table["p"].to_numpy()) <= FDR

    for _ in range(repeats):
        cell_counts, cell_type = (
            simulate_cell_counts(TYPE_FRACTIONS, n, is_paired, rng),
            rng.integers(len(TYPE_FRACTIONS)),
        )
        has_false_hit = find_hits(cell_counts).any()
        cell_counts[:n, cell_type] = rng.binomial(cell_counts[:n, cell_type], 1 / FOLD_CHANGE)
        results.append({"null": has_false_hit, "power": find_hits(cell_counts)[cell_type]})
    return dict(pd.DataFrame(results).mean())


def list_scenarios(data: Path) -> dict[str, Callable[[np.random.Generator], Trial]]:
    counts, adata = load_counts(data / "cells/Qian2020_OV11.h5ad")
    types = adata.obs["cell_type"].astype(str).mask(adata.obs["malignant"] == "malignant", "malignant")
    sizes = types.value_counts(normalize=True).sort_index(key=lambda names: names != "malignant", kind="stable")[:3]
    means = [counts[np.flatnonzero(types == name)].mean(axis=0) for name in sizes.index]
    simulate = partial(simulate_trial, pd.DataFrame(means, sizes.index, adata.var_names), sizes.to_numpy())
    scenarios = {f"simulated, {name}": partial(simulate, *design) for name, design in SIMULATED_DESIGNS.items()}

    counts, adata = load_counts(data / "cells/BroadCRC_pooled.h5ad")
    by_patient = adata.obs.groupby(["malignant", "patient"]).indices
    sums = [
        counts[rows].sum(axis=0) for (label, _), rows in by_patient.items() if label == "malignant" and len(rows) >= 10
    ]
    draw = partial(draw_real_patients, np.array(sums, int), adata.var_names)
    scenarios |= {f"colorectal tumor cells, {n} vs {n}": partial(draw, n) for n in (2, 3, 5)}

    counts, adata = load_counts(data / "survival/tcga_gbm_rnaseq.h5ad")
    thinned = np.random.default_rng(0).binomial(
        counts.toarray().round().astype(int), BULK_DEPTH / counts.sum(axis=1)[:, None]
    )
    draw = partial(draw_real_patients, thinned, adata.var_names)
    return scenarios | {f"bulk glioblastomas, {n} vs {n}": partial(draw, n) for n in (3, 5, 10)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--only", default="", help="Run the scenarios with this text in their name.")
    arguments = parser.parse_args()
    results = {
        name: measure_scenario(draw_trial, arguments.repeats)
        for name, draw_trial in list_scenarios(arguments.data).items()
        if arguments.only in name
    }
    print(format_markdown(pd.DataFrame(results).T.rename_axis("scenario").reset_index()))
    if not arguments.only:
        results = {
            name: measure_abundance(*design, 4 * arguments.repeats) for name, design in SIMULATED_DESIGNS.items()
        }
        print(format_markdown(pd.DataFrame(results).T.rename_axis("abundance").reset_index()))
