"""The report's sections on subpopulations and on survival risk."""

from pathlib import Path
from typing import Any

import pandas as pd
from msgspec import UNSET

from sctumor.report.multiqc_sections import create_section, render_image, render_paragraphs, render_table
from sctumor.schema import keys
from sctumor.schema.survival import Concordance, ValidationSummary
from sctumor.schema.survival_data import MalignantCells, Ranking, Subpopulations, format_dropped_counts

DISPLAYED_MARKERS = 6
MIN_DISPLAYED_FRACTION = 0.05
SUBPOPULATIONS_DESCRIPTION = "Clusters of the cohort's malignant cells in SCellBOW's embedding."
RANKING_DESCRIPTION = (
    "This is research evidence, not a clinical prediction. A group has a rank only if its own change in risk differs "
    "from zero. If its removal lowers the predicted risk, its expression is like that of patients who died early."
)


def _build_subpopulation_table(result: Subpopulations) -> pd.DataFrame:
    rows = []
    for name, members in result.composition.groupby(keys.SUBPOPULATION, sort=False):
        counts = members.groupby(keys.PATIENT)["cells"].sum()
        fractions = (counts / counts.sum()).nlargest(3).loc[lambda values: values >= MIN_DISPLAYED_FRACTION]
        patients = ", ".join(f"{patient} {fraction:.0%}" for patient, fraction in fractions.items())
        genes = result.markers["gene"][result.markers["subpopulation"] == name].head(DISPLAYED_MARKERS)
        rows.append([name, f"{counts.sum():,}", patients, " ".join(genes)])
    return pd.DataFrame(rows, columns=["Subpopulation", "Cells", "Main patients", "Markers"])


def create_subpopulation_section(cells: MalignantCells, directory: Path) -> dict[str, Any]:
    """`directory` has the figures."""
    result = Subpopulations.from_anndata(cells.adata)
    html = render_image(directory / "umap.png", "Subpopulations")
    html += render_table(_build_subpopulation_table(result))
    html += render_image(directory / "composition.png", "Subpopulations by patient and condition")
    if len(result.pathways):
        html += render_image(directory / "pathways.png", "Pathway scores")
    if left_out := result.summary.left_out:
        reasons = render_paragraphs(*(f"{name}: {reason}" for name, reason in left_out.items()))
        html += f"<details><summary>{len(left_out)} sample(s) are left out</summary>{reasons}</details>"
    return create_section("subpopulations", "Tumor subpopulations", SUBPOPULATIONS_DESCRIPTION, "html", html)


def _build_concordance_table(validation: ValidationSummary) -> pd.DataFrame:
    models = {
        "SCellBOW": Concordance(validation.concordance, validation.interval),
        "PCA + Cox": validation.baseline,
        "Clinical covariates alone": validation.covariates,
        "SCellBOW with covariates": validation.model_with_covariates,
        "PCA + Cox with covariates": validation.baseline_with_covariates,
    }
    rows = [
        [title, f"{model.concordance:.2f}", "{:.2f} to {:.2f}".format(*model.interval)]
        for title, model in models.items()
        if model is not UNSET
    ]
    return pd.DataFrame(rows, columns=["Model", "Held-out concordance", "95% interval"])


def create_ranking_section(ranking: Ranking, directory: Path) -> dict[str, Any]:
    """`directory` has the figure."""
    validation, cohort, risk = ranking.validation, ranking.validation.cohort, ranking.risk
    dropped = format_dropped_counts(cohort.dropped)
    html = render_paragraphs(
        f"{'Ranked' if validation.ranked else 'Not ranked'}. {validation.why}",
        f"The bulk cohort has {cohort.patients:,} patients and {cohort.events:,} deaths."
        + (f" Dropped: {dropped}." if dropped else ""),
        *validation.problems,
    )
    html += render_table(_build_concordance_table(validation))
    if len(risk):
        html += render_image(directory / "risk.png", "Risk intervals and survival curves")
    if validation.validated and len(risk):
        html += render_table(risk.drop(columns=["group", "risk"]).astype({"rank": object}).fillna({"rank": ""}))
    return create_section("survival", "Survival risk", RANKING_DESCRIPTION, "html", html)
