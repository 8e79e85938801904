"""Composition and signaling for `sctumor spatial`, which records a failed step as a problem and continues."""

from collections.abc import Sequence
from pathlib import Path

from sctumor.algorithms.spatial.preference import MIN_GROUP_SPOTS
from sctumor.schema import keys
from sctumor.schema.constants import FORMAT_VERSION
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.slide_results import SlideResults
from sctumor.schema.spatial import NORMAL_EPITHELIUM, TUMOR, SpatialSummary
from sctumor.tl.composition import add_spot_types, deconvolve_spots
from sctumor.tl.signaling import infer_signaling


def deconvolve_with_fallback(
    slide: SlideResults, matched_cells: Path | None, cell_type_column: str | None, metadata: Path | None
) -> list[str]:
    """Types the spots from `matched_cells`, or else the built-in panel, or else their calls. Returns the problems."""
    problems = []
    if matched_cells is not None:
        try:
            metadata = None if cell_type_column is None else metadata
            deconvolve_spots(
                slide.adata, matched_cells=matched_cells, cell_type_column=cell_type_column, metadata=metadata
            )
            return []
        except InputError as error:
            problems.append(f"The matched cells cannot be used, so the built-in panel is the reference. {error}")
    try:
        deconvolve_spots(slide.adata)
    except InputError as error:
        problems.append(f"No composition, so spots are typed by their call alone. {error}")
        add_spot_types(slide.adata, slide.cells[keys.CALL].astype(str).replace("malignant", TUMOR))
    return problems


def try_infer_signaling(slide: SlideResults, pairs: Path | None, flows: Path | None, options: Options) -> list[str]:
    """Returns the problems."""
    try:
        infer_signaling(slide.adata, pairs=pairs, flows=flows, **options.get_step_options("spatial"))
    except InputError as error:
        return [f"No signaling. {error}"]
    if not slide.get_signaling_table("preference").empty:
        return []
    tumor_count, normal_count = ((slide.spot_types == name).sum() for name in (TUMOR, NORMAL_EPITHELIUM))
    return [
        f"Tumor and normal epithelium are not compared: that needs {MIN_GROUP_SPOTS} spots of each within a sender's "
        f"reach, and the slide has {tumor_count} and {normal_count}."
    ]


def build_spatial_summary(slide: SlideResults, problems: Sequence[str], options: Options) -> SpatialSummary:
    return SpatialSummary(
        format_version=FORMAT_VERSION,
        sample=slide.summary.sample,
        problems=list(problems),
        spot_types={str(name): int(count) for name, count in slide.spot_types.value_counts().items()},
        composition=slide.composition,
        signaling=slide.signaling,
        options=options.get_step_options("spatial"),
    )
