"""A slide's coordinates in micrometers."""

from dataclasses import dataclass

import numpy as np

from sctumor.algorithms.geometry import compute_spot_spacing, find_nearest_spots
from sctumor.schema.slide import Slide
from sctumor.schema.summary import SlideSummary
from sctumor.schema.types import Bools, Floats, Ints

PLAUSIBLE_MICRONS = (4, 250)  # from single cells to the first ST arrays. Array indices are 1 or 2 apart
MAX_HEXAGONAL_MICRONS = 110  # Visium's pitch is 100, so a wider hexagonal grid is in pixels
MAX_IMAGE_PIXELS = 1200


@dataclass(frozen=True)
class SpotLayout:
    summary: SlideSummary
    positions: Floats | None = None
    image: Ints | None = None


def _infer_scale(positions: Floats, spacing: float) -> tuple[float | None, str]:
    neighbor_distances = np.median(find_nearest_spots(positions, 6)[0], axis=0)
    hexagonal = len(neighbor_distances) == 6 and neighbor_distances[-1] < 1.15 * neighbor_distances[0]
    if PLAUSIBLE_MICRONS[0] <= spacing <= (MAX_HEXAGONAL_MICRONS if hexagonal else PLAUSIBLE_MICRONS[1]):
        return 1.0, ""
    return (
        None,
        f"The slide has no scale: its spots are {spacing:.3g} apart, which is not plausible in micrometers. "
        "Give microns_per_unit.",
    )


def locate_spots(slide: Slide, passed: Bools, microns_per_unit: float | None) -> SpotLayout:
    """What is missing is recorded as a problem and does not stop the sample: much can be found without it."""
    if slide.positions is None or not np.isfinite(slide.positions[passed]).all():
        problem = (
            "The slide has no coordinates, or none for some spots. Give the Space Ranger directory with its "
            "spatial/ subdirectory, or an h5ad with obsm['spatial']."
        )
        return SpotLayout(SlideSummary(problem=problem))
    positions = slide.positions[passed]
    if len(np.unique(positions, axis=0)) < 0.9 * len(positions):
        return SpotLayout(
            SlideSummary(problem="Many spots share their coordinates. If slides were merged, set split_by.")
        )
    spacing = compute_spot_spacing(positions)
    scale, origin, problem = microns_per_unit, "microns_per_unit", ""
    if scale is None:
        scale, origin = slide.microns_per_unit, "the slide's files"
    if scale is None:
        (scale, problem), origin = _infer_scale(positions, spacing), "plausible spacing"
    factor, image, pixels_per_unit = scale or 1.0, None, None
    if slide.image is not None and slide.pixels_per_unit is not None:
        step = -(-max(slide.image.shape) // MAX_IMAGE_PIXELS)
        image, pixels_per_unit = (
            np.ascontiguousarray(slide.image[::step, ::step]),
            slide.pixels_per_unit / factor / step,
        )
    summary = SlideSummary(
        scale, origin if scale else None, round(spacing * factor, 3), pixels_per_unit, problem or None
    )
    return SpotLayout(summary, positions * factor, image)
