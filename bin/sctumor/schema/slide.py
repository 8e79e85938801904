"""What an input says of its slide."""

from dataclasses import dataclass

from sctumor.schema.types import Bools, Floats, Ints


@dataclass(frozen=True)
class Slide:
    positions: Floats | None = None  # barcodes x (x, y), in the file's units
    microns_per_unit: float | None = None
    in_tissue: Bools | None = None
    image: Ints | None = None  # rows x columns x RGB
    pixels_per_unit: float | None = None  # of the image
    source_bins: Ints | None = None  # Visium HD bins that were summed into the barcodes: bins x (microns, row, column)
    is_segmented: bool = False  # the barcodes are single cells, so it is analyzed as a slide only on request
