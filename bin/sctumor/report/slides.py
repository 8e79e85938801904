"""The slides' parts of the report: composition and signaling, and signaling by condition."""

from pathlib import Path

import pandas as pd

from sctumor.algorithms.spatial.preference import MAX_FDR
from sctumor.report.multiqc_sections import Section, create_section, render_image, render_paragraphs, render_table
from sctumor.schema.slide_results import SlideResults
from sctumor.schema.spatial import CompositionSummary, SpatialSummary

MAX_LISTED_TYPES = 8
MAX_PREFERENCE_ROWS = 10
MAX_CONDITION_ROWS = 20


def _render_composition(composition: CompositionSummary, weights: pd.DataFrame) -> str:
    fractions = ", ".join(f"{name} {mean:.0%}" for name, mean in weights.mean().nlargest(MAX_LISTED_TYPES).items())
    html = render_paragraphs(f"Reference: {composition.reference}. Mean composition: {fractions}.")
    if excluded := composition.too_few_cells:
        html += render_paragraphs(
            f"The reference has too few cells of {', '.join(excluded)}; other types stand in for them."
        )
    return html


def _render_preference(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    tumor_count, normal_count = ((table["prefers"] == name).sum() for name in ("tumor", "normal"))
    text = (
        f"Of {table['p'].count():,} tested senders and pairs, {tumor_count} signal more to tumor and {normal_count} "
        f"more to normal epithelium (FDR under {MAX_FDR})."
    )
    significant = table[table["prefers"].isin(["tumor", "normal"])].head(MAX_PREFERENCE_ROWS)
    columns = ["sender", "ligand", "receptor", "prefers", "to_tumor", "to_normal", "fdr"]
    return render_paragraphs(text) + (render_table(significant[columns]) if len(significant) else "")


def render_slide(slide: SlideResults, summary: SpatialSummary, figure_directory: Path) -> str:
    html = render_paragraphs(*summary.problems)
    if summary.composition is not None:
        html += _render_composition(summary.composition, slide.weights)
        if slide.positions is not None:
            html += render_image(figure_directory / "composition.png", "Composition of the spots")
    if summary.signaling is not None:
        html += _render_preference(slide.get_signaling_table("preference"))
        html += render_image(figure_directory / "signaling.png", "Signaling of the top pairs")
    return html


def render_conditions(table: pd.DataFrame) -> str:
    if not (test_count := table["p"].count()):
        return render_paragraphs("No test is possible: each condition needs two patients.")
    significant = table[table["fdr"] < MAX_FDR]
    text = f"Of {test_count:,} tested signals, {len(significant):,} differ between conditions (FDR under {MAX_FDR})."
    return render_paragraphs(text) + (render_table(significant.head(MAX_CONDITION_ROWS)) if len(significant) else "")


def create_conditions_section(html: str) -> Section:
    description = "Patients are the replicates; a slide with no patient is one of its own."
    return create_section("conditions", "Signaling by condition", description, "html", html)
