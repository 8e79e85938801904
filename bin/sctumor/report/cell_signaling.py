"""The tables and report section of signaling between a cohort's cell types."""

import pandas as pd

from sctumor.algorithms.cell_types.consensus import MIN_PATIENTS
from sctumor.algorithms.cell_types.signaling import MIN_TYPE_CELLS
from sctumor.io.signaling_pairs import CELLCHAT_NAME
from sctumor.io.tables import write_tsv
from sctumor.report.cohort_run import AnalysisReport, CohortRun
from sctumor.report.multiqc_sections import render_paragraphs, render_table
from sctumor.schema import keys
from sctumor.schema.cell_types import MALIGNANT
from sctumor.schema.slots import get_state
from sctumor.tl.cell_signaling import add_cohort_signaling

FILES = {
    "communication": "signaling.tsv",
    "by_sample": "signaling_by_sample.tsv",
    "preference": "signaling_preference.tsv",
}
REPORTED_ROWS = 10
MAX_FDR = 0.05


def _render_top_rows(table: pd.DataFrame, subject: str, file_name: str) -> str:
    if tested_count := table["p"].count():
        result = f"{(table['fdr'] <= MAX_FDR).sum():,} of {tested_count:,} tested have an FDR of {MAX_FDR} or less"
    else:
        result = f"No p-values, since a test needs {MIN_PATIENTS} patients with both cell types"
    text = render_paragraphs(f"{subject}. {result}. cohort/{file_name} has every row.")
    return text + render_table(table.head(REPORTED_ROWS).dropna(axis=1, how="all"))


def write_signaling(run: CohortRun) -> AnalysisReport:
    add_cohort_signaling(run.cohort, run.signaling_pairs, run.options)
    tables = get_state(run.cohort.adata)[keys.SIGNALING]
    for name, file_name in FILES.items():
        write_tsv(tables[name], run.directory / file_name, digits=4)
    signals, subject = tables["communication"], "Signals between cell types"
    involves_tumor = (signals[["sender", "receiver"]] == MALIGNANT).any(axis=1)
    if involves_tumor.any():
        signals, subject = signals[involves_tumor], "Signals to or from malignant cells"
    html = _render_top_rows(signals, subject, FILES["communication"])
    if len(preference := tables["preference"]):
        html += _render_top_rows(preference, "Receptors in malignant over normal epithelial cells", FILES["preference"])
    else:
        html += render_paragraphs(
            f"No patient has {MIN_TYPE_CELLS} malignant and {MIN_TYPE_CELLS} normal epithelial cells that express a "
            "receptor, so they are not compared as receivers."
        )
    database = run.signaling_pairs.name if run.signaling_pairs else CELLCHAT_NAME
    methods = (
        f"Signaling between predicted cell types was scored for the pairs of {database} as the geometric mean of the "
        "ligand's and the receptor's mean expression (as in LIANA; Dimitrov et al. 2022), and tested in each sample "
        f"with {run.options.permutations} permutations of the types. Across patients, a t test was applied to the log "
        "ratio of the score to its permutation expectation, and to that of each receptor in malignant and normal "
        "epithelial cells."
    )
    return AnalysisReport(html, methods)
