"""Figures. Each function returns a matplotlib Figure."""

from typing import TYPE_CHECKING

from sctumor.runtime.exports import export_lazily

if TYPE_CHECKING:
    from sctumor.pl.benchmark import plot_method_agreement, plot_method_calls, plot_method_scores
    from sctumor.pl.cohort import plot_arm_frequencies
    from sctumor.pl.conditions import plot_differential_expression, plot_pathway_enrichment
    from sctumor.pl.drivers import plot_oncoprint
    from sctumor.pl.explain import plot_perturbations
    from sctumor.pl.integration import plot_cell_types, plot_cohort_umap, plot_sample_umaps
    from sctumor.pl.programs import plot_programs
    from sctumor.pl.sample import plot_cna_heatmap, plot_embedding, plot_qc, plot_tumor_map
    from sctumor.pl.spatial import plot_composition, plot_signaling
    from sctumor.pl.survival import (
        plot_pathways,
        plot_subpopulation_composition,
        plot_subpopulations,
        plot_survival_risk,
    )

__all__ = [
    "plot_arm_frequencies",
    "plot_cell_types",
    "plot_cna_heatmap",
    "plot_cohort_umap",
    "plot_composition",
    "plot_differential_expression",
    "plot_embedding",
    "plot_method_agreement",
    "plot_method_calls",
    "plot_method_scores",
    "plot_oncoprint",
    "plot_pathway_enrichment",
    "plot_pathways",
    "plot_perturbations",
    "plot_programs",
    "plot_qc",
    "plot_sample_umaps",
    "plot_signaling",
    "plot_subpopulation_composition",
    "plot_subpopulations",
    "plot_survival_risk",
    "plot_tumor_map",
]
__getattr__, __dir__ = export_lazily(
    __name__,
    {
        "plot_qc": "sample",
        "plot_embedding": "sample",
        "plot_cna_heatmap": "sample",
        "plot_tumor_map": "sample",
        "plot_perturbations": "explain",
        "plot_composition": "spatial",
        "plot_signaling": "spatial",
        "plot_subpopulations": "survival",
        "plot_subpopulation_composition": "survival",
        "plot_pathways": "survival",
        "plot_survival_risk": "survival",
        "plot_programs": "programs",
        "plot_arm_frequencies": "cohort",
        "plot_cell_types": "integration",
        "plot_cohort_umap": "integration",
        "plot_sample_umaps": "integration",
        "plot_differential_expression": "conditions",
        "plot_pathway_enrichment": "conditions",
        "plot_oncoprint": "drivers",
        "plot_method_scores": "benchmark",
        "plot_method_agreement": "benchmark",
        "plot_method_calls": "benchmark",
    },
)
