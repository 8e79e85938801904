import numpy as np
import pytest
from simulate import score_against_truth, simulate_ambient_rna

import sctumor


@pytest.mark.integration
@pytest.mark.parametrize("fraction", [0.4, pytest.param(0.2, marks=pytest.mark.slow)])
def test_ambient_tumor_rna_is_measured_and_changes_no_call(fraction, small, small_result):
    result = sctumor.run(simulate_ambient_rna(small, fraction, np.random.default_rng(0)))
    assert result.summary["reference"]["ambient_fraction"] == pytest.approx(fraction, abs=0.08)
    assert small_result.summary["reference"]["ambient_fraction"] < 0.05
    scores = score_against_truth(small.obs["malignant"], result.cells["call"])
    assert scores["specificity"] >= 0.98
    assert scores["recall"] >= 0.9
