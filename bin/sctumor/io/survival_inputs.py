"""What SCellBOW's commands read: result directories, and the h5ad files that one command writes for the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import anndata.io
import h5py
from anndata import AnnData

from sctumor.io.h5ad import finish_h5ad, read_anndata
from sctumor.io.output_files import write_file_atomically
from sctumor.io.step_files import open_step_file, write_slots
from sctumor.schema import keys
from sctumor.schema.errors import InputError
from sctumor.schema.survival_data import MalignantCells


def write_cells_file(path: Path, build_cells: Callable[[h5py.File], MalignantCells]) -> None:
    """`build_cells` streams the counts into the open file."""
    with write_file_atomically(path) as temporary_path, h5py.File(temporary_path, "w") as file:
        write_slots(build_cells(file).adata, file)


@contextmanager
def open_cells_file(path: Path, *, is_subsample: bool = False) -> Iterator[MalignantCells]:
    """The counts stay on disk, and are readable until the block ends."""
    command = "subpopulations --groups" if is_subsample else "extract"
    with open_step_file(path, command, f"{keys.STATE}/{keys.MALIGNANT_CELLS}") as file:
        cells = MalignantCells(read_anndata(file))
        if (cells.record.sizes is not None) != is_subsample or (not is_subsample and keys.SUBPOPULATION in cells.cells):
            raise InputError(f"{path} has malignant cells, but is not the output of `sctumor {command}`.")
        yield cells


def write_cohort_file(cohort: AnnData, path: Path) -> None:
    with write_file_atomically(path) as temporary_path, h5py.File(temporary_path, "w") as file:
        finish_h5ad(file, {"X": cohort.X})
        write_slots(cohort, file)


def read_cohort_file(path: Path) -> AnnData:
    with open_step_file(path, "cohort", f"{keys.STATE}/{keys.BULK_COHORT}") as file:
        return anndata.io.read_elem(file)
