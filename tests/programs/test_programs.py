import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import sctumor
from sctumor.algorithms.programs import factors
from sctumor.algorithms.programs.consensus import Factor, count_overlaps, find_consensus_programs
from sctumor.algorithms.programs.scores import score_gene_sets
from sctumor.reference.gene_sets import load_hallmark_sets
from sctumor.schema import keys

CELLS_PER_SAMPLE, GENE_COUNT, PLANTED_GENE_COUNT = 90, 1200, 40
PLANTED_SETS = ("HALLMARK_G2M_CHECKPOINT", "HALLMARK_COAGULATION")


def simulate_cohort(patients, effect):
    """The first set varies in every sample, and the second in the first two. Ten cells of each are normal."""
    rng, sets = np.random.default_rng(0), load_hallmark_sets()
    planted = [gene for name in PLANTED_SETS for gene in sets[name][:PLANTED_GENE_COUNT]]
    genes = pd.Index(planted + [f"GENE{index}" for index in range(GENE_COUNT - len(planted))])
    names = [f"s{index}" for index in range(len(patients))]
    samples = np.repeat(np.arange(len(names)), CELLS_PER_SAMPLE)
    is_active = (rng.random((len(samples), 2)) < 0.3) & np.c_[samples >= 0, samples < 2]
    rates = rng.lognormal(0.5, 0.7, GENE_COUNT) * rng.lognormal(0, 0.4, (len(samples), 1))
    rates[:, : len(planted)] *= 1 + effect * np.repeat(is_active, PLANTED_GENE_COUNT, axis=1)
    counts = rng.poisson(rates).astype(np.float32)
    obs = {
        "sample": pd.Categorical.from_codes(samples, names),
        "call": np.where(np.arange(len(samples)) % CELLS_PER_SAMPLE < CELLS_PER_SAMPLE - 10, "malignant", "normal"),
        "doublet": False,
        "n_genes": (counts > 0).sum(axis=1),
        "total_counts": counts.sum(axis=1),
        "is_active": is_active[:, 0],
    }
    return anndata.AnnData(
        sparse.csr_matrix(counts),
        pd.DataFrame(obs).rename(index=str),
        pd.DataFrame({"human_symbol": genes}, genes),
        {keys.STATE: {keys.COHORT_SAMPLES: pd.DataFrame({"patient": list(patients), "condition": ""}, names)}},
        varm={keys.MEASURED: np.ones((GENE_COUNT, len(names)), bool)},
    )


@pytest.fixture(autouse=True)
def low_ranks(monkeypatch):
    monkeypatch.setattr(factors, "RANKS", range(4, 9, 2))


def test_a_program_recurs_between_patients_and_not_between_samples_of_one(tmp_path):
    cohort = simulate_cohort("AAB", 5)
    (program,) = sctumor.tl.find_programs(cohort).itertuples()
    assert (program.name, program.patients, program.samples) == ("Cell cycle (G2/M)", 2, 3)
    assert len(set(program.genes.split()) ^ set(cohort.var_names[:PLANTED_GENE_COUNT])) <= 3

    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    stored = anndata.read_h5ad(tmp_path / "cohort.h5ad")
    scores, is_active = stored.obsm["program_scores"]["program_1"], stored.obs["is_active"]
    assert scores[is_active].min() > scores[~is_active].max()  # in normal cells too
    assert scores.notna().all()
    assert stored.uns["sctumor"]["programs"]["by_sample"]["found"].all()
    assert sctumor.pl.plot_programs(stored).axes[0].images[0].get_array().shape == (1, 3)
    assert list(sctumor.tl.find_programs(simulate_cohort("ABC", 5))["patients"]) == [3, 2]


@pytest.mark.parametrize(("patients", "effect", "why"), [("ABCD", 0, "0 program"), ("AA", 5, "needs 2 patients")])
def test_noise_or_one_patient_gives_no_program(patients, effect, why, tmp_path):
    cohort = simulate_cohort(patients, effect)
    assert sctumor.tl.find_programs(cohort).empty
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    with pytest.raises(sctumor.InputError, match=why):
        sctumor.pl.plot_programs(anndata.read_h5ad(tmp_path / "cohort.h5ad"))


def test_logged_values_are_refused():
    cohort = simulate_cohort("AB", 5)
    cohort.X = cohort.X.log1p()
    with pytest.raises(sctumor.InputError, match="logged"):
        sctumor.tl.find_programs(cohort)


@given(st.integers(0, 999))
def test_the_consensus_has_genes_of_two_patients_whatever_the_order(seed):
    rng = np.random.default_rng(seed)
    gene_lists = [tuple(f"g{index}" for index in rng.permutation(120)[:50] + 100 * rng.integers(3)) for _ in range(9)]
    expected = [[len(set(first) & set(second)) for second in gene_lists] for first in gene_lists]
    np.testing.assert_array_equal(count_overlaps(gene_lists), expected)
    inputs = [Factor(f"s{index}", f"p{index % 4}", genes) for index, genes in enumerate(gene_lists)]
    programs = find_consensus_programs(inputs, 4)
    assert programs == find_consensus_programs(inputs[::-1], 4) != []
    for program in programs:
        assert all(len({item.patient for item in inputs if gene in item.genes}) > 1 for gene in program.genes)


def test_a_score_is_relative_to_measured_genes_of_similar_expression(rng):
    counts, measured = rng.poisson(3, (3, 400)).astype(np.float32), np.ones((400, 3), bool)
    measured[[150, 300], 1] = measured[[150, 151, 152], 2] = False
    counts *= measured.T
    members = np.isin(np.arange(400), [150, 151, 152, 153])
    totals = counts.sum(axis=1)
    scores = score_gene_sets(sparse.csr_array(counts), totals, [members], np.arange(400), measured, np.arange(3))[:, 0]
    logged = np.log1p(1e4 * counts / totals[:, None])
    controls = logged[:, np.r_[100:150, 154:204]].mean(axis=1)
    expected = [logged[0, 150:154].mean() - controls[0], logged[1, 151:154].mean() - controls[1], np.nan]
    np.testing.assert_allclose(scores, expected, atol=1e-5)
