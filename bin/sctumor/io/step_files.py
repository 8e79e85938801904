"""The h5ad files that pass a sample from one step to the next. Only QC's has the counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import anndata
import h5py
import pandas as pd
from anndata import AnnData

from sctumor.io.h5ad import create_anndata, finish_h5ad, make_storable, read_anndata
from sctumor.io.output_files import write_file_atomically
from sctumor.schema import keys
from sctumor.schema.cell_types import CellTypeProfiles
from sctumor.schema.copy_number import ReferenceProfiles
from sctumor.schema.errors import InputError
from sctumor.schema.slots import add_columns, add_obsm, get_state, update_state


def write_slots(adata: AnnData, file: h5py.File) -> None:
    """Everything but X, which `file` has already if it is needed."""
    state = {key: make_storable(value) if key == keys.BARCODES else value for key, value in get_state(adata).items()}
    tables = {"obs": make_storable(adata.obs), "var": make_storable(adata.var)}
    finish_h5ad(file, tables | {"obsm": dict(adata.obsm), "uns": dict(adata.uns) | {keys.STATE: state}})


def write_cna_file(sample: AnnData, path: Path) -> None:
    state = {key: get_state(sample)[key] for key in (keys.QC_RECORD, keys.COPY_NUMBER)}
    obs, obsm = (
        sample.obs[[keys.BASELINE, keys.CNA_GROUP, keys.CNA_MEASURED]],
        {keys.COPY_RATIOS: sample.obsm[keys.COPY_RATIOS]},
    )
    with write_file_atomically(path) as partial, h5py.File(partial, "w") as file:
        write_slots(create_anndata(None, obs, None, obsm=obsm, uns={keys.STATE: state}), file)


@contextmanager
def open_step_file(path: Path, command: str, required_key: str) -> Iterator[h5py.File]:
    problem = f"{path} is missing, or is not the output of this version's `sctumor {command}`."
    if not h5py.is_hdf5(path):
        raise InputError(problem)
    with h5py.File(path, locking=False) as file:
        if f"uns/{required_key}" not in file:
            raise InputError(problem)
        yield file


@contextmanager
def open_step_files(qc_path: Path, cna_path: Path | None = None) -> Iterator[AnnData]:
    """The sample. Its counts stay on disk, and are readable until the block ends."""
    with open_step_file(qc_path, "qc", f"{keys.STATE}/{keys.BARCODES}") as file:
        sample = read_anndata(file)
        if cna_path is not None:
            with open_step_file(cna_path, "cna", f"{keys.STATE}/{keys.COPY_NUMBER}") as cna_file:
                added = read_anndata(cna_file)
            is_same_record = get_state(added)[keys.QC_RECORD] == get_state(sample)[keys.QC_RECORD]
            if not is_same_record or not added.obs_names.equals(sample.obs_names):
                raise InputError(f"{cna_path} was made from another QC file than {qc_path}.")
            add_columns(sample, added.obs)
            add_obsm(sample, keys.COPY_RATIOS, added.obsm[keys.COPY_RATIOS])
            update_state(sample, get_state(added))
        yield sample


def write_reference_profiles(profiles: ReferenceProfiles, path: Path) -> None:
    with write_file_atomically(path) as partial:
        profiles.to_anndata().write_h5ad(partial)


def read_reference_profiles(path: Path) -> ReferenceProfiles:
    with open_step_file(path, "normals", "source") as file:
        return ReferenceProfiles.from_anndata(anndata.io.read_elem(file))


def write_cell_type_profiles(profiles: CellTypeProfiles, path: Path) -> None:
    levels = profiles.levels
    entries = {"name": profiles.name, "levels": levels.to_numpy()}
    names = {"genes": list(levels.index), "cell_types": list(levels.columns), "markers": list(profiles.markers)}
    with write_file_atomically(path) as partial:
        AnnData(uns=entries | names).write_h5ad(partial)


def read_cell_type_profiles(path: Path) -> CellTypeProfiles:
    with open_step_file(path, "profiles", "cell_types") as file:
        entries = anndata.io.read_elem(file["uns"])
    levels = pd.DataFrame(entries["levels"], entries["genes"], entries["cell_types"])
    return CellTypeProfiles(levels, entries["name"], tuple(entries["markers"]))
