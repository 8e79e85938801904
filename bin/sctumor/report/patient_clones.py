"""The table, trees and report section of the clones that a patient's samples share."""

from sctumor.io.tables import write_tsv
from sctumor.report.cohort_run import AnalysisReport, CohortRun
from sctumor.report.multiqc_sections import render_paragraphs, render_table
from sctumor.schema import keys
from sctumor.schema.constants import get_directory_name
from sctumor.tl.patient_clones import build_patient_clones

METHODS = (
    "Clones of a patient's samples were given one identity where no chromosome arm differed significantly, after the "
    "samples' ratios had been brought to one scale."
)


def write_patient_clones(run: CohortRun) -> AnalysisReport:
    table, trees = build_patient_clones(run.sources, run.cohort.samples[keys.PATIENT])
    write_tsv(table, run.directory / "clones.tsv")
    matched = table.dropna(subset="patient_clone")
    matched = matched[matched.groupby(keys.PATIENT)[keys.SAMPLE].transform("nunique") > 1]
    if matched.empty:
        return AnalysisReport(render_paragraphs("No patient has clones in more than one sample."))
    for patient in matched[keys.PATIENT].unique():
        path = run.directory / f"clone_tree_{get_directory_name(patient)}.nwk"
        path.write_text(trees[patient] + "\n", encoding="utf-8")
    members = matched[keys.SAMPLE] + " " + matched[keys.CLONE] + matched["cells"].map(" ({:,} cells)".format)
    listing = members.groupby([matched[keys.PATIENT], matched["patient_clone"]]).agg(", ".join).reset_index()
    return AnalysisReport(render_table(listing.set_axis(["Patient", "Identity", "Clones"], axis=1)), METHODS)
