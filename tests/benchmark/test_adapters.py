"""What the adapters pass to outside tools, which are replaced by mocks."""

import sys
from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import pytest

from sctumor.benchmark.catalog import Job, load_method


def create_job(directory, lineages, units="counts"):
    obs = pd.DataFrame({"lineage": lineages}, [f"cell{index}" for index in range(len(lineages))])
    anndata.AnnData(np.ones((len(obs), 2)), obs, uns={"units": units}).write_h5ad(directory / "counts.h5ad")
    return Job(directory / "counts.h5ad", training=[], model=directory, code=None, threads=1, seed=0)


@pytest.mark.parametrize("units", ["counts", "linear", "log"])
def test_aeacus_normalizes_any_units_to_cpm(units, tmp_path, monkeypatch):
    def create_profiler(adata, pretrain_dir, norm_type):
        adata.obs["malignancy_call"] = norm_type
        return SimpleNamespace(load=lambda: SimpleNamespace(profile=lambda: adata))

    monkeypatch.setitem(sys.modules, "aeacus", SimpleNamespace(Profiler=create_profiler))
    assert list(load_method("aeacus").predict(create_job(tmp_path, ["t"], units))) == ["cpm_log1p"]


@pytest.mark.parametrize(
    ("lineages", "expected"),
    [(["t", "epithelial", "other"], ["Normal", "Malignant", "Normal"]), (["t", "b"], ["Normal", "Normal"])],
)
def test_scmalignantfinder_classifies_only_epithelial_cells(lineages, expected, tmp_path, monkeypatch):
    def create_classifier(adata, **_):
        assert set(adata.obs["lineage"]) == {"epithelial"}
        adata.obs["scMalignantFinder_prediction"] = pd.Categorical(["Malignant"] * adata.n_obs)
        return SimpleNamespace(load=lambda: None, predict=lambda: adata)

    package = SimpleNamespace(classifier=SimpleNamespace(scMalignantFinder=create_classifier))
    monkeypatch.setitem(sys.modules, "scMalignantFinder", package)
    assert list(load_method("scmalignantfinder").predict(create_job(tmp_path, lineages))) == expected
