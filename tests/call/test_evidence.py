import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from sctumor.algorithms.calling import evidence
from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.calling.combined_evidence import discover_source_classes
from sctumor.algorithms.calling.doses import Doses
from sctumor.algorithms.calling.evidence.base import Abstention
from sctumor.algorithms.calling.evidence.copy_number import find_copy_number_abstention, fit_nonnegative_doses
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.pp.in_place import convert_input
from sctumor.pp.qc import build_sample
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.summary import ClusterPower, CnaSummary, CopyNumberRecord, ReferenceSummary, SampleMetadata
from sctumor.tl.copy_number import add_copy_number


@pytest.fixture(autouse=True)
def single_blas_thread():
    with limit_blas_threads():
        yield


def prepare_sample(adata, assay=None):
    sample = build_sample(convert_input(adata), SampleMetadata("sample", assay=assay), Options())
    add_copy_number(sample, Options())
    return sample


@pytest.fixture(scope="module")
def healthy_sample(healthy):
    return prepare_sample(healthy)


@pytest.fixture(scope="module")
def tumor_sample(small):
    return prepare_sample(small)


@pytest.fixture
def install_example_source(root, tmp_path, monkeypatch):
    """Returns a function that adds the code block of docs/contributing.md to the evidence package."""
    section = (root / "docs/contributing.md").read_text().split("## Adding an evidence source")[1]
    (tmp_path / "variant.py").write_text(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1])
    yield lambda: monkeypatch.setattr(evidence, "__path__", [*evidence.__path__, str(tmp_path)])
    sys.modules.pop(f"{evidence.__name__}.variant", None)
    vars(evidence).pop("variant", None)


def create_caller(sample, **arguments):
    return Caller(Sample(sample), CopyNumber.from_anndata(sample), 0, **arguments)


def call_cells(sample, **arguments):
    """With the expression clusters as the embedding's, so that no network is trained."""
    caller = create_caller(sample, **arguments)
    return caller.call(caller.sample.clusters[caller.subset.rows])


def simulate_variant(sample, is_carrier, rng):
    depth = rng.poisson(12, sample.n_obs)
    mutant = rng.binomial(depth, np.where(is_carrier, 0.5, 0.01))
    sample = sample.copy()
    sample.obs["mutant_umis"], sample.obs["wildtype_umis"] = mutant, depth - mutant
    return sample


def select_cell_type(sample, cell_type):
    return (sample.obs["cell_type"] == cell_type).to_numpy()


def test_a_new_module_is_discovered(install_example_source):
    before = {cls.__name__ for cls in discover_source_classes()}
    install_example_source()
    assert {"ExpressionSource", "MatrixSource"} <= before
    assert {cls.__name__ for cls in discover_source_classes()} - before == {"VariantSource"}


def test_the_example_source_finds_a_clone_with_flat_copy_number(healthy_sample, install_example_source, rng):
    is_carrier = select_cell_type(healthy_sample, "Macrophage")
    sample = simulate_variant(healthy_sample, is_carrier, rng)
    assert call_cells(sample)[1].verdict == "none_detected"
    install_example_source()
    cells, decision = call_cells(sample)
    assert (cells["call"][is_carrier] == "malignant").mean() > 0.95
    assert (cells["call"][~is_carrier] == "normal").mean() > 0.98
    assert decision.verdict == "tumor"
    assert "cells carry clonal somatic variants." in decision.why
    assert cells["clone_dose"].isna().all()
    assert [cells["evidence"][mask].mode()[0] for mask in (~is_carrier, is_carrier)] == ["copy_number", "variant"]


def test_a_flat_clone_beside_an_aneuploid_one_is_not_a_mosaic_clone(tumor_sample, install_example_source, rng):
    is_carrier, is_aneuploid = (select_cell_type(tumor_sample, name) for name in ("Fibroblast", "Epithelial"))
    install_example_source()
    cells, _ = call_cells(simulate_variant(tumor_sample, is_carrier, rng))
    assert ((cells["call"] == "malignant") == (is_carrier | is_aneuploid)).mean() > 0.97
    assert (cells["clone"][is_carrier].mode()[0], cells["clone"][is_aneuploid].mode()[0]) == ("clone1", "clone2")


@pytest.mark.slow
def test_the_example_source_finds_a_flat_clone_in_spots(healthy, install_example_source, rng):
    sample = prepare_sample(healthy[::2].copy(), assay="spatial")
    is_carrier = select_cell_type(sample, "Macrophage")
    install_example_source()
    cells, _ = call_cells(simulate_variant(sample, is_carrier, rng))
    assert np.corrcoef(cells["tumor_fraction"], is_carrier)[0, 1] > 0.9
    assert (cells["call"][is_carrier] == "malignant").mean() > 0.75
    assert (cells["call"][~is_carrier] == "normal").mean() > 0.95


def test_the_example_source_changes_nothing_without_data_or_signal(tumor_sample, install_example_source, rng):
    expected, expected_decision = call_cells(tumor_sample)
    install_example_source()
    pd.testing.assert_frame_equal(call_cells(tumor_sample)[0], expected, check_exact=True)
    actual, decision = call_cells(simulate_variant(tumor_sample, False, rng))
    columns = ["call", "clone", "reason", "clone_dose"]
    pd.testing.assert_frame_equal(actual[columns], expected[columns])
    assert (decision.verdict, decision.why) == ("tumor", expected_decision.why)


def test_diploid_cells_of_the_tumor_lineage_are_not_called_normal(healthy_sample):
    cells, decision = call_cells(healthy_sample, tumor_lineage="myeloid")
    calls = [cells["call"][select_cell_type(healthy_sample, name)].mode()[0] for name in ("Macrophage", "Fibroblast")]
    assert (decision.verdict, calls) == ("weak_signal", ["uncertain", "normal"])


def test_a_cell_is_uncertain_only_if_every_source_abstains(healthy_sample, install_example_source, rng):
    thresholds = Thresholds(min_gene_count=10**5)
    expected = create_caller(healthy_sample, tumor_lineage="myeloid", thresholds=thresholds).evidence.find_abstention()
    install_example_source()
    combined = create_caller(
        simulate_variant(healthy_sample, False, rng), tumor_lineage="myeloid", thresholds=thresholds
    ).evidence
    np.testing.assert_array_equal(combined.find_abstention().cells, expected.cells)
    is_even = np.arange(healthy_sample.n_obs) % 2 == 0
    combined.sources[1].find_abstention = lambda: Abstention(is_even, "no coverage", "weak_signal", "")
    np.testing.assert_array_equal(combined.find_abstention().cells, expected.cells & is_even)
    assert combined.find_abstention().reason == expected.reason
    combined.sources[1].find_abstention = lambda: None
    assert combined.find_abstention() is None


def test_the_caller_uses_the_thresholds_that_it_is_passed(tumor_sample):
    cells, decision = call_cells(tumor_sample, thresholds=replace(Thresholds(), clone_log_bayes_factor=1e4))
    assert (decision.verdict, (cells["call"] == "malignant").sum()) == ("weak_signal", 0)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, None),
        ({"genes": 2999}, ("too few genes", "weak_signal", [True, False])),
        ({"genes": 2999, "in_lineage": [False, False]}, ("too few genes", "weak_signal", [True, True])),
        ({"genes": 2999, "engine": "file"}, None),
        ({"grounds": "shared_bias"}, ("no normal baseline", "no_reference", [True, True])),
        ({"grounds": "shared_bias", "lineage": "t"}, None),
        ({"grounds": "none"}, ("no normal baseline", "no_reference", [True, True])),
        ({"min_cells": None}, ("too shallow", "weak_signal", [True, False])),
    ],
)
def test_copy_number_abstains_where_it_has_no_power(changes, expected):
    get = changes.get
    lineages = {get("lineage", "myeloid"): 50}
    record = CopyNumberRecord(
        CnaSummary(get("engine", "sctumor"), get("genes", 3000), 400),
        ReferenceSummary(["panel"], get("grounds", "verified"), 50, lineages, 0, 0, 0),
        ClusterPower("myeloid", get("min_cells", 10)),
    )
    in_lineage = np.array(get("in_lineage", [True, False]))
    actual = find_copy_number_abstention(record, in_lineage, "cells", 3000)
    assert (actual and (actual.reason, actual.verdict, list(actual.cells))) == expected


@pytest.mark.parametrize("seed", range(10))
def test_doses_of_unrelated_clones_equal_scipys_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    clone_means, variance = rng.normal(size=(4, 39)), rng.uniform(0.5, 2, 39)
    mean = rng.permutation([0.9, 0.6, 0.5, -0.4]) @ clone_means + rng.normal(0.3, 0.05, 39)
    design = np.column_stack([clone_means.T, np.ones(39)]) / np.sqrt(variance)[:, None]
    expected = optimize.lsq_linear(design, mean / np.sqrt(variance), ([0] * 4 + [-np.inf], np.inf), method="bvls").x
    np.testing.assert_allclose(fit_nonnegative_doses(mean, variance, clone_means), expected[:4], atol=1e-9)


def test_doses_of_two_sources_are_weighted_by_inverse_variance(rng):
    doses, variances = rng.normal(size=(2, 5, 3)), rng.uniform(0.1, 2, (2, 5, 3))
    combined = Doses(doses[0], variances[0]).combine_with(Doses(doses[1], variances[1]))
    expected, precision = np.average(doses, axis=0, weights=1 / variances, returned=True)
    np.testing.assert_allclose([combined.dose, combined.variance], [expected, 1 / precision])
