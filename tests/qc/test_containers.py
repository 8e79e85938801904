"""Zarr, MuData, older h5ad layouts, and archives."""

import gzip
import io
import tarfile
import tempfile
import zipfile

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from writers import write_h5ad, write_tenx_directory

from sctumor.io import archives
from sctumor.io.counts import read_counts
from sctumor.schema.errors import InputError


def test_a_zarr_store_is_read_unless_a_chunk_is_missing(tiny, tmp_path, assert_counts):
    tiny.copy().write_zarr(tmp_path / "s.zarr")
    assert_counts(tmp_path / "s.zarr", tiny)
    for path in (tmp_path / "s.zarr/X/data").rglob("0"):
        path.unlink()
    with pytest.raises(InputError, match="lacks some of its chunks"):
        read_counts(tmp_path / "s.zarr")


def test_mudata_gives_its_rna_with_the_shared_annotations(tiny, tmp_path, assert_counts):
    protein = anndata.AnnData(tiny.X[:, :2] * 9, tiny.obs, pd.DataFrame(index=["CD4", "CD19"]))
    with h5py.File(path := tmp_path / "s.h5mu", "w", userblock_size=512) as file:
        obs = tiny.obs.assign(rank=range(12))[::-1]
        for name, element in {"obs": obs, "var": tiny.var, "mod": {"prot": protein, "rna": tiny}}.items():
            anndata.io.write_elem(file, name, element)
    assert_counts(path, tiny)
    assert_counts(path, protein, layer="prot")
    assert list(read_counts(path).obs["rank"]) == list(range(12))


def test_seuratdisk_tables_need_no_encoding_attributes(tiny, tmp_path, assert_counts):
    path = write_h5ad(tiny, tmp_path, tiny.X.log1p(), raw=tiny)
    with h5py.File(path, "a") as file:
        for name, index in {"obs": tiny.obs_names, "raw/var": tiny.var_names}.items():
            del file[name]
            file[f"{name}/_index"] = list(index)
        file["obs/kind"], file["obs/__categories/kind"] = [1, 0] * 6, ["B cell", "T cell"]
    assert_counts(path, tiny)
    assert list(read_counts(path).obs["kind"]) == ["T cell", "B cell"] * 6


def test_an_h5ad_of_anndata_0_6(tiny, tmp_path, assert_counts):
    with h5py.File(tmp_path / "s.h5ad", "w") as file:
        file.create_group("X").update(data=tiny.X.data, indices=tiny.X.indices, indptr=tiny.X.indptr)
        file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=tiny.shape)
        for name, index in {"obs": tiny.obs_names, "var": tiny.var_names}.items():
            file[name] = np.array([(value,) for value in index], [("index", "S20")])
    assert_counts(tmp_path / "s.h5ad", tiny)


def test_another_hdf5_file_is_described(tmp_path):
    with h5py.File(tmp_path / "molecule_info.h5", "w") as file:
        file.update(barcodes=[1], umi=[1])
    with pytest.raises(InputError, match="holds barcodes, umi, and no known matrix"):
        read_counts(tmp_path / "molecule_info.h5")


@pytest.fixture
def temporary_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


@pytest.fixture
def members(tiny, tmp_path):
    (directory := tmp_path / "matrix").mkdir()
    return {
        f"run/outs/raw_feature_bc_matrix/{path.name}": path.read_bytes()
        for path in write_tenx_directory(tiny, directory).iterdir()
    }


def write_tar(path, members, mode="w:gz", links=()):
    with tarfile.open(path, mode) as archive:
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, str(target)
            archive.addfile(member)
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("write", [write_tar, write_zip, lambda path, members: write_tar(path, members, "w")])
def test_an_archive_gives_its_run_and_leaves_no_file(
    write, members, tiny, tmp_path, temporary_directory, assert_counts
):
    assert_counts(write(tmp_path / "archive", members | {"__MACOSX/run/._outs": b"x", "._run": b"x"}), tiny)
    assert list(temporary_directory.iterdir()) == []


def test_compressed_hdf5_is_read_up_to_a_limit_of_layers(tiny, tmp_path, assert_counts):
    path = write_h5ad(tiny, tmp_path)
    for _ in range(2):
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
        assert_counts(path, tiny)
    path.write_bytes(gzip.compress(gzip.compress(path.read_bytes())))
    with pytest.raises(InputError, match="packed more than 3 times"):
        read_counts(path)


@pytest.mark.parametrize("write", [write_tar, write_zip])
def test_a_member_is_never_written_outside(write, members, tmp_path, temporary_directory):
    with pytest.raises(InputError, match="leaves the archive"):
        read_counts(write(tmp_path / "archive", members | {"../../../outside": b"x"}))
    with pytest.raises(InputError, match="not one sample's counts"):
        read_counts(write(tmp_path / "archive", {str(tmp_path / "outside"): b"x", str(tmp_path / "other"): b"x"}))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["archive", "matrix", "temporary"]


def test_links_to_the_outside_are_not_followed(members, tiny, tmp_path, temporary_directory, assert_counts):
    (tmp_path / "notes").write_text("mine")
    links = [("run/link", tarfile.SYMTYPE, tmp_path), ("run/notes", tarfile.LNKTYPE, tmp_path / "notes")]
    overwrites = {"run/link/notes": b"x", "run/notes": b"x"}
    assert_counts(write_tar(tmp_path / "archive", members | overwrites, links=links), tiny)
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("write", [write_tar, write_zip])
def test_an_archive_past_a_limit_or_cut_short_is_refused(write, members, tmp_path, monkeypatch):
    path = write(tmp_path / "archive", {"large.mtx": bytes(100_000)} | members)
    for name, limit in {"MAX_MEMBERS": 3, "MAX_BYTES": 90_000}.items():
        with monkeypatch.context() as patch:
            patch.setattr(archives, name, limit)
            with pytest.raises(InputError, match="more than the limit"):
                read_counts(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_counts(path)
