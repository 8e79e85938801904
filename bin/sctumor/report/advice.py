"""The recommended next step for a sample."""

from sctumor.report.stopped import INTERNAL_CAUSE, MEMORY_CAUSE, STOPPED, TIME_CAUSE
from sctumor.schema.summary import SampleOutcome, SampleSummary

MAX_UNCERTAIN_FRACTION = 0.2  # of the cells that passed QC
MAX_FALSE_POSITIVE_RATE = 0.02
MIN_GENE_MATCH_RATE = 0.5
ADVICE_BY_VERDICT = {
    "no_reference": "Name normal cells, add this patient's normal sample, or give normal_reference.",
    "weak_signal": "Do not take this for tumor-free: judge the uncertain cells by mutations, a karyotype or markers.",
    "none_detected": "If a tumor was expected, check the detection limit and the lineages present.",
}


def advise_on_failure(reason: str) -> str:
    if not reason.startswith(STOPPED):
        return "Fix the input, then rerun with -resume."
    if INTERNAL_CAUSE in reason:
        return "This is an error in sctumor. Report it with the task's .command.err."
    if MEMORY_CAUSE in reason or TIME_CAUSE in reason:
        return "Give the task more resources, then rerun with -resume."
    return "Remove the cause, which is on the machine, then rerun with -resume."


def _advise_on_tumor(summary: SampleSummary) -> list[str]:
    counts, errors, steps = summary.counts, summary.false_positive_rate, []
    if counts.uncertain > MAX_UNCERTAIN_FRACTION * (counts.barcodes - counts.filtered):
        steps.append("Many calls are uncertain: look at the figures.")
    if errors and errors.rate > MAX_FALSE_POSITIVE_RATE and errors.called_malignant > 1:
        steps.append("Some normal cells look malignant: check for ambient RNA and doublets.")
    if summary.reference.sources == ["panel"] and summary.assay == "cells":
        steps.append("Confirm with normal cells from this platform.")
    return steps


def recommend_next_step(summary: SampleOutcome) -> str:
    if not isinstance(summary, SampleSummary):
        return advise_on_failure(summary.why)
    steps = [ADVICE_BY_VERDICT[summary.verdict]] if summary.verdict in ADVICE_BY_VERDICT else _advise_on_tumor(summary)
    if summary.merged_signs:
        steps.append("It seems to hold several patients: set split_by.")
    if summary.slide and summary.slide.problem:
        steps.append(summary.slide.problem)
    if summary.qc.gene_match_rate < MIN_GENE_MATCH_RATE:
        steps.append("Under half of the gene names are known: check them.")
    return " ".join(steps) or "Ready to use."
