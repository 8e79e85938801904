"""The positions, scale and image that Space Ranger writes beside a slide's counts."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from sctumor.algorithms.geometry import compute_spot_spacing
from sctumor.io.compression import open_decompressed
from sctumor.io.formats.file_names import find_files
from sctumor.io.formats.hd_bins import merge_bins, parse_bin_microns
from sctumor.io.formats.raw_counts import RawCounts
from sctumor.io.formats.tenx import has_segmented_cells
from sctumor.io.tables import MAX_TEXT_BYTES, read_table, read_text
from sctumor.schema.barcodes import match_barcodes
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name
from sctumor.schema.slide import Slide
from sctumor.schema.types import Bools, Floats

VISIUM_PITCH = 100.0  # micrometers between centers. The stated spot diameter has changed between versions
POSITION_FILES = ("tissue_positions.parquet", "tissue_positions.csv", "tissue_positions_list.csv")
COLUMNS = ["barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres"]
PIXELS = ["pxl_col_in_fullres", "pxl_row_in_fullres"]
OUTLINE_FILE = "cell_segmentations.geojson"
MAX_IMAGE_BYTES = 500e6


class _Geometry(msgspec.Struct):
    coordinates: msgspec.Raw  # decoded a cell at a time, since a slide has tens of millions of vertices


class _Properties(msgspec.Struct):
    cell_id: int


class _Feature(msgspec.Struct):
    geometry: _Geometry
    properties: _Properties


class _FeatureCollection(msgspec.Struct):
    features: list[_Feature]


def compute_visium_scale(factors: Mapping[str, Any], pixels: Floats) -> float:
    """Micrometers in a full-resolution pixel."""
    return float(factors.get("microns_per_pixel") or VISIUM_PITCH / compute_spot_spacing(pixels))


def _read_positions(path: Path) -> pd.DataFrame:
    if ".parquet" in path.suffixes:
        with open_decompressed(path, MAX_TEXT_BYTES) as content:
            table = pd.read_parquet(io.BytesIO(content.read()))
    elif "barcode" in (text := read_text(path))[:5000].lower():
        table = read_table(path, ["barcode"]).rename(columns=normalize_column_name)
    else:  # before Space Ranger 2.0
        table = pd.DataFrame([re.split("[,;\t]", line) for line in text.split()]).set_axis(COLUMNS, axis=1)
    table = table.set_axis(pd.Index(table["barcode"]))[COLUMNS[1:]]
    if not all(kind.kind in "iuf" for kind in table.dtypes):
        table = table.replace(",", ".", regex=True).astype(float)
    return table


def _read_image(directory: Path, factors: Mapping[str, Any]) -> dict[str, Any]:
    from PIL import Image

    for size in ("lowres", "hires"):
        for path in find_files(directory, f"tissue_{size}_image.png") if f"tissue_{size}_scalef" in factors else []:
            with open_decompressed(path, MAX_IMAGE_BYTES) as content:
                image = np.asarray(Image.open(content).convert("RGB"))
            return {"image": image, "pixels_per_unit": float(factors[f"tissue_{size}_scalef"])}
    return {}


def _read_cell_centers(path: Path, barcodes: pd.Index) -> Floats:
    """The center of each segmented cell's outline, in full-resolution pixels."""
    with open_decompressed(path, MAX_TEXT_BYTES) as content:
        features = msgspec.json.decode(content.read(), type=_FeatureCollection).features
    outlines = {f"cellid_{feature.properties.cell_id:09d}-1": feature.geometry.coordinates for feature in features}
    _check_all_located(~barcodes.isin(list(outlines)), path)

    def compute_center(coordinates: msgspec.Raw) -> Floats:
        vertices = msgspec.json.decode(coordinates)
        while isinstance(vertices[0][0], list):  # the outer ring of the first polygon
            vertices = vertices[0]
        return np.asarray(np.mean(vertices[:-1], axis=0))  # a ring repeats its first vertex

    return np.array([compute_center(outlines[barcode]) for barcode in barcodes])


def _check_all_located(is_missing: Bools, path: Path) -> None:
    if is_missing.any():
        raise InputError(
            f"{is_missing.sum():,} of {len(is_missing):,} barcodes are not in {path.name}. Is it this slide's?"
        )


def _locate_spots(raw: RawCounts, path: Path, factors: Mapping[str, Any], bin_microns: int) -> tuple[RawCounts, Slide]:
    all_positions, source_bins = _read_positions(path), None
    table = all_positions.reset_index(drop=True).reindex(match_barcodes(raw.annotations.index, all_positions.index))
    _check_all_located(table["in_tissue"].isna().to_numpy(), path)
    if (size := parse_bin_microns(raw.annotations.index)) is None:
        scale = compute_visium_scale(factors, all_positions[PIXELS].to_numpy())
    else:
        scale = float(factors.get("microns_per_pixel") or size / compute_spot_spacing(table[PIXELS].to_numpy()))
        if size < bin_microns:
            raw, table, source_bins = merge_bins(raw, table, size, bin_microns)
    return raw, Slide(table[PIXELS].to_numpy(), scale, (table["in_tissue"] == 1).to_numpy(), source_bins=source_bins)


def attach_slide(raw: RawCounts, directory: Path, bin_microns: int) -> RawCounts:
    """`raw` with what `directory`, or its subdirectory spatial, says of the slide; unchanged if it says nothing."""
    # Space Ranger's annotated copies of the outlines have longer names.
    outline_files = sorted(find_files(directory, OUTLINE_FILE), key=lambda path: len(path.name))
    if (directory / "spatial").is_dir():
        directory = directory / "spatial"
    elif not outline_files and not find_files(directory, *POSITION_FILES):
        return raw
    factors: dict[str, Any] = next(
        (json.loads(read_text(path)) for path in find_files(directory, "scalefactors_json.json")), {}
    )
    is_segmented = has_segmented_cells(raw.annotations.index)
    if outline_files and is_segmented:
        slide = Slide(_read_cell_centers(outline_files[0], raw.annotations.index), factors.get("microns_per_pixel"))
    elif position_files := [path for name in POSITION_FILES for path in find_files(directory, name)]:
        raw, slide = _locate_spots(raw, position_files[0], factors, bin_microns)
    else:
        return replace(raw, slide=Slide(is_segmented=is_segmented))
    return replace(raw, slide=replace(slide, is_segmented=is_segmented, **_read_image(directory, factors)))
