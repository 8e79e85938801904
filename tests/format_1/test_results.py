"""Result directories of format 1 keep opening. Commit a534f08 wrote results.tar.xz from a cut of the demo data."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from sctumor import InputError, io, pl
from sctumor.cli import main


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format_1")
    with tarfile.open(Path(__file__).with_name("results.tar.xz")) as archive:
        archive.extractall(directory)
    return directory


@pytest.mark.parametrize("name", ["cells", "slide"])
def test_every_table_is_read_whole(name, stored):
    adata, directory = io.read_results(stored / name), stored / name
    state = adata.uns["sctumor"]
    assert json.loads(state["summary"]) == json.loads((directory / "summary.json").read_text())
    cells = pd.read_csv(directory / "cells.tsv", sep="\t", index_col="barcode")
    assert state["cells"]["call"].to_dict() == cells["call"].to_dict()
    passed = cells.query("call != 'filtered'")
    assert list(adata.obs["p_malignant"]) == list(passed["p_malignant"])
    assert list(adata.X.sum(axis=1).flat) == list(passed["total_counts"])
    assert list(state["segments"]["log2_ratio"]) == list(pd.read_csv(directory / "segments.seg", sep="\t")["seg.mean"])
    assert set(state["segments"]["clone"]) == set(state["arms"]["clone"]) == set(passed["clone"].dropna())
    assert pl.plot_cna_heatmap(adata).axes[0].images[0].get_array().shape[1] == adata.obsm["X_cnv"].shape[1]


def test_results_that_were_read_can_be_saved_and_written_again(stored, tmp_path):
    io.read_results(stored / "cells").write_h5ad(tmp_path / "saved.h5ad")
    io.write_results(io.read_counts(tmp_path / "saved.h5ad"), tmp_path / "again")
    for name in ("cells.tsv", "summary.json", "segments.seg"):
        assert (tmp_path / "again" / name).read_text() == (stored / "cells" / name).read_text()
    actual, expected = (
        pd.read_csv(path / "malignant_pseudobulk.tsv", sep="\t") for path in (tmp_path / "again", stored / "cells")
    )
    assert actual["counts"].equals(expected["counts"])
    renamed = dict(zip(expected["gene"], actual["gene"], strict=True))  # to current symbols
    assert (renamed["TMEM199"], renamed["MALAT1"]) == ("VMA12", "MALAT1")


def test_later_steps_run_on_them(stored, tmp_path):
    arguments = [f"--matched-cells={stored}/cells", "--cell-type-column=cell_type", "--permutations=19"]
    assert main(["spatial", f"{stored}/slide", f"--outdir={tmp_path}", *arguments]) == 0
    assert json.loads((tmp_path / "summary.json").read_text())["composition"]["reference"] == "cells"


def test_a_later_format_is_refused(stored, tmp_path):
    path = shutil.copytree(stored / "cells", tmp_path / "later") / "summary.json"
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(InputError, match="later version"):
        io.read_results(path.parent)
