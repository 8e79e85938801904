"""The report's sections, as MultiQC custom content. All text from users is escaped here."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from itertools import cycle
from pathlib import Path

import pandas as pd
from msgspec import UNSET

from sctumor.report.advice import recommend_next_step
from sctumor.report.branches import BranchResults
from sctumor.report.cohort import CalledSample, CohortSample, select_called_samples
from sctumor.report.multiqc_sections import (
    Markup,
    Section,
    create_section,
    render_image,
    render_paragraphs,
    render_table,
)
from sctumor.report.stopped import explain_missing_result
from sctumor.schema.cell_types import list_ancestors
from sctumor.schema.constants import CALL_COLORS, CALLS, LINEAGE_COLORS, NOT_CELLS, PALETTE
from sctumor.schema.summary import CloneSummary, SampleSummary

VERDICT_COLORS = {
    "tumor": "#B34700",
    "none_detected": "#0072B2",
    "weak_signal": "#7A6500",
    "no_reference": "#7A6500",
    "failed": "#555555",
}
FIGURE_TITLES = {
    "tumor_map.png": "Tumor map",
    "cna_heatmap.png": "Copy number by call",
    "embedding.png": "Embedding",
    "qc.png": "QC figures by call",
}
# Fields of QcSummary, and their MultiQC column settings.
QC_COLUMNS = {
    "median_counts": {"title": "Median counts", "format": "{:,.0f}"},
    "median_genes": {"title": "Median genes", "format": "{:,.0f}"},
    "median_mito_percent": {"title": "Median mitochondrial", "suffix": "%"},
    "doublets": {"title": "Doublets", "format": "{:,.0f}"},
    "gene_match_rate": {"title": "Genes matched", "format": "{:.2f}", "min": 0, "max": 1},
    "units": {"title": "Units"},
}
BRANCH_TITLES = {"cohort": "Cohort", "subpopulations": "Tumor subpopulations", "survival": "Survival risk"}
MAX_EXPANDED_SAMPLES = 5  # in a larger cohort each sample's figures start collapsed
MAX_EMBEDDED_SAMPLES = 250  # with more samples the page would be slow to open, so it links to the figures


def _render_badge(verdict: str) -> Markup:
    return Markup(f'<span class="badge" style="background:{VERDICT_COLORS[verdict]};font-size:0.9em">{verdict}</span>')


def _render_verdicts(samples: Sequence[CohortSample]) -> str:
    rows = []
    for sample in samples:
        summary, name, statistics = sample.summary, sample.row.sample, [""] * 4
        if isinstance(summary, SampleSummary):
            name = Markup(f'<a href="#sample-{sample.row.id}">{escape(name)}</a>')
            statistics = [
                f"{summary.counts.barcodes - summary.counts.filtered:,}",
                f"{summary.malignant_fraction:.1%}",
                f"{summary.counts.uncertain:,}",
                ", ".join(summary.reference.sources),
            ]
        rows.append([name, _render_badge(summary.verdict), *statistics, summary.why, recommend_next_step(summary)])
    header = ["Sample", "Verdict", "Cells", "Malignant", "Uncertain", "Baseline", "Why", "What to do next"]
    table = pd.DataFrame(rows, None, header, object)
    if any(conditions := [sample.row.condition for sample in samples]):
        table.insert(1, "Condition", conditions)
    return f'<div style="max-height:80vh;overflow:auto">{render_table(table)}</div>'


def _describe_error_rates(summary: SampleSummary) -> str:
    sentences = []
    if errors := summary.false_positive_rate:
        sentences.append(
            f"Of {errors.held_out_cells:,} normal cells held out of the baseline, {errors.called_malignant} "
            f"looked malignant (95% upper bound {errors.upper_95:.1%})."
        )
    if limit := summary.detection_limit:
        limits = [
            f"{event.replace('_', ' ')}, " + (f"{count} cells" if count else f"not in {limit.populations[-1]} cells")
            for event, count in limit.min_cells.items()
        ]
        sentences.append(f"Smallest population in which planted changes were found: {'; '.join(limits)}.")
        if count := limit.min_cells_in_own_cluster:
            sentences.append(f"With three changed arms and an expression cluster of its own, {count} cells.")
    if fraction := summary.reference.ambient_fraction:
        sentences.append(f"About {fraction:.0%} of each cell's RNA is ambient RNA of the tumor.")
    return " ".join(sentences)


def _render_collapsible(sample: CalledSample, anchor: str, body: str, sample_count: int) -> str:
    state = " open" if sample_count <= MAX_EXPANDED_SAMPLES else ""
    title = f"<strong>{escape(sample.row.sample)}</strong> {_render_badge(sample.summary.verdict)}"
    attributes = f'id="{anchor}-{sample.row.id}"{state} style="margin-bottom:0.6em"'
    return f"<details {attributes}><summary>{title}</summary>{body}</details>"


def _render_clones(clones: Sequence[CloneSummary]) -> str:
    rows = [
        {
            "Clone": clone.name,
            "Cells": f"{clone.cells:,}",
            "Support": "" if clone.support is UNSET else f"{clone.support:.0%}",
            "Genome altered": "" if clone.fraction_genome_altered is UNSET else f"{clone.fraction_genome_altered:.0%}",
            "Gains": " ".join(clone.gains),
            "Losses": " ".join(clone.losses),
            "Amplified drivers": " ".join(clone.amplified_drivers or []),
            "Deleted drivers": " ".join(clone.deleted_drivers or []),
        }
        for clone in clones
    ]
    return render_table(pd.DataFrame(rows))


def _render_sample(sample: CalledSample, sample_count: int) -> str:
    table = _render_clones(sample.summary.clones) if sample.summary.clones else ""
    figures = {name: title for name, title in FIGURE_TITLES.items() if (sample.directory / name).exists()}
    if sample_count <= MAX_EMBEDDED_SAMPLES:
        images = "".join(render_image(sample.directory / name, title) for name, title in figures.items())
    else:
        images = ", ".join(
            f'<a href="../samples/{sample.row.id}/{name}">{title}</a>' for name, title in figures.items()
        )
    body = f"<p>{_describe_error_rates(sample.summary)}</p>{table}{images}"
    return _render_collapsible(sample, "sample", body, sample_count)


def _count_cells_by_call(summary: SampleSummary) -> dict[str, int]:
    counts = {call: getattr(summary.counts, call) for call in CALLS}
    counts["filtered"] -= sum(summary.qc.filtered.get(reason, 0) for reason in NOT_CELLS)
    return counts


def _count_cells_by_type(summary: SampleSummary) -> dict[str, int]:
    """Malignant and uncertain cells by their call, and normal cells by a user's label or their type's lineage."""
    counts = Counter[str]()
    for name, by_call in (summary.cell_types or summary.lineages).items():
        lineage = next((ancestor for ancestor in list_ancestors(name) if ancestor in LINEAGE_COLORS), "other")
        # MultiQC renders a category's name as HTML.
        label = escape(name) if summary.cell_type_reference else lineage
        counts.update({label if call == "normal" else call: count for call, count in by_call.items()})
    return dict(counts)


def _create_categories(colors: dict[str, str]) -> dict[str, dict[str, str]]:
    return {name: {"name": name, "color": color} for name, color in colors.items()}


def create_sample_sections(samples: Sequence[CohortSample]) -> list[Section]:
    """Plots label samples by id, which has no character that HTML interprets."""
    called = select_called_samples(samples)
    summaries = {sample.row.id: sample.summary for sample in called}
    type_counts = {name: _count_cells_by_type(summary) for name, summary in summaries.items()}
    type_names = {name for counts in type_counts.values() for name in counts}
    type_colors = CALL_COLORS | LINEAGE_COLORS
    type_colors |= dict(zip(sorted(type_names - set(type_colors)), cycle(PALETTE)))
    details = "".join(_render_sample(sample, len(called)) for sample in called)
    return [
        create_section("verdicts", "Verdicts", "One row for each row of the sheet.", "html", _render_verdicts(samples)),
        create_section(
            "calls",
            "Calls",
            "Every barcode but the empty droplets.",
            "bargraph",
            {name: _count_cells_by_call(summary) for name, summary in summaries.items()},
            pconfig={"id": "calls_plot", "title": "Barcodes by call", "ylab": "Barcodes", "sort_samples": False},
            categories=_create_categories(CALL_COLORS),
        ),
        create_section(
            "lineages",
            "Cell types",
            "Cells that passed QC. Normal cells are counted by predicted type; cells.tsv has the kinds of each.",
            "bargraph",
            type_counts,
            pconfig={"id": "lineages_plot", "title": "Cells by type", "ylab": "Cells", "sort_samples": False},
            categories=_create_categories({name: type_colors[name] for name in type_colors if name in type_names}),
        ),
        create_section(
            "qc",
            "Quality control",
            "Cells that passed QC. Doublets are flagged and kept out of the baseline, but still called.",
            "table",
            {name: {field: getattr(summary.qc, field) for field in QC_COLUMNS} for name, summary in summaries.items()},
            pconfig={"id": "qc_table", "title": "Quality control"},
            headers=QC_COLUMNS,
        ),
        create_section("samples", "Samples", "Clones, copy number, embedding and QC of each sample.", "html", details),
    ]


def _render_branch_pages(samples: Sequence[CalledSample], directory: Path, stopped: Path, *processes: str) -> str:
    """Each sample's <id>.html in `directory`, or the reason why it has none."""
    pages = []
    for sample in samples:
        if (path := directory / f"{sample.row.id}.html").exists():
            body = path.read_text(encoding="utf-8")
        else:
            reason = explain_missing_result(directory, stopped, sample.row.id, *processes)
            body = render_paragraphs(f"No result. {reason}")
        pages.append(_render_collapsible(sample, processes[0].lower(), body, len(samples)))
    return "".join(pages)


def create_branch_sections(samples: Sequence[CalledSample], branches: BranchResults, inputs: Path) -> list[Section]:
    """Slides, explanations, and a notice for each cohort or survival step that has no result."""
    sections, stopped = [], inputs / "stopped"
    if slides := [sample for sample in samples if sample.summary.assay == "spatial"]:
        description = (
            "What each spot is made of, and where signals go. An arrow is the mean direction of what a spot sends."
        )
        pages = _render_branch_pages(slides, inputs / "slides", stopped, "SPATIAL", "SIGNALS", "COMMOT")
        sections.append(create_section("spatial", "Slides", description, "html", pages))
    if "explain" in branches.requested:
        description = (
            "How much the calls, and the embedding's own split into tumor and normal, change when the model is trained "
            "without a component. A score means nothing below the dashed line, or within the reach of random genes."
        )
        pages = _render_branch_pages(samples, inputs / "explained", stopped, "EXPLAIN")
        sections.append(create_section("explain", "What the calls rest on", description, "html", pages))
    for branch, reason in branches.failure_reasons.items():
        description = "It was asked for, but has no result."
        sections.append(create_section(branch, BRANCH_TITLES[branch], description, "html", render_paragraphs(reason)))
    return sections


def create_arm_section(image_path: Path) -> Section:
    title = "Recurrent arm changes"
    description = "Arms that are changed in most of a tumor's malignant cells. A patient's samples count as one tumor."
    return create_section("arms", title, description, "html", render_image(image_path, title))


def create_methods_section(paragraphs: list[str]) -> Section:
    description = "Written from this run. cohort/methods.txt has it as text."
    return create_section("methods", "Methods", description, "html", render_paragraphs(*paragraphs))
