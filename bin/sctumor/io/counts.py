"""Open counts by what the file holds, whatever it is called, and leave on disk what can stay there."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import anndata
import h5py
from anndata import AnnData

from sctumor.io.archives import decompress_file, extract_tar, extract_zip, is_zipped_workbook
from sctumor.io.compression import open_decompressed
from sctumor.io.formats.containers import read_container
from sctumor.io.formats.h5ad import build_anndata, convert_anndata, has_data_frame_encoding, is_anndata_group
from sctumor.io.formats.raw_counts import ACCEPTED_FORMATS, RawCounts, ReadRequest
from sctumor.io.formats.run_directories import check_multi_pool, read_directory
from sctumor.io.formats.table import read_counts_table
from sctumor.io.workbook import is_workbook
from sctumor.runtime.temporary import create_temporary_directory
from sctumor.schema.arguments import check_layer, check_path
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.schema.types import FilePath

MAX_DEPTH = 16  # of directories and archives inside each other; it ends a cycle of symbolic links
MAX_ARCHIVE_DEPTH = 3
R_SIGNATURES = (b"X\n\0", b"RDX")
ZIP_SIGNATURE = b"PK\x03\x04"
# Inside a compressed file, these need a copy on disk: HDF5, MuData, zip, and gzip, bzip2 or xz again (GEO's .rds.gz).
SEEKABLE_SIGNATURES = (b"\x89HDF", b"MuData (", ZIP_SIGNATURE, b"\x1f\x8b", b"BZh9", b"\xfd7zXZ")
UNREADABLE = {
    b"%%MatrixMarket": "is a matrix without names. Give the directory that has its genes and barcodes too",
    b"BAM\1": "holds alignments, not counts. Give the aligner's output directory",
    b"PAR1": "is a Parquet file. Save the counts as h5ad or CSV",
    b"\x0b\x0e\x0a": "is a qs file. In R, save the object with saveRDS()",
}


class _CountsReader:
    """Files and temporary directories stay open until `stack` closes."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack, self.archive_depth = stack, 0

    def _create_directory(self, path: Path) -> Path:
        """Named as `path` is, so that error messages name the user's file."""
        self.archive_depth += 1
        if self.archive_depth > MAX_ARCHIVE_DEPTH:
            raise InputError(f"{path.name} is packed more than {MAX_ARCHIVE_DEPTH} times over. Unpack it.")
        directory = self.stack.enter_context(create_temporary_directory(Path(tempfile.gettempdir()))) / path.name
        directory.mkdir()
        return directory

    def _read_hdf5(self, path: Path, layer: str | None) -> RawCounts:
        file = self.stack.enter_context(h5py.File(path, locking=False))
        if isinstance(file.get("obs"), h5py.Dataset):  # before anndata 0.7, in a layout that only anndata knows
            file.close()
            return convert_anndata(read_whole_h5ad(path), layer)
        return read_container(file, path.name, layer)

    def _read_file(self, path: Path, request: ReadRequest) -> RawCounts:
        if h5py.is_hdf5(path):
            return self._read_hdf5(path, request.layer)
        with open_decompressed(path, float("inf")) as content:
            header = content.read(512)
        if not header:
            raise InputError(f"{path.name} is empty. Give {ACCEPTED_FORMATS}.")
        if header.startswith(R_SIGNATURES):
            from sctumor.io.formats.r_objects import read_r_file

            return read_r_file(path, request.layer)
        with path.open("rb") as file:
            is_zip = file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
        if is_workbook(path) and (not is_zip or is_zipped_workbook(path)):
            return read_counts_table(path, request.layer)
        if is_zip or header[257:262] == b"ustar":
            directory = self._create_directory(path)
            (extract_zip if is_zip else extract_tar)(path, directory)
            return self.read_path(directory, replace(request, root=directory))
        if header.startswith(SEEKABLE_SIGNATURES):
            return self.read_path(decompress_file(path, self._create_directory(path)), request)
        for signature, text in UNREADABLE.items():
            if header.startswith(signature):
                raise InputError(f"{path.name} {text}.")
        if b"\0" in header and not header.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise InputError(
                f"{path.name} is not text, since it has NUL bytes. It begins {header[:8]!r}. Give {ACCEPTED_FORMATS}."
            )
        return read_counts_table(path, request.layer)

    def read_path(self, path: Path, request: ReadRequest) -> RawCounts:
        if request.depth > MAX_DEPTH:
            raise InputError(f"{request.root.name} has no counts within {MAX_DEPTH} levels of directories.")
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        request, archive_depth = replace(request, depth=request.depth + 1), self.archive_depth
        raw = read_directory(path, request, self.read_path) if path.is_dir() else self._read_file(path, request)
        self.archive_depth = archive_depth
        return raw


@contextmanager
def open_counts(
    path: Path, bin_microns: int = Options.bin_microns, layer: str | None = None, *, allow_several_samples: bool = False
) -> Iterator[RawCounts]:
    """A run with several samples is refused unless `allow_several_samples`; its cells then have the column `sample`."""
    request = ReadRequest(path, bin_microns, layer, allow_several_samples)
    with ExitStack() as stack:
        try:
            check_multi_pool(path, request)
            raw = _CountsReader(stack).read_path(path, request)
        except InputError:
            raise
        except (OSError, EOFError, BadZipFile) as error:
            if getattr(error, "errno", None):  # the system's error, not a decoder's
                raise InputError(f"{path.name} cannot be read: {error}") from error
            raise InputError(f"{path.name} is damaged or cut short: {error}") from error
        except (LookupError, ValueError, OverflowError) as error:
            raise InputError(
                f"{path.name} does not have the structure that sctumor expects of its format ({error!r}). "
                f"Give {ACCEPTED_FORMATS}."
            ) from error
        yield raw


def is_h5ad(path: Path) -> bool:
    """Whether anndata reads all of the file correctly, which it does not of a MuData or some of SeuratDisk's."""
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, locking=False) as file:
        if not is_anndata_group(file) or "mod" in file:
            return False
        tables = [file[name] for name in ("obs", "var", "raw/var") if name in file]
        return all(isinstance(table, h5py.Dataset) or has_data_frame_encoding(table) for table in tables)


def read_whole_h5ad(path: Path, *, backed: bool = False) -> AnnData:
    with warnings.catch_warnings(action="ignore"):  # repeated names are allowed
        return anndata.read_h5ad(path, backed="r" if backed else None)


def read_counts(
    path: FilePath, *, layer: str | None = None, bin_microns: int = Options.bin_microns, backed: bool = False
) -> AnnData:
    """Read counts in any supported format, which is found from the content and not from the name.

    An h5ad is read with all its slots. A slide gets `obsm["spatial"]` and `uns["spatial"]`, as scanpy keeps them.

    Parameters
    ----------
    path
        A file, directory or archive in a format that docs/inputs.md lists.
    layer
        Read only this matrix, as X: `X`, `raw`, a layer, a Seurat assay, a modality or a STARsolo feature.
    bin_microns
        Visium HD: the side of the bins to analyze, a multiple of the slide's.
    backed
        Leave an h5ad's X on disk. `pp` and `tl` then stream it.
    """
    path, bin_microns = check_path("path", path), Options(bin_microns=bin_microns).bin_microns
    with open_counts(path, bin_microns, check_layer(layer)) as raw:  # it also checks an h5ad's size and shape
        if layer is not None or not is_h5ad(path):
            return build_anndata(raw)
    return read_whole_h5ad(path, backed=backed)
