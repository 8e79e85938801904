"""Analysis. Each function annotates an AnnData in place, or returns a result for several."""

from typing import TYPE_CHECKING

from sctumor.runtime.exports import export_lazily

if TYPE_CHECKING:
    from sctumor.tl.annotation import annotate_cell_types
    from sctumor.tl.calling import call_malignant_cells
    from sctumor.tl.composition import deconvolve_spots
    from sctumor.tl.conditions import compare_conditions
    from sctumor.tl.copy_number import infer_copy_number
    from sctumor.tl.drivers import tabulate_drivers
    from sctumor.tl.explain import explain_calls
    from sctumor.tl.integration import count_cell_types, integrate_samples
    from sctumor.tl.patient_clones import match_clones
    from sctumor.tl.programs import find_programs
    from sctumor.tl.signaling import compare_signaling, infer_signaling
    from sctumor.tl.subpopulations import find_subpopulations
    from sctumor.tl.survival import rank_survival_risk

__all__ = [
    "annotate_cell_types",
    "call_malignant_cells",
    "compare_conditions",
    "compare_signaling",
    "count_cell_types",
    "deconvolve_spots",
    "explain_calls",
    "find_programs",
    "find_subpopulations",
    "infer_copy_number",
    "infer_signaling",
    "integrate_samples",
    "match_clones",
    "rank_survival_risk",
    "tabulate_drivers",
]
__getattr__, __dir__ = export_lazily(
    __name__,
    {
        "infer_copy_number": "copy_number",
        "call_malignant_cells": "calling",
        "annotate_cell_types": "annotation",
        "explain_calls": "explain",
        "deconvolve_spots": "composition",
        "infer_signaling": "signaling",
        "compare_signaling": "signaling",
        "integrate_samples": "integration",
        "count_cell_types": "integration",
        "compare_conditions": "conditions",
        "tabulate_drivers": "drivers",
        "find_programs": "programs",
        "match_clones": "patient_clones",
        "find_subpopulations": "subpopulations",
        "rank_survival_risk": "survival",
    },
)
