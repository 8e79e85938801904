"""Files that R wrote: r_files/make.R."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import sctumor
from sctumor.io.counts import open_counts
from sctumor.schema.errors import InputError

FILES = Path(__file__).with_name("r_files")
CELL, GENE = np.ogrid[1:25, 1:61]


@pytest.mark.parametrize(
    "name", ["seurat4.rds", "seurat5.rds", "seurat5_split.rds", "experiment.RData", "sparse.rds", "frame.rds"]
)
def test_each_kind_of_object_gives_its_counts_names_and_annotations(name):
    with open_counts(FILES / name) as raw:
        assert (raw.matrix.toarray() == GENE * CELL % 7 * ((GENE + CELL) % 3 == 0)).all()
        assert list(raw.gene_names) == [f"ZNF{k}" for k in range(201, 261)]
        assert list(raw.annotations.index) == [f"cell{k}-1" for k in range(1, 25)]
        assert raw.slide is None
        if name.startswith(("seurat", "experiment")):
            assert list(raw.annotations["kind"][:2]) == ["T cell", "épithélial"]
            assert list(raw.annotations["donor"].isna()[:3]) == [False, False, True]
            assert list(raw.annotations["rank"]) == list(range(1, 25))


@pytest.mark.parametrize("name", ["seurat4.rds", "seurat5.rds"])
def test_layer_chooses_an_assay(name):
    with open_counts(FILES / name, layer="ADT/counts") as raw:
        assert (raw.matrix.toarray() == (GENE * CELL % 7 * ((GENE + CELL) % 3 == 0))[:, :3] + 1).all()


def test_two_objects_or_half_a_file_are_refused(tmp_path):
    with (
        pytest.raises(InputError, match="2 objects that could be the counts: seurat, experiment"),
        open_counts(FILES / "two.RData"),
    ):
        pass
    for name in ("sparse.rds", "seurat5.rds"):
        content = (FILES / name).read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) // 2])
        with pytest.raises(InputError, match="cut short"), open_counts(tmp_path / name):
            pass


@pytest.mark.slow
@pytest.mark.parametrize(
    ("native", "clean"),
    [
        ("single_cell_data_2.RData", "Wu2021_CID4465"),
        ("peng_sub.RDS", "Peng2019_pooled-fewgenes"),
        ("exp.rawdata.rda", "Gao2021_copykat-example"),
        ("sc_dropseq.count.csv.gz", "Tian2019_3lines-dropseq"),
        ("oligodendroglioma_expression_downsampled.counts.matrix.gz", "Tirosh2016_oligodendroglioma"),
        ("GSE81861_CRC_NM_all_cells_COUNT.csv.gz", "Li2017_normal-mucosa"),
    ],
)
def test_published_files_give_the_calls_of_their_h5ad(native, clean, shared):
    expected = sctumor.run(anndata.read_h5ad(shared / f"cells/{clean}.h5ad")).cells["call"]
    pd.testing.assert_series_equal(sctumor.run(shared / "native" / native).cells["call"], expected, check_index=False)
