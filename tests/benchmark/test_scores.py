import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from sctumor.benchmark.agreement import compare_method_pairs, compute_consensus, find_disputed_clusters
from sctumor.benchmark.published import apply_burden_rule
from sctumor.benchmark.runs import Outcome, SampleRuns
from sctumor.benchmark.scores import SCORE_COLUMNS, score_calls, score_sample, summarize_methods
from sctumor.report.plan import SampleRow

CALLS = MALIGNANT, NORMAL, UNCALLED = ("malignant", "normal", "uncalled")


@given(seed=st.integers(0, 1000))
def test_scores_equal_sklearn_on_the_labeled_cells(seed):
    rng = np.random.default_rng(seed)
    labels, calls = rng.choice([MALIGNANT, NORMAL, ""], 200), rng.choice(CALLS, 200)
    is_epithelial, is_labeled = rng.random(200) < 0.5, labels != ""
    actual, predicted = labels[is_labeled] == MALIGNANT, calls[is_labeled] == MALIGNANT
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(actual, predicted, average="binary")
    subset = is_epithelial[is_labeled]
    assert score_calls(labels, calls, is_epithelial) == pytest.approx(
        {
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "specificity": np.mean(~predicted[~actual]),
            "epithelial_specificity": np.mean(~predicted[~actual & subset]),
            "uncalled": np.mean(calls[is_labeled] == UNCALLED),
        }
    )


def test_a_crash_counts_against_a_method_and_a_missing_installation_does_not(rng):
    cells = pd.DataFrame({"truth": np.repeat([MALIGNANT, NORMAL], 50), "lineage": "other"})
    rows = []
    for index in range(8):
        noisy_calls = np.where(rng.random(100) < 0.2, NORMAL, cells["truth"])
        outcomes = {
            "sctumor": Outcome("ok", calls=cells["truth"].to_numpy()),
            "flaky": Outcome("crashed") if index == 3 else Outcome("ok", calls=noisy_calls),
            "absent": Outcome("not_installed"),
        }
        rows += score_sample(SampleRuns(SampleRow(f"s{index}", f"s{index}"), cells, "", outcomes))
    scores = pd.DataFrame(rows, columns=SCORE_COLUMNS)
    summary = summarize_methods(scores, {}).set_index("method")
    flaky_f1 = scores.query("method == 'flaky'")["f1"]
    assert list(summary.loc["flaky", ["failures", "worst_f1", "worst_sample"]]) == [1, 0, "s3"]
    assert summary.loc["flaky", "p_wilcoxon"] == 2 / 2**8  # worse on all eight samples
    assert summary.loc["flaky", "p_paired_t"] == pytest.approx(stats.ttest_rel(flaky_f1, np.ones(8)).pvalue)
    assert summary.loc["absent", "samples"] == 0
    assert np.isnan(summary.loc["absent", "mean_f1"])


@pytest.mark.filterwarnings("error")
@given(rows=st.lists(st.tuples(st.sampled_from(CALLS), st.sampled_from(CALLS)), min_size=1, max_size=30))
@example(rows=[(MALIGNANT, MALIGNANT)] * 3)
@example(rows=[(NORMAL, NORMAL), (MALIGNANT, UNCALLED)])
@example(rows=[(NORMAL, MALIGNANT)] * 2)
@example(rows=[(UNCALLED, NORMAL)])
def test_agreement_and_kappa_follow_their_definitions(rows):
    shared = [row for row in rows if UNCALLED not in row]
    observed = kappa = np.nan
    if shared:
        observed = np.mean([first == second for first, second in shared])
        expected = np.mean([first == second for first, _ in shared for _, second in shared])
        kappa = (observed - expected) / (1 - expected) if expected < 1 else np.nan
    (pair,) = compare_method_pairs(pd.DataFrame(rows, columns=["a", "b"]))
    assert (pair.cells, pair.agreement, pair.kappa) == pytest.approx((len(shared), observed, kappa), nan_ok=True)


def test_consensus_and_disputed_clusters():
    calls = pd.DataFrame({"a": [MALIGNANT] * 3, "b": [MALIGNANT, NORMAL, NORMAL], "c": [UNCALLED, UNCALLED, NORMAL]})
    assert list(compute_consensus(calls)["consensus"]) == [MALIGNANT, "uncertain", NORMAL]
    cells = pd.DataFrame({"expression_cluster": ["0_b", "1_c", "1_c"], "lineage": "t"})
    assert find_disputed_clusters(cells, calls) == [("1_c", "t", 2, "a", "b")]


@pytest.mark.parametrize(("tumor_fraction", "is_inverted"), [(0.3, False), (0.7, True)])
def test_the_published_rule_inverts_once_a_clone_is_the_majority(tumor_fraction, is_inverted, rng):
    is_tumor = np.arange(1000) < 1000 * tumor_fraction
    cna = rng.normal(0, 0.1, (1000, 60)) + np.outer(is_tumor, rng.choice([-0.6, 0, 0.5], 60))
    assert list(apply_burden_rule(cna, np.arange(1000) // 100, 0)) == list(is_tumor ^ is_inverted)
