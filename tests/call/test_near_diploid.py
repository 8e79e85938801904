"""Light chains, resemblance, merged objects, and the cells that they leave uncertain."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from sctumor.algorithms.near_diploid.ambiguity import find_ambiguity
from sctumor.algorithms.near_diploid.restriction import compute_chain_log_ratios, compute_restriction_log_bayes_factor
from sctumor.algorithms.qc.donors import find_donor_column, has_both_sexes, has_mixed_y_status
from sctumor.algorithms.qc.light_chains import CERTAIN, KAPPA, LAMBDA, assign_light_chains, find_mature_b_clusters
from sctumor.algorithms.qc.resemblance import compute_logits, is_fetal
from sctumor.schema import keys
from sctumor.schema.sample import Sample

CHAIN_GENES = pd.Index(["IGKC", "IGLC2"])


def create_sample(clusters, organism="human", merged_signs=(), is_slide=False):
    """`clusters`: for each, (lineage, cells, cells that resemble a tumor, kappa cells, lambda cells)."""
    tables = []
    for index, (lineage, size, resembling, kappa, lambda_) in enumerate(clusters):
        columns = {
            keys.LINEAGE: lineage,
            keys.CLUSTER_INDEX: index,
            keys.RESEMBLANCE: np.where(np.arange(size) < resembling, 2.0, -2.0),
            keys.LIGHT_CHAIN: CERTAIN * np.repeat([KAPPA, LAMBDA, 0], [kappa, lambda_, size - kappa - lambda_]),
        }
        tables.append(pd.DataFrame(columns).assign(**{keys.DOUBLET: False, keys.NAMED_NORMAL: False}))
    sample = Sample(anndata.AnnData(obs=pd.concat(tables, ignore_index=True).rename(index=str)))
    fields = {"organism": organism, "merged_signs": list(merged_signs), "slide": {} if is_slide else None}
    sample.record = type("Record", (), fields)
    return sample


def list_ambiguous_clusters(sample, clonal_clusters=(), tumor_lineage=None, is_contaminated=False):
    ambiguity = find_ambiguity(
        sample, np.isin(sample.clusters, clonal_clusters), tumor_lineage, is_contaminated=is_contaminated
    )
    return {name: sorted(set(sample.clusters[mask])) for name, mask in vars(ambiguity).items() if mask.any()}


@pytest.mark.parametrize(("kappa", "lambda_"), [(60, 40), (99, 1), (0, 30), (3, 0)])
def test_the_restriction_test_equals_scipys_beta_binomial(kappa, lambda_):
    sample = create_sample([("b", 120, 0, kappa, lambda_)])
    null, *restricted = (stats.betabinom.logpmf(kappa, kappa + lambda_, *p) for p in [(18, 12), (100, 1), (1, 100)])
    np.testing.assert_allclose(compute_chain_log_ratios(sample, np.arange(120)), np.array(restricted) - null)


@pytest.mark.parametrize(
    ("lineage", "organism", "kappa", "lambda_", "expected"),
    [
        ("b", "human", 100, 1, "clone"),
        ("b", "human", 0, 30, "clone"),
        ("b", "human", 81, 12, "polyclonal"),
        ("b", "mouse", 100, 1, "polyclonal"),
        ("plasma", "human", 30, 0, "polyclonal"),
        ("plasma", "human", 2000, 1, "clone"),
    ],
)
def test_restriction_depends_on_the_lineage_and_the_organism(lineage, organism, kappa, lambda_, expected):
    sample = create_sample([(lineage, kappa + lambda_, 0, kappa, lambda_)], organism)
    log_bayes_factor = compute_restriction_log_bayes_factor(compute_chain_log_ratios(sample, sample.clusters == 0))
    assert log_bayes_factor >= 5 if expected == "clone" else log_bayes_factor < 3


@pytest.mark.parametrize("ambient", [0, 1, 5, 20])
def test_ambient_kappa_does_not_make_b_cells_restricted(ambient, rng):
    is_b_cell, is_kappa = np.arange(4000) < 2000, rng.random(4000) < 0.6
    own = rng.negative_binomial(1, 1 / 31, 4000) * is_b_cell
    molecules = np.column_stack([own * is_kappa + rng.poisson(ambient, 4000), own * ~is_kappa]).astype(float)
    chains = assign_light_chains(molecules, np.ones(4000), is_b_cell, CHAIN_GENES)
    assert not chains[~is_b_cell].any()
    assert ((chains > 0) == is_kappa)[chains != 0].mean() > 0.99
    assert (chains[np.abs(chains) == CERTAIN] > 0).mean() == pytest.approx(0.6, abs=0.1)


def test_a_file_without_lambda_genes_has_no_light_chains():
    molecules, is_b_cell = np.tile([50.0, 0], (9, 1)), np.ones(9, bool)
    assert assign_light_chains(molecules, np.ones(9), is_b_cell, CHAIN_GENES).all()
    assert not assign_light_chains(molecules, np.ones(9), is_b_cell, CHAIN_GENES[:1]).any()


def test_cells_that_transcribe_the_kappa_locus_alone_are_not_tested():
    symbols, lineages = pd.Index(["IGKC", "LILRA4", "VPREB1"]), np.array(["b", "plasma", "b", "t"])
    profiles = np.array([[1, 0, 0], [1, 1e-3, 0], [1, 0, 1e-3], [1, 0, 0]])
    assert list(find_mature_b_clusters(profiles, lineages, symbols)) == [True, False, False, False]


MARROW = [("myeloid", 100, 10, 0, 0), ("t", 100, 0, 0, 0), ("b", 50, 0, 25, 20)]
COLON = [("epithelial", 100, 2, 0, 0), ("t", 100, 0, 0, 0)]


@pytest.mark.parametrize(
    ("clusters", "arguments", "expected"),
    [
        ([*MARROW, ("myeloid", 200, 100, 0, 0)], {}, {}),  # healthy progenitors
        ([*MARROW, ("myeloid", 3000, 2100, 0, 0)], {}, {}),
        ([*MARROW, ("other", 200, 180, 0, 0)], {}, {"resemblance": [0, 3]}),
        ([*MARROW, ("other", 20, 20, 0, 0)], {}, {}),  # too few blasts
        ([*MARROW, ("b", 200, 180, 0, 0)], {}, {"resemblance": [0, 3]}),  # but not the polyclonal B cells
        ([*COLON, ("epithelial", 25, 22, 0, 0)], {}, {"resemblance": [2]}),
        ([*COLON, ("epithelial", 25, 22, 0, 0)], {"is_contaminated": True}, {}),
        ([*COLON, ("epithelial", 25, 22, 0, 0)], {"clonal_clusters": [2]}, {}),
        (
            [*COLON, ("epithelial", 25, 22, 0, 0), ("fibroblast", 50, 0, 0, 0)],
            {"clonal_clusters": [3]},
            {"resemblance": [2]},
        ),
        ([*MARROW, ("nk", 60, 0, 0, 0)], {"clonal_clusters": [3]}, {"blood_subclone": [1]}),
        ([*COLON, ("epithelial", 60, 0, 0, 0)], {"clonal_clusters": [2]}, {}),
        ([*COLON, ("b", 50, 0, 0, 0)], {"clonal_clusters": [0], "tumor_lineage": "b"}, {"tumor_lineage": [2]}),
        (MARROW, {"tumor_lineage": "b"}, {}),
    ],
)
def test_flat_cells_are_ambiguous_only_where_the_sample_suggests_a_tumor(clusters, arguments, expected):
    assert list_ambiguous_clusters(create_sample(clusters), **arguments) == expected


def test_one_patients_clone_does_not_clear_the_lineage_in_a_merged_object():
    sample = create_sample([*COLON, ("epithelial", 25, 0, 0, 0)], merged_signs=["a sign"])
    assert list_ambiguous_clusters(sample) == {}
    assert list_ambiguous_clusters(sample, [2]) == {"merged": [0]}


@pytest.mark.parametrize(("male_fraction", "expected"), [(0, False), (1, False), (0.3, True), (0.6, True)])
def test_both_sexes_are_found_with_and_without_xist(male_fraction, expected, rng):
    depth, is_male = rng.lognormal(0, 0.5, 2000), rng.random(2000) < male_fraction
    y_genes = rng.poisson(np.outer(depth * (is_male + 0.01), [1.0, 0.4, 0.2]))
    assert has_both_sexes(rng.poisson(depth * (~is_male + 0.01)), y_genes.sum(axis=1)) == expected
    assert has_mixed_y_status(y_genes, rng.integers(3, size=2000), depth) == expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [("Patient ID", "ab", True), ("donor", "ab", True), ("patient", "aa", False), ("patient_age", "ab", False)],
)
def test_a_patient_annotation_with_several_values_is_a_sign_of_merging(name, values, expected):
    annotations = pd.DataFrame({name: pd.Categorical(list(values), ["a", "b"])})
    assert find_donor_column(annotations) == (name if expected else None)


def test_fetal_genes_must_be_several_and_in_most_clusters():
    symbols, profiles = pd.Series(["IGF2", "LIN28B", "ACTB"]), np.tile([0, 0, 1.0], (5, 1))
    profiles[:, 0] = profiles[:2, 1] = 1e-3
    assert not is_fetal(profiles, symbols)
    profiles[:, 1] = 1e-3
    assert is_fetal(profiles, symbols)


def test_the_demos_tumor_resembles_a_tumor_and_its_other_cells_do_not(demo):
    is_positive = compute_logits(sparse.csr_array(demo.X), demo.var_names.to_series()) > 0
    assert (is_positive == (demo.obs["malignant"] == "malignant")).mean() > 0.97


def score_with_aeacus(counts, symbols):
    import anndata
    import pandas as pd
    from aeacus import Profiler

    adata = anndata.AnnData(counts, var=pd.DataFrame(index=symbols))
    return Profiler(adata, norm_type="cpm_log1p").load().profile().obs["malignancy_score"].to_numpy()


@pytest.mark.slow
def test_the_reduced_model_agrees_with_aeacus(shared, run_oracle):
    adata = anndata.read_h5ad(shared / "cells/vanGalen2019_AML210A-D0.h5ad")
    counts = sparse.csr_array(adata.X).astype(np.float32)
    expected = run_oracle("aeacus", score_with_aeacus, counts=counts.toarray(), symbols=adata.var_names.to_numpy(str))
    actual = compute_logits(counts, adata.var_names.to_series())
    assert stats.spearmanr(actual, expected).statistic > 0.97
    assert ((actual > 0) == (expected > 0.5)).mean() > 0.93
