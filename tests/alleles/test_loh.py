"""The statistics of LOH, on allele counts that are simulated over the demo's normal cells."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special
from simulate_alleles import Clone, Noise, build_numbat_table, simulate_alleles

import sctumor
from sctumor.algorithms.alleles import imbalance
from sctumor.algorithms.alleles.analysis import AlleleAnalysis
from sctumor.algorithms.alleles.observations import Observations, Votes
from sctumor.algorithms.alleles.sites import Sites, find_assembly_problem

REGIONS = pd.DataFrame(
    {"chromosome": ["chr1", "1", "chrX"], "start": [0, 150_000_000, 0], "end": [120_000_000, 250_000_000, 150_000_000]},
    ["1p", "1q", "X"],
)


@pytest.fixture(scope="module")
def cells(healthy):
    return healthy[:240].copy()


@pytest.fixture
def is_carrier(cells):
    return np.arange(cells.n_obs) % 3 == 0


@pytest.fixture
def analyze_clones(cells, rng):
    def analyze(*clones, noise=None, donors=None):
        counts = simulate_alleles(cells, clones, rng, noise or Noise(), donors)
        return AlleleAnalysis(Observations.from_counts(counts, "human"), np.arange(cells.n_obs), 5)

    return analyze


def compute_log_bayes_factor(analysis, members):
    return analysis.test.compute_log_bayes_factor(analysis.measure_group(members).log_ratios)


def list_found_groups(analysis):
    return [members for members, _, log_bayes_factor in analysis.find_groups() if log_bayes_factor >= 3]


def test_a_locus_likelihood_is_the_sum_over_genotypes_phases_and_expression():
    inside, outside = np.array([[3.0, 0.0], [1.0, 5.0]]), np.array([[2.0, 4.0], [2.0, 1.0]])  # alleles x sites
    rates, fractions = np.array([0.5, 0.2, 0.3]), special.expit(imbalance.RNA_LOGITS)

    def compute_probability(votes, fraction):
        alternative, reference = votes / (1 + votes.sum() / imbalance.MAX_VOTES)
        return fraction**alternative * (1 - fraction) ** reference

    def compute_site_likelihood(site, fraction):
        errors = (imbalance.ERROR_RATE, 1 - imbalance.ERROR_RATE)
        likelihood = rates[:2] @ [
            compute_probability(inside[:, site], e) * compute_probability(outside[:, site], e) for e in errors
        ]
        for (weight, other), phase, other_phase in product(
            zip(imbalance.OUTSIDE_PRIOR, fractions, strict=True), (0, 1), (0, 1)
        ):
            inside_probability = compute_probability(inside[:, site], abs(phase - fraction))
            likelihood += (
                rates[2]
                * weight
                / 4
                * inside_probability
                * compute_probability(outside[:, site], abs(other_phase - other))
            )
        return likelihood

    expected = np.log(
        imbalance.RNA_PRIORS @ [compute_site_likelihood(0, f) * compute_site_likelihood(1, f) for f in fractions]
    )
    sites = Sites.from_coordinates(np.array([1_005_000_000, 1_005_001_000]), "human")
    votes = (Votes(each[0], each.sum(axis=0)) for each in (inside, outside))
    (actual,) = imbalance.compute_locus_likelihoods(sites, rates, *votes).private
    np.testing.assert_allclose(actual - actual[0], expected - expected[0], atol=1e-4)
    np.testing.assert_allclose(imbalance.RNA_PRIORS.sum(axis=1), 1)


def test_strong_allele_specific_expression_is_no_clone(analyze_clones, cells):
    analysis = analyze_clones(noise=Noise(expression_sd=0.9, cell_type_sd=0.9, imprinted_fraction=0.05))
    assert list_found_groups(analysis) == []
    assert not analysis.has_mixed_genotypes
    for cell_type in cells.obs["cell_type"].unique():
        assert compute_log_bayes_factor(analysis, (cells.obs["cell_type"] == cell_type).to_numpy()) < 1


def test_a_clone_is_found_and_its_cells_are_scored_without_their_own_votes(analyze_clones, is_carrier):
    analysis = analyze_clones(Clone(is_carrier, ["1q", "11q"]))
    assert (list_found_groups(analysis)[0] == is_carrier).mean() > 0.95
    table = analysis.measure_regions(is_carrier, REGIONS)
    assert table["loh"].tolist() == [False, True, False]
    np.testing.assert_allclose(table["major_allele_fraction"], [0.5, 0.98, np.nan], atol=0.04)
    assert np.sign(table["log_likelihood_imbalanced"] - table["log_likelihood_balanced"])[:2].tolist() == [-1, 1]

    members = is_carrier | (np.arange(len(is_carrier)) == 1)
    scores = [
        analysis.fit_haplotype_models([mask])[0].compute_log_ratios(analysis.observations.codes, mask)
        for mask in (is_carrier, members)
    ]
    assert ((scores[0] > 0) == is_carrier).mean() > 0.97
    assert scores[1][1] == pytest.approx(scores[0][1], abs=0.5)


def test_loh_of_part_of_an_arm_is_located(cells, is_carrier):
    normal, changed = (
        simulate_alleles(cells, clones, np.random.default_rng(0), Noise())
        for clones in ([], [Clone(is_carrier, ["1p"])])
    )
    is_distal = (normal.sites["position"] < 60_000_000).to_numpy()
    alternative = (changed.alternative * is_distal + normal.alternative * ~is_distal).tocsr()
    observations = Observations.from_counts(replace(normal, alternative=alternative), "human")
    bins = pd.DataFrame({"chromosome": ["1", "1", "1", "1", "X"], "start": np.array([5, 45, 75, 110, 5]) * 10**6})
    has_loh = AlleleAnalysis(observations, np.arange(cells.n_obs), 5).locate_loh(is_carrier, bins.eval("end = start"))
    assert has_loh.tolist() == [True, True, False, False, False]


def test_homozygosity_of_all_cells_is_reported_but_makes_no_clone(analyze_clones, is_carrier):
    all_cells = np.ones_like(is_carrier)
    analysis = analyze_clones(Clone(all_cells, ["1q", "5q", "11q"]))
    assert analysis.measure_regions(all_cells, REGIONS)["loh"].tolist() == [False, True, False]
    assert list_found_groups(analysis) == []
    assert max(compute_log_bayes_factor(analysis, members) for members in (all_cells, is_carrier)) < 1


def test_opposite_haplotypes_are_different_clones_and_halves_of_one_are_not(analyze_clones, is_carrier):
    analysis = analyze_clones(Clone(is_carrier, ["1q"]), Clone(np.roll(is_carrier, 1), ["1q"], haplotype=1))
    is_even = np.arange(len(is_carrier)) % 2 == 0
    masks = (is_carrier & is_even, is_carrier & ~is_even, np.roll(is_carrier, 1))
    first, second, mirrored = map(analysis.measure_group, masks)
    assert analysis.test.compute_gained_log_bayes_factor(first, second) < 1
    assert analysis.test.compute_gained_log_bayes_factor(mirrored, first) > 5


@pytest.mark.parametrize("donor_count", [2, 8])
def test_pooled_donors_are_mixed_genotypes_and_no_clone(donor_count, analyze_clones, cells):
    donors = np.arange(cells.n_obs) % donor_count
    analysis = analyze_clones(donors=donors)
    assert analysis.has_mixed_genotypes
    assert list_found_groups(analysis) == []
    assert compute_log_bayes_factor(analysis, donors == 0) < 1
    assert not analysis.measure_regions(donors == 0, REGIONS)["loh"].any()


def test_a_haploid_clone_is_not_another_individual(analyze_clones, is_carrier):
    analysis = analyze_clones(Clone(is_carrier, [f"{number}{arm}" for number in range(1, 23) for arm in "pq"]))
    assert not analysis.has_mixed_genotypes
    assert (list_found_groups(analysis)[0] == is_carrier).all()


def test_shifted_positions_are_reported_as_another_build(analyze_clones):
    coordinates = analyze_clones().observations.sites.coordinates
    assert find_assembly_problem(coordinates, "human") is None
    assert "another genome build than GRCh38" in find_assembly_problem(coordinates + 400_000, "human")


def test_a_mouse_chromosome_is_one_arm():
    coordinates = np.array([1_005_000_000, 1_190_000_000, 2_005_000_000])
    assert [Sites.from_coordinates(coordinates, name).arm.tolist() for name in ("mouse", "human")] == [
        [0, 0, 1],
        [0, 1, 2],
    ]


@pytest.mark.integration
def test_a_clone_with_unchanged_expression_is_called(cells, is_carrier, rng, tmp_path):
    counts = simulate_alleles(cells, [Clone(is_carrier, ["1q", "11q"])], rng, Noise())
    build_numbat_table(counts).to_csv(tmp_path / "alleles.tsv", sep="\t", index=False)
    result = sctumor.run(cells, alleles=tmp_path / "alleles.tsv", max_epochs=5)
    is_called = (result.cells["call"] == "malignant").to_numpy()
    assert 2 * (is_called & is_carrier).sum() / (is_called.sum() + is_carrier.sum()) >= 0.9
    assert set(result.cells["evidence"][is_called]) == {"allele"}
    assert result.arms.query("loh")[["arm", "change"]].to_numpy().tolist() == [["1q", "neutral"], ["11q", "neutral"]]
    assert (result.cells["baseline"][is_called] == "held_out").sum() > 5
    assert result.summary["false_positive_rate"]["called_malignant"] == 0


def test_allele_arguments_that_conflict_or_have_no_autosome_are_refused(cells, rng, tmp_path):
    with pytest.raises(sctumor.InputError, match="bam and snp_sites go together"):
        sctumor.run(cells, bam=tmp_path)
    with pytest.raises(sctumor.InputError, match="give one"):
        sctumor.run(cells, alleles=tmp_path, bam=tmp_path, snp_sites=tmp_path)
    counts = simulate_alleles(cells[:20], [], rng, Noise())
    with pytest.raises(sctumor.InputError, match="no autosomal SNP"):
        Observations.from_counts(replace(counts, sites=counts.sites.assign(chromosome="NC_000001.11")), "human")


def test_atc2_and_the_four_donors(shared):
    import alleles as benchmark

    pool = sctumor.io.read_alleles(shared / "alleles/cellsnp_pooled_donors")
    assert benchmark.analyze_alleles(pool).has_mixed_genotypes
    for donor in "1234":
        analysis = benchmark.analyze_alleles(pool, pool.barcodes.str.endswith(f"-{donor}"))
        assert (analysis.has_mixed_genotypes, list_found_groups(analysis)) == (False, [])
        assert benchmark.list_loh_arms(analysis) == "none"
    tumor = benchmark.analyze_alleles(sctumor.io.read_alleles(shared / "alleles/numbat_ATC2/allele_counts_chr5.tsv.gz"))
    assert benchmark.list_loh_arms(tumor, list_found_groups(tumor)[0]) == "5q"
