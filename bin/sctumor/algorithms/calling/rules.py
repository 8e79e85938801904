"""From probabilities to calls and the sample's verdict, through one ordered table of rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.evidence.base import Abstention
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.near_diploid.ambiguity import Ambiguity
from sctumor.algorithms.near_diploid.lineages import TUMOR_LINEAGE_REASON
from sctumor.schema.constants import CALLS
from sctumor.schema.types import Bools, Floats, Ints

MALIGNANT, NORMAL, UNCERTAIN = (CALLS.index(call) for call in ("malignant", "normal", "uncertain"))
EVEN_ODDS = 0.5
# Nine in ten such cells are malignant in the public samples, but an uncertain cell's probability is under 0.8.
RESEMBLANCE_PROBABILITY = 0.79
PROBABILITY_DIGITS = 4


@dataclass(frozen=True)
class Wording:
    """The text that depends on the observation model."""

    units: str
    malignant_reason: str
    normal_reason: str
    uncertain_reason: str
    finding: str  # completes "12 cells ..."


@dataclass(frozen=True)
class RuleInputs:
    """All that a rule may read. Each array has one value for each cell."""

    clone_probability: Floats  # of belonging to any clone
    clone_malignancy: Floats  # the probability that the most likely clone is the tumor's
    residual_log_bayes_factor: Floats  # of the cell's expression group, for the signal that no clone explains
    has_low_tumor_load: Bools
    is_named_normal: Bools
    is_measured: Bools
    evidence: Ints  # text: the sources behind the call, unless a rule says otherwise
    ambiguity: Ambiguity
    merged_signs: list[str]  # of several individuals
    tumor_lineage: str | None
    is_panel_only: bool  # the baseline has no normal cells besides the built-in panel
    abstention: Abstention | None
    wording: Wording
    thresholds: Thresholds

    @cached_property
    def probability(self) -> Floats:
        """Of malignancy. Only a clone raises it above even odds, which lie midway from a suspect group to a clone."""
        midpoint = (self.thresholds.suspect_log_bayes_factor + self.thresholds.clone_log_bayes_factor) / 2
        group_probability = 1 / (1 + 10 ** np.clip(midpoint - self.residual_log_bayes_factor, -30, 30))
        clone_probability = self.clone_probability * self.clone_malignancy
        return np.maximum(group_probability.clip(max=EVEN_ODDS), clone_probability)


@dataclass(frozen=True)
class RuleState:
    """The result of the rules so far."""

    call: Ints  # indices into CALLS
    reason: Ints  # indices into `reasons`
    reasons: tuple[str, ...]
    evidence: Ints
    fixed_probability: Floats  # NaN where the model's stands
    verdict: str
    why: str


@dataclass(frozen=True)
class Rule:
    """`predicate` returns the cells that get `call` and `reason`, or None if the rule does not apply to the sample.

    A field that is None leaves the earlier value. `why` replaces the explanation if the rule sets a `verdict`, and is
    appended to it otherwise. Text is a format string over `count`, of those cells, and the fields of `RuleInputs`.
    """

    code: str
    predicate: Callable[[RuleInputs, RuleState], Bools | None]
    call: int | None = None
    verdict: str | None = None
    reason: str | None = None
    why: str | None = None
    probability: float | None = None  # replaces the model's, where that has no information
    evidence: str = "none"  # of the cells, if the rule has a `probability`
    is_fallback: bool = False  # whether `verdict` replaces only none_detected


@dataclass(frozen=True)
class Decision:
    p_malignant: Floats  # rounded, and limited to the interval of the cell's call
    unclipped_probability: Floats  # before that limit, so the named_normal rule does not change it
    call: pd.Categorical
    reason: pd.Categorical
    evidence: pd.Categorical
    verdict: str
    why: str
    merged_signs: Sequence[str] = ()


def _require_any(cells: Bools) -> Bools | None:
    return cells if cells.any() else None


def _match_normal(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.probability <= inputs.thresholds.normal_probability)


def _match_malignant(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.probability >= inputs.thresholds.malignant_probability)


def _match_mosaic_clone(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any((inputs.clone_malignancy < 1) & (inputs.clone_probability >= EVEN_ODDS))


def _match_low_tumor_load(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.has_low_tumor_load & (state.call != NORMAL))


def _match_suspect_group(inputs: RuleInputs, state: RuleState) -> Bools | None:
    is_suspect = inputs.residual_log_bayes_factor >= inputs.thresholds.suspect_log_bayes_factor
    return _require_any(is_suspect & ~inputs.is_named_normal & (state.call != MALIGNANT))


def _match_uncertain(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(state.call == UNCERTAIN)


def _match_abstention(inputs: RuleInputs, state: RuleState) -> Bools | None:
    """Power matters only if no cell carries a clone. The verdict applies even if every such cell is named normal."""
    has_clone = ((state.call == MALIGNANT) & (inputs.is_measured | inputs.is_named_normal)).any()
    if inputs.abstention is None or has_clone:
        return None
    return inputs.abstention.cells & ~inputs.is_named_normal


def _match_named_normal(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.is_named_normal & (state.call == MALIGNANT))


def _match_tumor(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.is_measured & (state.call == MALIGNANT))


def _match_panel_only(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return state.call == MALIGNANT if state.verdict == "tumor" and inputs.is_panel_only else None


def _match_tumor_lineage(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.ambiguity.tumor_lineage)


def _match_blood_subclone(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.ambiguity.blood_subclone & (state.call == NORMAL))


def _match_resemblance(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.ambiguity.resemblance)


def _match_merged_object(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return np.ones(len(state.call), bool) if inputs.merged_signs else None


def _match_other_patient(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(inputs.ambiguity.merged & (state.call == NORMAL))


def _match_near_diploid_caveat(inputs: RuleInputs, state: RuleState) -> Bools | None:
    is_negative = state.verdict in ("none_detected", "weak_signal")
    return state.call == NORMAL if is_negative and inputs.tumor_lineage is None else None


def _match_unmeasured(inputs: RuleInputs, state: RuleState) -> Bools | None:
    return _require_any(~inputs.is_measured)


# Every cell starts uncertain, and the sample none_detected. A later rule takes precedence over an earlier one.
RULES = (
    Rule("normal", _match_normal, NORMAL, reason="{wording.normal_reason}"),
    Rule("malignant", _match_malignant, MALIGNANT, reason="{wording.malignant_reason}"),
    Rule(
        "mosaic_clone",
        _match_mosaic_clone,
        verdict="none_detected",
        reason="a changed chromosome or two, as normal tissue can have",
        why="Down to the detection limit, the only copy-number changes are of one or two chromosomes in {count:,} "
        "stromal cells, as normal stroma can have.",
    ),
    Rule(
        "low_tumor_load",
        _match_low_tumor_load,
        UNCERTAIN,
        reason="so little tumor RNA that it may have diffused here",
        probability=EVEN_ODDS,
    ),
    Rule("suspect_group", _match_suspect_group, UNCERTAIN, reason="possible clone, too weak to call"),
    Rule(
        "weak_signal",
        _match_uncertain,
        verdict="weak_signal",
        why="{count:,} {wording.units} show signs of a clone that are too weak to call.",
    ),
    Rule(
        "abstention",
        _match_abstention,
        UNCERTAIN,
        verdict="{abstention.verdict}",
        reason="{abstention.reason}",
        why="{abstention.why}",
        probability=EVEN_ODDS,
    ),
    Rule(
        "named_normal",
        _match_named_normal,
        UNCERTAIN,
        verdict="weak_signal",
        reason="named normal, but carries a clone's changes",
        why="{count:,} {wording.units} that were named normal carry a clone's changes. Check normal_values.",
    ),
    Rule("tumor", _match_tumor, verdict="tumor", why="{count:,} {wording.units} {wording.finding}."),
    Rule(
        "panel_only",
        _match_panel_only,
        why="The sample has no verified normal {wording.units}, so it was called against the built-in panel alone.",
    ),
    Rule(
        "tumor_lineage",
        _match_tumor_lineage,
        UNCERTAIN,
        verdict="weak_signal",
        reason=TUMOR_LINEAGE_REASON,
        why="The {tumor_lineage} {wording.units} show no clone. They may be normal or a near-diploid tumor, which copy "
        "number cannot tell apart.",
        probability=EVEN_ODDS,
        is_fallback=True,
    ),
    Rule(
        "blood_subclone",
        _match_blood_subclone,
        UNCERTAIN,
        reason=TUMOR_LINEAGE_REASON,
        why="{count:,} {wording.units} of the tumor's lineage show no clone, and may be its near-diploid part.",
        probability=EVEN_ODDS,
    ),
    Rule(
        "resemblance",
        _match_resemblance,
        UNCERTAIN,
        verdict="weak_signal",
        reason="resembles a tumor or shares its lineage, with no evidence of a clone",
        why="{count:,} {wording.units} show no clone, but resemble a tumor in expression or share the lineage of such "
        "cells. Mutations, a karyotype or flow cytometry would decide whether they are a near-diploid tumor.",
        probability=RESEMBLANCE_PROBABILITY,
        evidence="resemblance",
        is_fallback=True,
    ),
    Rule(
        "merged_object",
        _match_merged_object,
        why="This seems to be a merged object of several patients: {merged_text}. Set split_by to call each one alone.",
    ),
    Rule(
        "other_patient",
        _match_other_patient,
        UNCERTAIN,
        reason="near-diploid, in the tumor lineage of a merged object",
        why="Until then, {count:,} {wording.units} of the tumor's lineage may be another patient's near-diploid tumor.",
        probability=EVEN_ODDS,
    ),
    Rule(
        "near_diploid_caveat",
        _match_near_diploid_caveat,
        why="A near-diploid tumor with ordinary expression cannot be excluded; set tumor_lineage if one is suspected.",
    ),
    Rule("unmeasured", _match_unmeasured, UNCERTAIN, reason="not in the CNA matrix", probability=EVEN_ODDS),
)


def _apply_rule(rule: Rule, inputs: RuleInputs, state: RuleState) -> RuleState:
    if (cells := rule.predicate(inputs, state)) is None:
        return state
    fields = vars(inputs) | {"count": int(cells.sum()), "merged_text": ", and ".join(inputs.merged_signs)}
    verdict = None if rule.is_fallback and state.verdict != "none_detected" else rule.verdict
    reason, reasons, why = state.reason, state.reasons, state.why
    if rule.reason is not None:
        text = rule.reason.format_map(fields)
        reasons = tuple(dict.fromkeys([*reasons, text]))
        reason = np.where(cells, reasons.index(text), reason)
    evidence, probability = state.evidence, state.fixed_probability
    if rule.probability is not None:
        evidence, probability = np.where(cells, rule.evidence, evidence), np.where(cells, rule.probability, probability)
    if rule.why is not None:
        why = rule.why.format_map(fields) if verdict else f"{why} {rule.why.format_map(fields)}"
    return RuleState(
        call=state.call if rule.call is None else np.where(cells, rule.call, state.call),
        reason=reason,
        reasons=reasons,
        evidence=evidence,
        fixed_probability=probability,
        verdict=state.verdict if verdict is None else verdict.format_map(fields),
        why=why,
    )


def _clip_to_call(probability: Floats, call: Ints, thresholds: Thresholds) -> Floats:
    """The rounded probability or, where that would imply another call, the nearest value that implies `call`."""
    step = 10.0**-PROBABILITY_DIGITS
    bounds = np.zeros((len(CALLS), 2))
    bounds[MALIGNANT] = thresholds.malignant_probability, 1
    bounds[NORMAL] = 0, thresholds.normal_probability
    bounds[UNCERTAIN] = thresholds.normal_probability + step, thresholds.malignant_probability - step
    return np.clip(probability, bounds[call, 0], bounds[call, 1]).round(PROBABILITY_DIGITS)


def assign_calls(inputs: RuleInputs, rules: Sequence[Rule] = RULES) -> Decision:
    cell_count = len(inputs.is_measured)
    state = RuleState(
        call=np.full(cell_count, UNCERTAIN, np.int8),
        reason=np.zeros(cell_count, np.int8),
        reasons=(inputs.wording.uncertain_reason,),
        evidence=inputs.evidence,
        fixed_probability=np.full(cell_count, np.nan),
        verdict="none_detected",
        why="No population shows a clone, down to the detection limit.",
    )
    for rule in rules:
        state = _apply_rule(rule, inputs, state)
    thresholds = inputs.thresholds
    floor = thresholds.hidden_tumor_probability if state.verdict != "tumor" else thresholds.missed_cell_probability
    probability = np.where(
        np.isnan(state.fixed_probability), inputs.probability.clip(min=floor), state.fixed_probability
    )
    return Decision(
        p_malignant=_clip_to_call(probability, state.call, thresholds),
        unclipped_probability=probability,
        call=pd.Categorical.from_codes(state.call, pd.Index(CALLS)),
        reason=pd.Categorical.from_codes(state.reason, pd.Index(state.reasons)),
        evidence=pd.Categorical(state.evidence),
        verdict=state.verdict,
        why=state.why,
        merged_signs=inputs.merged_signs,
    )
