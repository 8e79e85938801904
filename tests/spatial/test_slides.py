"""Reading slides, and calling their spots."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from mixtures import create_hexagonal_grid, simulate_spots
from PIL import Image
from scipy import io, ndimage, sparse
from simulate import score_against_truth

import sctumor
from sctumor.algorithms.calling.observation.spots import label_tumor_regions
from sctumor.io.counts import open_counts
from sctumor.io.formats.h5ad import convert_anndata
from sctumor.pp.qc import build_sample
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.summary import SampleMetadata

pytestmark = pytest.mark.integration

PIXELS_PER_MICRON = 2.7
HEADER = ["barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres"]


def write_matrix(directory, counts, barcodes, genes):
    directory.mkdir(parents=True)
    io.mmwrite(directory / "matrix.mtx", counts.T)
    (directory / "barcodes.tsv").write_text("\n".join(barcodes))
    (directory / "features.tsv").write_text("".join(f"{gene}\t{gene}\tGene Expression\n" for gene in genes))


def write_space_ranger_directory(slide, path, version, matrix="filtered_feature_bc_matrix"):
    """As 10x documents the directory. The last ten spots are outside the tissue."""
    spot_count, (x, y) = slide.n_obs, slide.obsm["spatial"].T * PIXELS_PER_MICRON + 500
    kept = slide if matrix.startswith("raw") else slide[:-10]
    write_matrix(path / matrix, kept.X, kept.obs_names, slide.var_names)
    (path / "spatial").mkdir()
    table = pd.DataFrame(
        dict(zip(HEADER, [slide.obs_names, (np.arange(spot_count) < spot_count - 10) * 1, 0, 0, y, x], strict=True))
    )
    name = "tissue_positions_list.csv" if version == 1 else "tissue_positions.csv"
    table[::-1].to_csv(path / "spatial" / name, index=False, header=version > 1)
    factors = {"spot_diameter_fullres": 65 * PIXELS_PER_MICRON, "tissue_lowres_scalef": 0.1, "tissue_hires_scalef": 0.3}
    (path / "spatial/scalefactors_json.json").write_text(json.dumps(factors))
    Image.new("RGB", (500, 450), "pink").save(path / "spatial/tissue_lowres_image.png")
    return path


def build_test_sample(source, **metadata):
    if isinstance(source, anndata.AnnData):
        return Sample(build_sample(convert_anndata(source), SampleMetadata("s", **metadata), Options()))
    with open_counts(source) as raw_counts:
        return Sample(build_sample(raw_counts, SampleMetadata("s", **metadata), Options()))


@pytest.mark.parametrize(("version", "matrix"), [(1, "filtered_feature_bc_matrix"), (2, "raw_feature_bc_matrix")])
def test_space_ranger_directories_give_micrometers_and_the_image(version, matrix, slide, tmp_path):
    sample = build_test_sample(write_space_ranger_directory(slide, tmp_path, version, matrix))
    assert list(sample.cells.index) == list(slide.obs_names[:-10])
    np.testing.assert_allclose(sample.positions - 500 / PIXELS_PER_MICRON, slide.obsm["spatial"][:-10], atol=0.01)
    assert sample.image.shape == (450, 500, 3)
    assert sample.record.slide.pixels_per_unit == pytest.approx(0.1 * PIXELS_PER_MICRON)
    assert sample.record.qc.filtered == ({"outside the tissue": 10} if version == 2 else {})


def test_visium_hd_bins_are_summed_into_squares_of_the_stated_size(rng, tmp_path):
    counts = rng.poisson(1, (24, 24, 5))
    row, column = np.divmod(np.arange(24 * 24), 24)
    inside, barcodes = (row < 21), [f"s_008um_{r:05d}_{c:05d}-1" for r, c in zip(row, column, strict=True)]
    directory = tmp_path / "outs/binned_outputs/square_008um"
    matrix = sparse.csr_array(counts.reshape(-1, 5)[inside])
    write_matrix(directory / "filtered_feature_bc_matrix", matrix, np.array(barcodes)[inside], "ABCDE")
    for name in ("square_008um/spatial", "square_002um", "square_016um"):
        (directory.parent / name).mkdir()
    values = [barcodes, inside * 1, row, column, row * 8 * PIXELS_PER_MICRON, column * 8 * PIXELS_PER_MICRON]
    pd.DataFrame(dict(zip(HEADER, values, strict=True))).to_parquet(directory / "spatial/tissue_positions.parquet")
    (directory / "spatial/scalefactors_json.json").write_text(
        json.dumps({"bin_size_um": 8, "microns_per_pixel": 1 / PIXELS_PER_MICRON})
    )
    with open_counts(tmp_path, 24) as raw_counts:
        assert (raw_counts.matrix.toarray() == counts[:21].reshape(7, 3, 8, 3, 5).sum(axis=(1, 3)).reshape(-1, 5)).all()
        assert raw_counts.annotations.index[9] == "s_024um_00001_00001-1"
        np.testing.assert_allclose(raw_counts.slide.positions[9] * raw_counts.slide.microns_per_unit, [32, 32])
    with pytest.raises(sctumor.InputError, match="multiple"), open_counts(directory, 20):
        pass


def replace_positions(slide, positions, **uns):
    return anndata.AnnData(slide.X, slide.obs, slide.var, uns, obsm={} if positions is None else {"spatial": positions})


def test_the_scale_of_an_h5ad(slide):
    microns = slide.obsm["spatial"]
    library = {"lib": {"scalefactors": {"spot_diameter_fullres": 1.0}}}
    for sample, origin in (
        (build_test_sample(slide), "plausible spacing"),
        (build_test_sample(replace_positions(slide, microns / 100), microns_per_unit=100), "microns_per_unit"),
        (build_test_sample(replace_positions(slide, microns * 2, spatial=library)), "the slide's files"),
    ):
        np.testing.assert_allclose(sample.positions, microns, atol=1e-6)
        assert sample.record.slide.scale_from == origin
    for factor in (0.01, 2):  # array indices; pixels
        assert "no scale" in build_test_sample(replace_positions(slide, microns * factor)).record.slide.problem
    assert not build_test_sample(slide, assay="cells").is_slide


def test_tumor_fraction_and_regions_of_a_known_slide(slide, finished):
    spots = pd.read_csv(finished / "slide/cells.tsv", sep="\t", index_col="barcode")
    assert np.corrcoef(spots["tumor_fraction"], slide.obs["true_tumor_fraction"])[0, 1] > 0.9
    assert np.abs(spots["tumor_fraction"] - slide.obs["true_tumor_fraction"]).mean() < 0.12
    assert score_against_truth(slide.obs["malignant"], spots["call"])["f1"] > 0.85
    assert sorted(spots["region"].dropna().unique()) == [1, 2]
    assert (spots["region"].notna() == (spots["call"] == "malignant")).all()


def test_a_slide_of_normal_cells_has_no_tumor(healthy, rng):
    type_codes = pd.factorize(healthy.obs["cell_type"])[0]
    counts, _ = simulate_spots(
        healthy, type_codes, rng.dirichlet(np.full(type_codes.max() + 1, 0.4), 300), 5000, 0.5, rng
    )
    result = sctumor.run(anndata.AnnData(counts, var=healthy.var, obsm={"spatial": create_hexagonal_grid(300)}))
    assert (result.summary["verdict"], result.cells["tumor_fraction"].max()) == ("none_detected", 0)


@pytest.mark.parametrize("seed", range(5))
def test_regions_are_scipys_connected_components(seed):
    malignant = np.random.default_rng(seed).random((15, 15)) < 0.3
    regions = label_tumor_regions(np.argwhere(np.ones((15, 15))) * 200.0, malignant.ravel())
    expected = ndimage.label(malignant, np.ones((3, 3)))[0]
    assert len(set(zip(regions.fillna(0), expected.ravel(), strict=True))) == expected.max() + 1 == regions.max() + 1
    assert (np.diff(np.bincount(regions.dropna())[1:]) <= 0).all()


@pytest.mark.slow
def test_the_labelled_slides(shared):
    slides = [anndata.read_h5ad(path) for path in sorted(shared.glob("spatial/[hm]*.h5ad"))]
    assert (
        np.mean(
            [score_against_truth(slide.obs["malignant"], sctumor.run(slide).cells["call"])["f1"] for slide in slides]
        )
        >= 0.83
    )


def test_a_real_space_ranger_directory_of_healthy_tissue(shared):
    summary = sctumor.run(shared / "spatial/visium_placenta_spaceranger3").summary
    assert (summary["verdict"], summary["organism"]) == ("none_detected", "mouse")
    assert summary["slide"]["microns_per_unit"] == pytest.approx(100 / 21.378, rel=0.01)
