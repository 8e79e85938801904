"""Unpacking tar and zip archives and compressed files into a directory, within limits on size."""

import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from sctumor.io.compression import open_decompressed
from sctumor.schema.errors import InputError

MAX_BYTES = 50e9
MAX_MEMBERS = 200_000  # a Zarr store has a file for each chunk
# Reads, alignments and full-size images, which are most of a run's directory and which no reader opens.
SKIPPED_SUFFIXES = {".bam", ".bai", ".cram", ".bus", ".rad", ".fastq", ".fq", ".cloupe", ".tif", ".tiff", ".btf"}


def _check_limits(path: Path, member_count: int, byte_count: int) -> None:
    if member_count > MAX_MEMBERS:
        raise InputError(f"{path.name} has more than the limit of {MAX_MEMBERS:,} files for an archive. Unpack it.")
    if byte_count > MAX_BYTES:
        raise InputError(f"{path.name} holds more than the limit of {MAX_BYTES / 1e9:g} GB for an archive. Unpack it.")


def _is_needed(path: Path, member_name: str) -> bool:
    member = PurePosixPath(member_name)
    if ".." in member.parts:
        raise InputError(f"{path.name} has a member whose path leaves the archive: {member_name!r}. Pack it again.")
    return member.suffix not in SKIPPED_SUFFIXES and member.with_suffix("").suffix not in (".fastq", ".fq")


def extract_tar(path: Path, directory: Path) -> None:
    """Symbolic links and devices are left out, so every member is a plain file inside `directory`."""
    byte_count, extracted_names = 0, set()
    with open_decompressed(path, MAX_BYTES) as content:
        try:
            with tarfile.open(fileobj=content, mode="r|", bufsize=1 << 16) as archive:
                for member_count, member in enumerate(archive, 1):
                    _check_limits(path, member_count, byte_count := byte_count + member.size)
                    is_file = member.isfile() or (member.islnk() and member.linkname in extracted_names)
                    if is_file and _is_needed(path, member.name):
                        archive.extract(member, directory, set_attrs=False, filter="data")
                        extracted_names.add(member.name)
        except tarfile.TarError as error:
            raise InputError(f"{path.name} is damaged or cut short: {error}") from error
        while content.read(1 << 20):  # the checksum is at the end of the compressed stream
            pass


def is_zipped_workbook(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())


def extract_zip(path: Path, directory: Path) -> None:
    """zipfile creates no links, drops a leading slash, and reads no more of a member than its stated size."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check_limits(path, len(members), sum(member.file_size for member in members))
            needed = [member for member in members if not member.is_dir() and _is_needed(path, member.filename)]
            archive.extractall(directory, needed)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path.name} is damaged or cut short: {error}") from error
    except RuntimeError as error:  # a password, or a compression method that zipfile lacks
        raise InputError(f"{path.name} cannot be unpacked: {error}. Unpack it, and give the directory.") from error


def decompress_file(path: Path, directory: Path) -> Path:
    with open_decompressed(path, MAX_BYTES) as content, (directory / path.stem).open("wb") as file:
        shutil.copyfileobj(content, file)
    return directory / path.stem
