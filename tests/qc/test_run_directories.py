"""The output directories of upstream tools. Every matrix that must not be chosen has other values."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from writers import write_tenx_directory, write_tenx_h5

import sctumor
from sctumor.cli import main
from sctumor.io.counts import open_counts, read_counts
from sctumor.io.formats.h5ad import convert_anndata
from sctumor.io.formats.hd_bins import expand_to_source_bins
from sctumor.schema.errors import InputError


def double_counts(adata):
    return anndata.AnnData(2 * adata.X, adata.obs, adata.var)


def write_matrix(adata, path):
    """10x HDF5 or a 10x directory, by the name."""
    if path.suffix == ".h5":
        path.parent.mkdir(parents=True, exist_ok=True)
        write_tenx_h5(adata, path.parent, 3).rename(path)
    else:
        path.mkdir(parents=True)
        write_tenx_directory(adata, path)


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize(
    ("expected", "others"),
    [
        ("outs/per_sample_outs/A/count/sample_feature_bc_matrix.h5", ["outs/multi/count/raw_feature_bc_matrix.h5"]),
        (
            "per_sample_outs/A/count/sample_filtered_feature_bc_matrix",
            ["per_sample_outs/A/count/sample_raw_feature_bc_matrix.h5"],
        ),
        ("outs/per_sample_outs/A/sample_filtered_feature_bc_matrix.h5", ["outs/filtered_feature_bc_matrix.h5"]),
        ("outs/count/filtered_feature_bc_matrix.h5", ["outs/count/raw_feature_bc_matrix.h5"]),
        ("outs/filtered_gene_bc_matrices_mex/GRCh38", ["outs/raw_gene_bc_matrices_mex/GRCh38"]),
        ("outs/segmented_outputs/filtered_feature_cell_matrix.h5", ["outs/segmented_outputs/raw_feature_cell_matrix"]),
        ("A_Solo.out/Gene/filtered", ["A_Solo.out/Gene/raw", "A_Solo.out/SJ/raw"]),
        ("GeneFull/filtered", ["Gene/filtered", "GeneFull/raw"]),
        ("download/GSM1.h5", []),
    ],
)
def test_a_run_gives_its_filtered_matrix(expected, others, tiny, tmp_path, assert_counts):
    write_matrix(tiny, tmp_path / expected)
    for name in others:
        write_matrix(double_counts(tiny), tmp_path / name)
    assert_counts(tmp_path, tiny)


def test_layer_chooses_a_starsolo_feature_and_multimappers_are_not_added(tiny, tmp_path, assert_counts):
    write_matrix(tiny, tmp_path / "Solo.out/Gene/raw")
    write_matrix(double_counts(tiny), tmp_path / "Solo.out/GeneFull/raw")
    io.mmwrite(tmp_path / "Solo.out/Gene/raw/UniqueAndMult-EM.mtx", 1.5 * tiny.X.T)
    assert_counts(tmp_path, tiny, layer="Gene")
    with pytest.raises(InputError, match="layer is 'Velocyto'"):
        read_counts(tmp_path, layer="Velocyto")


def test_the_samples_of_multi_are_named_in_a_refusal_or_split(tiny, tmp_path):
    outs, samples = tmp_path / "outs", {"A": tiny[:5], "B": tiny[5:]}
    write_matrix(tiny, outs / "filtered_feature_bc_matrix.h5")
    for name, sample in samples.items():
        write_matrix(sample, outs / f"per_sample_outs/{name}/sample_filtered_feature_bc_matrix.h5")
    (tmp_path / "staged.h5").symlink_to(outs / "filtered_feature_bc_matrix.h5")
    for path in (outs, tmp_path / "staged.h5"):
        with pytest.raises(InputError, match=r"2 samples: A, B.*split_by"):
            read_counts(path)
    assert main(["split", str(outs), "--split-by=sample", f"--outdir={tmp_path}/parts"]) == 0
    assert json.loads((tmp_path / "parts/parts.json").read_text()) == ["A", "B"]
    for index, sample in enumerate(samples.values()):
        part = anndata.read_h5ad(tmp_path / f"parts/{index}.h5ad")[:, tiny.var_names]
        pd.testing.assert_frame_equal(part.to_df(), sample.to_df(), check_dtype=False)


def test_aggr_gives_each_cell_its_library(tiny, tmp_path, read_frame):
    pooled = tiny.copy()
    pooled.obs_names = [f"cell{k}-{2 - k % 2}" for k in range(12)]
    write_matrix(pooled, tmp_path / "outs/count/filtered_feature_bc_matrix.h5")
    write_lines(tmp_path / "outs/aggregation.csv", ["sample_id,molecule_h5,site", "A,a.h5,liver", "B,b.h5,lung"])
    assert read_frame(tmp_path)[1].to_dict("list") == {"sample_id": ["B", "A"] * 6, "site": ["lung", "liver"] * 6}


def write_parse(adata, directory, samples):
    genes = [f"ENSG{k:011d},{name},hg38" for k, name in enumerate(adata.var_names)]
    write_lines(directory / "all_genes.csv", ["gene_id,gene_name,genome", *genes])
    cells = map(",".join, zip(adata.obs_names, np.resize(samples, adata.n_obs), strict=True))
    write_lines(directory / "cell_metadata.csv", ["bc_wells,sample", *cells])
    io.mmwrite(directory / "count_matrix.mtx", adata.X)


@pytest.mark.parametrize("gene_count", [12, 30])
def test_parse_has_cells_in_rows_even_in_a_square_matrix(gene_count, tiny, tmp_path, assert_counts):
    write_parse(tiny[:, :gene_count], tmp_path / "all-sample/DGE_filtered", ["A"])
    write_parse(double_counts(tiny), tmp_path / "all-sample/DGE_unfiltered", ["A"])
    assert_counts(tmp_path, tiny[:, :gene_count])


def test_the_samples_of_parse_are_not_pooled_silently(tiny, tmp_path, read_frame):
    write_parse(tiny, tmp_path, ["A", "B"])
    with pytest.raises(InputError, match="2 samples: A, B"):
        read_counts(tmp_path)
    assert list(read_frame(tmp_path, allow_several_samples=True)[1]["sample"]) == ["A", "B"] * 6


def split_molecules(adata):
    parts = np.random.default_rng(0).multinomial(adata.X.toarray(), [0.5, 0.3, 0.2])
    return [sparse.csr_matrix(parts[..., index]) for index in range(3)]


@pytest.mark.parametrize("workflow", ["standard", "nac", "nac with sums"])
def test_kallisto_gives_all_molecules_under_their_symbols(workflow, tiny, tmp_path, assert_counts):
    directory = tmp_path / "counts_unfiltered"
    write_lines(directory / "cells_x_genes.barcodes.txt", tiny.obs_names)
    write_lines(directory / "cells_x_genes.genes.txt", [f"ENSG{k:011d}.1" for k in range(tiny.n_vars)])
    write_lines(directory / "cells_x_genes.genes.names.txt", tiny.var_names)
    parts = dict(zip([".mature", ".nascent", ".ambiguous"], split_molecules(tiny), strict=True))
    sums = {".total": tiny.X, ".cell": parts[".mature"] + parts[".ambiguous"]}
    for suffix, matrix in {"standard": {"": tiny.X}, "nac": parts, "nac with sums": parts | sums}[workflow].items():
        io.mmwrite(directory / f"cells_x_genes{suffix}.mtx", matrix)
    assert_counts(tmp_path, tiny)
    if workflow != "standard":
        assert_counts(tmp_path, anndata.AnnData(parts[".mature"], tiny.obs, tiny.var), layer="mature")


@pytest.mark.parametrize("suffixes", [[""], ["", "-U", "-A"]])
def test_alevin_fry_gives_the_sum_of_the_splicing_states(suffixes, tiny, tmp_path, assert_counts):
    directory, ids = tmp_path / "af_quant/alevin", [f"ENSG{k:011d}" for k in range(tiny.n_vars)]
    write_lines(directory / "quants_mat_rows.txt", tiny.obs_names)
    write_lines(directory / "quants_mat_cols.txt", [name + suffix for suffix in suffixes for name in ids])
    write_lines(directory.parent / "gene_id_to_name.tsv", map("\t".join, zip(ids, tiny.var_names, strict=True)))
    io.mmwrite(directory / "quants_mat.mtx", sparse.hstack(split_molecules(tiny)) if suffixes[1:] else tiny.X)
    assert_counts(tmp_path, tiny)


def test_segmented_cells_are_at_the_centers_of_their_outlines(tiny, tmp_path):
    cells, square = tiny.copy(), np.array([[0, 0], [4, 0], [4, 2], [0, 2], [0, 0]])
    cells.obs_names = [f"cellid_{k:09d}-1" for k in range(12, 0, -1)]
    write_matrix(cells, tmp_path / "filtered_feature_cell_matrix.h5")
    features = [
        {"geometry": {"coordinates": [np.add(square, [10 * k, 0]).tolist()]}, "properties": {"cell_id": k}}
        for k in range(1, 15)
    ]
    write_lines(tmp_path / "cell_segmentations.geojson", [json.dumps({"features": features})])
    write_lines(tmp_path / "spatial/scalefactors_json.json", ['{"microns_per_pixel": 0.25}'])
    with open_counts(tmp_path) as raw:
        assert raw.slide.positions.tolist() == [[10 * k + 2, 1] for k in range(12, 0, -1)]
        assert raw.slide.microns_per_unit == 0.25
    assert convert_anndata(read_counts(tmp_path)).slide.is_segmented


def test_hd_squares_expand_to_the_bins_that_loupe_shows(tiny, tmp_path):
    bins, (rows, columns) = tiny.copy(), np.divmod(np.arange(12), 4)
    bins.obs_names = [f"s_008um_{row:05d}_{column:05d}-1" for row, column in zip(rows, columns, strict=True)]
    write_matrix(bins, tmp_path / "square_008um/filtered_feature_bc_matrix.h5")
    (tmp_path / "square_016um").mkdir()
    positions = [
        f"{name},{int(k > 0)},{rows[k]},{columns[k]},{rows[k]},{columns[k]}" for k, name in enumerate(bins.obs_names)
    ]
    write_lines(tmp_path / "square_008um/spatial/tissue_positions_list.csv", positions)
    squares = convert_anndata(read_counts(tmp_path, bin_microns=16))
    calls = pd.DataFrame({"call": list("abc")}, squares.annotations.index[:3])
    actual = expand_to_source_bins(calls, squares.slide.source_bins)["call"]
    assert actual.to_dict() == dict(zip(bins.obs_names[1:10], "abbaabbcc", strict=True))


@pytest.mark.slow
def test_loupe_csv_has_the_barcodes_of_the_run(small, tmp_path):
    bins, rows = anndata.AnnData(small.X, var=small.var), 2 * np.arange(small.n_obs) + 1
    bins.obs_names = [f"s_008um_{row:05d}_00001-1" for row in rows]
    write_matrix(bins, tmp_path / "square_008um/filtered_feature_bc_matrix.h5")
    positions = [f"{name},1,{row},1,{row},1" for name, row in zip(bins.obs_names, rows, strict=True)]
    write_lines(tmp_path / "square_008um/spatial/tissue_positions_list.csv", positions)
    cells = sctumor.run(tmp_path / "square_008um", outdir=tmp_path / "out", bin_microns=16, max_epochs=5).cells
    loupe = pd.read_csv(tmp_path / "out/loupe.csv")
    assert (list(loupe["Barcode"]), list(loupe["sctumor_call"])) == (list(bins.obs_names), list(cells["call"]))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["reads.bam", "notes.txt"], "holds notes.txt, reads.bam, which is not .* STARsolo"),
        (["A/matrix.mtx", "B/matrix.mtx"], "holds A/, B/"),
        (["A_matrix.mtx", "B_matrix.mtx"], "2 matrices: A_matrix.mtx, B_matrix.mtx"),
        (["A_counts.mtx", "A_barcodes.tsv", "B.mtx", "B_barcodes.tsv"], "2 matrices"),
        (["A_filtered_feature_bc_matrix.h5", "B_filtered_feature_bc_matrix.h5"], "several samples: A_"),
        (["matrix.mtx", "barcodes.tsv"], "genes beside it.* has barcodes.tsv, matrix.mtx"),
        (["alevin/quants_mat.gz", "alevin/quants_mat_rows.txt"], "--use-mtx"),
    ],
)
def test_a_directory_that_is_not_one_sample_is_described(names, message, tmp_path):
    for name in names:
        write_lines(tmp_path / name, ["x"])
    with pytest.raises(InputError, match=message):
        read_counts(tmp_path)


def test_a_cycle_of_links_is_refused(tmp_path):
    (tmp_path / "outs").symlink_to(tmp_path)
    with pytest.raises(InputError, match="no counts within"):
        read_counts(tmp_path)
