"""Drawing a slide's spots, over its image where it has one."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection

from sctumor.algorithms.geometry import compute_spot_spacing
from sctumor.schema.summary import SlideSummary
from sctumor.schema.types import Floats, Ints

SCALE_BAR_MICRONS = 1000
MAX_VECTOR_SPOTS = 6000  # more are rasterized in the PDF


class Tissue:
    def __init__(self, positions: Floats, image: Ints | None = None, slide: SlideSummary | None = None) -> None:
        self.positions, self.slide, self.spacing = positions, slide or SlideSummary(), compute_spot_spacing(positions)
        self.image = image
        self.diameter = self.spacing * (0.95 if self.image is None else 0.75)
        self.rasterized = len(positions) > MAX_VECTOR_SPOTS

    def draw_frame(self, axes: Axes, title: str) -> None:
        """The image, scale bar and title. The y axis points down, as the image's rows do."""
        if self.image is not None:
            height, width = (size / (self.slide.pixels_per_unit or 1) for size in self.image.shape[:2])
            axes.imshow(self.image, extent=(0, width, height, 0), alpha=0.6)
        (left, top), (right, bottom) = (
            self.positions.min(axis=0) - self.spacing,
            self.positions.max(axis=0) + self.spacing,
        )
        margin = 0.06 * (bottom - top)
        axes.set(xlim=(left, right), ylim=(bottom + margin, top), aspect="equal")
        if self.slide.microns_per_unit and right - left > 1.5 * SCALE_BAR_MICRONS:
            bar_x, bar_y = left + self.spacing, bottom + margin / 2
            axes.plot([bar_x, bar_x + SCALE_BAR_MICRONS], [bar_y, bar_y], "k", linewidth=1.5)
            axes.text(bar_x + 1.05 * SCALE_BAR_MICRONS, bar_y, "1 mm", fontsize=7, va="center")
        axes.set_title(title, fontsize=10, loc="left")
        axes.set_axis_off()

    def draw_spots(self, axes: Axes, title: str, **style: Any) -> EllipseCollection:
        self.draw_frame(axes, title)
        circles = EllipseCollection(
            self.diameter,
            self.diameter,
            0,
            units="xy",
            offsets=self.positions,
            offset_transform=axes.transData,
            linewidths=0,
            rasterized=self.rasterized,
            **style,
        )
        axes.add_collection(circles, autolim=False)
        return circles
