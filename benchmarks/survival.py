"""SCellBOW: clustering beside scanpy, speed beside the published recipe, validation, and simulated effects.

python benchmarks/survival.py DATA_DIR [PART ...]
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from mixtures import simulate_bulk_cohort
from programs import TUMORS, read_meta_programs
from scipy import sparse
from simulate import format_markdown, select_cells, thin_counts
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, silhouette_score
from speed import measure_command

from sctumor.algorithms.blocks import log_normalize
from sctumor.algorithms.cohort.integration import correct_batches
from sctumor.algorithms.qc.genes import update_symbols
from sctumor.algorithms.survival import validation
from sctumor.algorithms.survival.algebra import Algebra
from sctumor.algorithms.survival.embedding import (
    align_batches,
    cluster_vectors,
    compute_directions,
    compute_embedding,
    pretrain_model,
)
from sctumor.io.bulk_cohort import read_bulk_cohort
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.survival_data import BulkCohort
from sctumor.tl.survival import fit_patient_space, get_outcomes

PAIRS = (
    ("cells/10x_PBMC3k", "clustering/pbmc_zheng_sorted"),
    ("clustering/pancreas_segerstolpe", "clustering/pancreas_baron"),
)
COHORTS = ("tcga_paad_rnaseq", "scanb_breast_rnaseq", "phillips_glioma_array", "tcga_gbm_rnaseq")
RESOLUTIONS = np.arange(2, 21, 2) / 10
SEEDS = 20
MAX_PATIENT_FRACTION = 0.8
STATES = {
    "G2/M": "MP1_Cell_Cycle_-_G2/M",
    "stress": "MP5_Stress",
    "hypoxia": "MP6_Hypoxia",
    "interferon": "MP17_Interferon/MHC-II_(I)",
}


def _unpack_counts(adata: anndata.AnnData) -> tuple:
    counts = sparse.csr_array(adata.X).astype(np.float32)
    return counts, counts.sum(axis=1), adata.var_names


def _preprocess_as_published(adata: anndata.AnnData) -> anndata.AnnData:
    """The paper's preprocessing."""
    import scanpy

    adata = adata.copy()
    scanpy.pp.filter_genes(adata, min_cells=20)
    scanpy.pp.normalize_total(adata, target_sum=1e4)
    scanpy.pp.log1p(adata)
    scanpy.pp.highly_variable_genes(adata, n_top_genes=1000, subset=True)
    scanpy.pp.scale(adata, max_value=10)
    return adata


def _cluster_with_scanpy(values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    import scanpy

    adata = anndata.AnnData(values)
    scanpy.pp.pca(adata)
    scanpy.pp.neighbors(adata, 15)
    results = (scanpy.tl.leiden(adata, r, flavor="igraph", n_iterations=2, copy=True) for r in RESOLUTIONS)
    return adata.obsm["X_pca"], [result.obs["leiden"].to_numpy() for result in results]


def _cluster_with_sctumor(vectors: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    return compute_directions(vectors), [cluster_vectors(vectors, resolution, 0) for resolution in RESOLUTIONS]


def _score_clusterings(truth: pd.Series, points: np.ndarray, clusterings: list[np.ndarray]) -> dict[str, float]:
    ari = [adjusted_rand_score(truth, labels) for labels in clusterings]
    return {
        "ARI at 1.0": ari[4],
        "mean ARI": np.mean(ari),
        "best ARI": max(ari),
        "mean NMI": np.mean([normalized_mutual_info_score(truth, labels) for labels in clusterings]),
        "silhouette": float(silhouette_score(points, truth)),
    }


def compare_clustering(data_directory: Path, temporary_directory: Path) -> pd.DataFrame:
    rows = []
    for pair in PAIRS:
        for names in (pair, pair[::-1]):
            target, source = (anndata.read_h5ad(data_directory / f"{name}.h5ad") for name in names)
            vectors = compute_embedding(*_unpack_counts(target), None, 0)[0]
            clusterings = {
                "scanpy PCA": _cluster_with_scanpy(_preprocess_as_published(target).X),
                "sctumor": _cluster_with_sctumor(vectors),
                "sctumor's vectors, scanpy's graph": _cluster_with_scanpy(compute_directions(vectors)),
                "sctumor, pre-trained": _cluster_with_sctumor(
                    compute_embedding(*_unpack_counts(target), pretrain_model(*_unpack_counts(source), 0), 0)[0]
                ),
            }
            for method, clustering in clusterings.items():
                rows.append(
                    {
                        "cells": Path(names[0]).name,
                        "method": method,
                        **_score_clusterings(target.obs["cell_type"], *clustering),
                    }
                )
    return pd.DataFrame(rows)


def _combine_tumors(data_directory: Path, names: tuple[str, ...]) -> anndata.AnnData:
    """The cells that are labelled malignant, on the genes that all the tumors have."""
    tumors = {name: anndata.read_h5ad(data_directory / f"cells/{name}.h5ad") for name in names}
    for name, adata in tumors.items():
        adata.var_names = update_symbols(adata.var_names, "human")
        tumors[name] = adata[adata.obs["malignant"] == "malignant", ~adata.var_names.duplicated()]
    return anndata.concat(tumors, label="tumor", index_unique="_")


def measure_patient_mixing(data_directory: Path, temporary_directory: Path) -> pd.DataFrame:
    """The subpopulations that span patients, and the fraction of a program's variance within patients they explain."""
    meta_programs, rows = read_meta_programs(data_directory), []
    for tumor_count in (3, 7):
        cells = _combine_tumors(data_directory, TUMORS[:tumor_count])
        (counts, totals, genes), patients = _unpack_counts(cells), cells.obs["tumor"].cat.codes.to_numpy()
        logged = log_normalize(counts, totals)
        scores = pd.DataFrame(
            {name: logged[:, genes.isin(meta_programs[key])].mean(axis=1) for name, key in STATES.items()}
        )
        scores -= scores.groupby(patients).transform("mean")
        vectors = compute_embedding(counts, totals, genes, None, 0)[0]
        corrections = {
            "none": vectors,
            "Harmony alone": correct_batches(vectors - vectors.mean(axis=0), patients, 0),
            "patient": align_batches(vectors, patients, 0),
        }
        for correction, points in corrections.items():
            labels = cluster_vectors(points, 1, 0)
            largest_fractions = pd.crosstab(labels, patients, normalize="index").max(axis=1)
            rows.append(
                {
                    "patients": tumor_count,
                    "correction": correction,
                    "subpopulations": len(largest_fractions),
                    "spanning": (largest_fractions < MAX_PATIENT_FRACTION).sum(),
                    **scores.groupby(labels).transform("mean").var() / scores.var(),
                }
            )
    return pd.DataFrame(rows)


def compute_published_vectors(adata: anndata.AnnData) -> np.ndarray:
    """The paper's settings on plain gensim, with every core: 40 epochs of training and 40 of inference."""
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    from sklearn.preprocessing import minmax_scale

    rng, scaled = np.random.default_rng(0), _preprocess_as_published(adata)
    counts, genes = minmax_scale(scaled.X, (1, 10)).astype(int), scaled.var_names.to_numpy()
    corpus = [TaggedDocument(rng.permutation(np.repeat(genes, row)).tolist(), [k]) for k, row in enumerate(counts)]
    model = Doc2Vec(
        corpus, vector_size=300, alpha=0.025, min_alpha=0.00025, window=2, min_count=1, epochs=40, workers=2
    )
    return np.array([model.infer_vector(document.words, epochs=40) for document in corpus])


def compare_speed(data_directory: Path, temporary_directory: Path) -> pd.DataFrame:
    cells, rows = anndata.read_h5ad(data_directory / "cells/10x_PBMC3k.h5ad"), []
    methods = {
        "sctumor": (lambda: compute_embedding(*_unpack_counts(cells), None, 0)[0], _cluster_with_sctumor),
        "published": (lambda: compute_published_vectors(cells), _cluster_with_scanpy),
    }
    for method, (embedding, cluster) in methods.items():
        start = time.perf_counter()
        vectors = embedding()
        seconds = time.perf_counter() - start
        rows.append(
            {"method": method, "seconds": seconds, **_score_clusterings(cells.obs["cell_type"], *cluster(vectors))}
        )
    return pd.DataFrame(rows)


def measure_scaling(data_directory: Path, temporary_directory: Path) -> pd.DataFrame:
    """Whole commands, with SCAN-B's 400 patients. A cell is the sum of two of a breast tumor's, thinned."""
    source, rows = anndata.read_h5ad(data_directory / "cells/Gao2021_copykat-example.h5ad"), []
    names = ("input.h5ad", "sample", "cells.h5ad", "groups.h5ad", "cohort.h5ad", "survival")
    counts, sample, cells, groups, cohort, output = (temporary_directory / name for name in names)
    measure_command(["sctumor", "cohort", data_directory / "survival/scanb_breast_rnaseq.h5ad", "--output", cohort])
    tumor = np.flatnonzero(source.obs["malignant"] == "malignant")
    for cell_count in (5000, 50_000):
        rng = np.random.default_rng(cell_count)
        first, second = (select_cells(thin_counts(source, 0.1, rng), rng.choice(tumor, cell_count)) for _ in range(2))
        anndata.AnnData(first.X + second.X, var=source.var).write_h5ad(counts)
        measure_command(["sctumor", "run", counts, "--outdir", sample])
        measure_command(["sctumor", "extract", sample, "--output", cells])
        first = measure_command(["sctumor", "subpopulations", cells, "--groups", groups, "--outdir", output])
        second = measure_command(["sctumor", "survival", groups, cohort, "--outdir", output])
        labels = pd.read_csv(output / "cells.tsv", sep="\t")["subpopulation"]
        costs = dict(zip(("subpopulations s", "GB", "survival s", "GB "), (*first, *second), strict=True))
        rows.append({"malignant cells": len(labels), "groups": labels.nunique(), **costs})
    return pd.DataFrame(rows)


def _embed_cohort(path: Path, seed: int = 0) -> tuple:
    cohort = BulkCohort(read_bulk_cohort(path))
    space = fit_patient_space(cohort, cohort.adata.var_names, seed)
    return cohort, space, space.embed(space.expression), get_outcomes(cohort)


def _validate_cohort(data_directory: Path, name: str) -> dict:
    with limit_blas_threads():
        cohort, space, vectors, y = _embed_cohort(data_directory / f"survival/{name}.h5ad")
        result = validation.cross_validate_models(vectors, space.expression, cohort.covariates, y, 0)[0]
        shuffled = [
            validation.run_permutation_test(vectors, np.random.default_rng(k).permutation(y), k)[0]
            for k in range(SEEDS)
        ]
        return {
            "cohort": name,
            "patients": len(y),
            "deaths": int(y["event"].sum()),
            "concordance": result["model"].concordance,
            "95% interval": "{:.2f} to {:.2f}".format(*result["model"].interval),
            "PCA + Cox": result["baseline"].concordance,
            "p": validation.run_permutation_test(vectors, y, 0)[0],
            "shuffles validated, of 20": int(np.sum(np.array(shuffled) < validation.SIGNIFICANCE_LEVEL)),
        }


def validate_cohorts(data_directory: Path, temporary_directory: Path) -> pd.DataFrame:
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(partial(_validate_cohort, data_directory), COHORTS), dtype=object)
    means = {"cohort": "mean", **table[["concordance", "PCA + Cox"]].mean()}
    return pd.concat([table, pd.DataFrame([means])])


def _simulate_risk_group(data_directory: Path, temporary_directory: Path, seed: int) -> dict[str, bool]:
    """Five groups of real cells; half of each is mixed into 200 patients, and the other half is the tumor."""
    rng = np.random.default_rng(seed)
    cells = anndata.read_h5ad(data_directory / f"cells/{('Moncada2020_PDAC-A-allgenes', '10x_PBMC3k')[seed % 2]}.h5ad")
    cells = cells[cells.obs["cell_type"].isin(cells.obs["cell_type"].value_counts().index[:5])]
    group_codes, is_bulk = pd.factorize(cells.obs["cell_type"])[0], rng.random(cells.n_obs) < 0.5
    risk_group, row = seed // 2 % 5, {}
    groups = pd.Categorical(group_codes[~is_bulk].astype(str))
    with limit_blas_threads():
        for effect in (0.7, 0):
            simulate_bulk_cohort(cells[is_bulk], group_codes[is_bulk], risk_group, effect, 200, rng).write_h5ad(
                temporary_directory / f"{seed}.h5ad"
            )
            _, space, vectors, y = _embed_cohort(temporary_directory / f"{seed}.h5ad", seed)
            row[f"validated, effect {effect}"] = (
                validation.run_permutation_test(vectors, y, seed)[0] < validation.SIGNIFICANCE_LEVEL
            )
            if effect:
                counts = pd.DataFrame(cells[~is_bulk].X.toarray(), columns=cells.var_names)
                per_million = counts.div(counts.sum(axis=1), axis=0) * 1e6
                renamed = per_million.set_axis(update_symbols(per_million.columns, "human"), axis=1)
                tumor = renamed.T.groupby(level=0).sum().T[space.model.genes].to_numpy(np.float32)
                for rule in ("rebuild", "subtract"):
                    table = Algebra(space, tumor, groups, rule, seed).score_queries(
                        [(k,) for k in groups.categories], vectors, y, 1
                    )[0]
                    row[f"first, {rule}"] = table["risk_change"].argmin() == risk_group
    return row


def simulate_risk_groups(data_directory: Path, temporary_directory: Path) -> pd.DataFrame:
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(partial(_simulate_risk_group, data_directory, temporary_directory), range(SEEDS)))
    return table.sum().rename(f"of {SEEDS} seeds").rename_axis("outcome").reset_index()


def rank_subtypes(data_directory: Path, temporary_directory: Path) -> pd.DataFrame:
    """Each subtype's own patients substitute for a group's cells."""
    tables = []
    for name in COHORTS[:2]:
        cohort, space, vectors, y = _embed_cohort(data_directory / f"survival/{name}.h5ad")
        subtype = anndata.read_h5ad(data_directory / f"survival/{name}.h5ad").obs["subtype"][cohort.adata.obs_names]
        groups, linear = pd.Categorical(subtype.astype(str)), 2**cohort.adata.X
        patients = 2**space.expression / linear.sum(axis=1, keepdims=True) * 1e6
        table = pd.DataFrame({"cohort": name, "subtype": groups.categories})
        table["deaths in 100 years"] = (
            1200 * np.bincount(groups.codes, y["event"]) / np.bincount(groups.codes, y["time"])
        )
        for rule in ("rebuild", "subtract"):
            result = Algebra(space, patients, groups, rule, 0).score_queries(
                [(k,) for k in groups.categories], vectors, y, 1
            )[0]
            table[rule] = [f"{r.risk_change:+.2f} ({r.lower:+.2f} to {r.upper:+.2f})" for r in result.itertuples()]
        tables.append(table)
    return pd.concat(tables)


PARTS = {
    "clustering": compare_clustering,
    "patients": measure_patient_mixing,
    "speed": compare_speed,
    "scale": measure_scaling,
    "cohorts": validate_cohorts,
    "planted": simulate_risk_groups,
    "subtypes": rank_subtypes,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, limit_blas_threads():
        for part in arguments.parts:
            print(f"\n{part}\n", format_markdown(PARTS[part](arguments.data, Path(directory))), sep="\n", flush=True)
