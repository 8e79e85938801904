from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sctumor.algorithms.calling.evidence.base import Abstention
from sctumor.algorithms.calling.observation.cells import CellObservations
from sctumor.algorithms.calling.rules import RULES, RuleInputs, assign_calls
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.near_diploid.ambiguity import Ambiguity
from sctumor.tl.summary import measure_false_positive_rate

CELL_COUNT = 3
CELL_DEFAULTS = {
    "clone_probability": 0.0,
    "clone_malignancy": 1.0,
    "residual_log_bayes_factor": -1.0,
    "has_low_tumor_load": False,
    "is_named_normal": False,
    "is_measured": True,
    "evidence": "copy_number",
}
ABSTENTION = Abstention(np.array([True, True, False]), "no normal baseline", "no_reference", "There is no baseline.")
CALL_LETTERS = {"malignant": "M", "normal": "N", "uncertain": "U"}


def create_inputs(
    tumor_lineage=None,
    is_panel_only=False,
    abstention=None,
    thresholds=None,
    ambiguous=None,
    merged_signs=(),
    **cell_values,
):
    masks = {name: np.array(mask, bool) for name, mask in (ambiguous or {}).items()}
    return RuleInputs(
        **{name: np.broadcast_to(value, CELL_COUNT) for name, value in (CELL_DEFAULTS | cell_values).items()},
        ambiguity=replace(Ambiguity.create_empty(CELL_COUNT), **masks),
        merged_signs=list(merged_signs),
        tumor_lineage=tumor_lineage,
        is_panel_only=is_panel_only,
        abstention=abstention,
        wording=CellObservations().create_wording("copy-number changes"),
        thresholds=thresholds or Thresholds(),
    )


def format_calls(decision):
    return "".join(CALL_LETTERS[call] for call in decision.call)


@dataclass
class Case:
    inputs: RuleInputs
    calls: str
    verdict: str
    reason: str  # a part of the first cell's
    why: str  # a part of the explanation

    def matches(self, decision):
        has_text = self.reason in decision.reason[0] and self.why in decision.why
        return has_text and (format_calls(decision), decision.verdict) == (self.calls, self.verdict)


CASES = {
    "normal": Case(create_inputs(clone_probability=[0.2, 0, 0]), "NNN", "none_detected", "no copy", "No population"),
    "malignant": Case(create_inputs(clone_probability=[0.8, 0.79, 0]), "MUN", "tumor", "carries a clone's", "1 cells"),
    "mosaic_clone": Case(
        create_inputs(clone_probability=[1, 0.5, 0.4], clone_malignancy=0.05),
        *("NNN", "none_detected", "a changed chromosome or two", "in 2 stromal cells"),
    ),
    "low_tumor_load": Case(
        create_inputs(clone_probability=[1, 1, 0], has_low_tumor_load=[True, False, True]),
        *("UMN", "tumor", "may have diffused", "1 cells"),
    ),
    "suspect_group": Case(
        create_inputs(clone_probability=[0, 0, 1], residual_log_bayes_factor=3.0, is_named_normal=[False, True, False]),
        *("UNM", "tumor", "too weak to call", "1 cells"),
    ),
    "weak_signal": Case(
        create_inputs(clone_probability=[0.5, 0.3, 0]), "UUN", "weak_signal", "between normal", "2 cells show signs"
    ),
    "abstention": Case(
        create_inputs(abstention=ABSTENTION, is_named_normal=[False, True, False]),
        *("UNN", "no_reference", "no normal baseline", "There is no baseline."),
    ),
    "named_normal": Case(
        create_inputs(clone_probability=[1, 0, 0], is_named_normal=[True, False, True], abstention=ABSTENTION),
        *("UNN", "weak_signal", "named normal, but", "1 cells that were named normal"),
    ),
    "tumor": Case(
        create_inputs(clone_probability=[1, 1, 0], abstention=ABSTENTION),
        *("MMN", "tumor", "carries", "2 cells carry clonal copy-number changes."),
    ),
    "panel_only": Case(
        create_inputs(clone_probability=1.0, is_panel_only=True),
        *("MMM", "tumor", "carries", "changes. The sample has no verified normal cells"),
    ),
    "tumor_lineage": Case(
        create_inputs("b", clone_probability=[0, 1, 0], ambiguous={"tumor_lineage": [1, 0, 0]}),
        *("UMN", "tumor", "near-diploid, in the tumor lineage", "changes. The b cells show no clone"),
    ),
    "blood_subclone": Case(
        create_inputs(clone_probability=[0, 1, 0], ambiguous={"blood_subclone": [1, 0, 0]}),
        *("UMN", "tumor", "near-diploid, in the tumor lineage", "changes. 1 cells of the tumor's lineage"),
    ),
    "resemblance": Case(
        create_inputs(ambiguous={"resemblance": [1, 1, 0]}), "UUN", "weak_signal", "resembles", "would decide"
    ),
    "merged_object": Case(
        create_inputs(merged_signs=["a sign"]), "NNN", "none_detected", "no copy", "a sign. Set split_by"
    ),
    "other_patient": Case(
        create_inputs(clone_probability=[0, 1, 0], ambiguous={"merged": [1, 0, 0]}),
        *("UMN", "tumor", "merged object", "1 cells of the tumor's lineage may be another patient's"),
    ),
    "near_diploid_caveat": Case(create_inputs(), "NNN", "none_detected", "no copy", "limit. A near-diploid tumor"),
    "unmeasured": Case(
        create_inputs(clone_probability=[1, 0, 0], is_measured=[False, False, True]),
        *("UUN", "none_detected", "not in the CNA matrix", "No population"),
    ),
}


def test_every_rule_has_one_case():
    assert [rule.code for rule in RULES] == list(CASES)


@pytest.mark.parametrize("code", CASES)
def test_a_rule_gives_its_result_and_is_needed_for_it(code):
    case = CASES[code]
    assert case.matches(assign_calls(case.inputs)), assign_calls(case.inputs)
    assert not case.matches(assign_calls(case.inputs, [rule for rule in RULES if rule.code != code]))


def test_the_evidence_of_a_call_that_a_rule_replaces_is_that_rules():
    inputs = create_inputs(ambiguous={"resemblance": [1, 0, 0]}, is_measured=[True, False, True])
    assert list(assign_calls(inputs).evidence) == ["resemblance", "none", "copy_number"]


def test_no_cell_has_a_probability_of_zero():
    without_tumor, with_tumor = (assign_calls(create_inputs(clone_probability=[0, 0, p])).p_malignant for p in (0, 1))
    assert 0 < with_tumor[0] < without_tumor[0] < 0.05


def test_the_verdict_of_an_abstention_applies_when_all_its_cells_are_named_normal():
    decision = assign_calls(create_inputs(abstention=ABSTENTION, is_named_normal=True))
    assert (format_calls(decision), decision.verdict) == ("NNN", "no_reference")


@pytest.mark.parametrize("code", ["low_tumor_load", "abstention", "blood_subclone", "other_patient", "unmeasured"])
def test_a_cell_without_information_has_even_odds(code):
    assert assign_calls(CASES[code].inputs).p_malignant[0] == 0.5


def test_an_uncertain_cell_gets_the_nearest_probability_that_agrees_with_its_call():
    inputs = create_inputs(
        clone_probability=[0, 0.99, 0.3], residual_log_bayes_factor=[3.1, 0, 3.1], is_named_normal=[False, True, False]
    )
    assert list(assign_calls(inputs).p_malignant) == [0.2001, 0.7999, 0.3]


def test_the_false_positive_rate_counts_named_cells_that_carry_a_clone():
    decision = assign_calls(create_inputs(clone_probability=[0.99, 0.9, 0], is_named_normal=True))
    rate = measure_false_positive_rate(decision.unclipped_probability, 0.8)
    assert (format_calls(decision), rate.called_malignant, rate.held_out_cells) == ("UUN", 2, 3)


FLAGS = arrays(bool, CELL_COUNT)
PROBABILITIES = st.floats(0, 1) | st.floats(0.1999, 0.2001) | st.floats(0.7999, 0.8001) | st.sampled_from([0.2, 0.8])


@settings(max_examples=100)
@given(
    st.builds(
        create_inputs,
        tumor_lineage=st.sampled_from([None, "myeloid", "epithelial"]),
        abstention=st.sampled_from([None, ABSTENTION]),
        clone_probability=arrays(float, CELL_COUNT, elements=PROBABILITIES, fill=st.nothing()),
        clone_malignancy=st.sampled_from([1.0, 1.0, 0.5, 0.05]),
        residual_log_bayes_factor=arrays(float, CELL_COUNT, elements=st.floats(-5, 50) | st.floats(3, 4)),
        has_low_tumor_load=FLAGS,
        is_named_normal=FLAGS,
        is_measured=FLAGS.map(np.logical_not),
    )
)
def test_call_and_p_malignant_never_disagree(inputs):
    decision = assign_calls(inputs)
    written = np.array([float(f"{value:.4f}") for value in decision.p_malignant])
    np.testing.assert_array_equal(written, decision.p_malignant)
    np.testing.assert_array_equal(decision.call == "malignant", written >= 0.8)
    np.testing.assert_array_equal(decision.call == "normal", written <= 0.2)
    assert (decision.verdict == "tumor") == (decision.call == "malignant").any()


@pytest.mark.parametrize(("probability", "expected"), [(0.20004, 0.2001), (0.79996, 0.7999), (0.2, 0.2), (0.8, 0.8)])
def test_rounding_does_not_cross_a_threshold(probability, expected):
    assert assign_calls(create_inputs(clone_probability=probability)).p_malignant[0] == expected


def test_calls_follow_the_thresholds():
    thresholds = Thresholds(malignant_probability=0.95, normal_probability=0.05)
    decision = assign_calls(create_inputs(thresholds=thresholds, clone_probability=[0.95, 0.9, 0.1]))
    assert (format_calls(decision), list(decision.p_malignant)) == ("MUU", [0.95, 0.9, 0.1])
