"""Writing results so that no partial file passes for a result, and no file of the user's is lost.

A manifest in each output directory has the owner and checksum of every file that sctumor wrote there. A rerun replaces
its own unchanged files, moves edited ones to previous/, and refuses to touch any other.
"""

import json
import logging
import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sctumor.runtime.temporary import create_temporary_directory, run_uninterrupted
from sctumor.schema.errors import InputError

MANIFEST_NAME = ".sctumor-manifest.json"
CHUNK_BYTES = 1 << 20

logger = logging.getLogger(__name__)


def compute_checksum(path: Path) -> str:
    """Size and CRC-32, which detect any accidental change at several GB/s."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"


def refuse_overwrite(output: Path, *inputs: Path | None) -> None:
    if any(path is not None and output.exists() and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"The output {output} would overwrite an input. Choose another path or sample name.")


@contextmanager
def write_file_atomically(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` only if the block finishes."""
    with create_temporary_directory(path.parent) as directory:
        yield directory / path.name
        (directory / path.name).replace(path)


@dataclass(frozen=True)
class OutputDirectory:
    path: Path
    owner: str  # the step and its sample. Another owner's files are moved to previous/, never deleted
    marker: str  # the file that is written last, and shows that the result is complete
    inputs: Collection[Path | None] = ()
    outdated: Collection[str] = ()  # files that an earlier result may have and this one may lack

    def _read_manifest(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads((self.path / MANIFEST_NAME).read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            return {}

    def list_own_files(self) -> list[str]:
        """The files of this owner's earlier result."""
        return [name for name, (owner, _) in self._read_manifest().items() if owner == self.owner]

    def _has_unlisted_result(self, manifest: Collection[str]) -> bool:
        """Format 1 had no manifest, and a copy made with `cp *` lacks it."""
        marker = self.path / self.marker
        if self.marker in manifest or not marker.is_file():
            return False
        return marker.suffix != ".json" or b'"format_version"' in marker.read_bytes()

    def check_names(self, names: Iterable[str]) -> list[str]:
        """Refuse to write `names` over an input or a user's file. Returns the earlier files that writing displaces."""
        manifest = self._read_manifest()
        is_unlisted = self._has_unlisted_result(manifest)
        existing = [name for name in names if os.path.lexists(self.path / name)]
        outdated = [name for name in self.outdated if is_unlisted or name in manifest]
        displaced = sorted({*existing, *(name for name in outdated if os.path.lexists(self.path / name))})
        for name in displaced:
            refuse_overwrite(self.path / name, *self.inputs)
        if not is_unlisted and (foreign := [name for name in existing if name not in manifest]):
            raise InputError(
                f"{self.path} has {', '.join(sorted(foreign))}, which sctumor did not write and this run would "
                "replace. Choose another output directory."
            )
        return displaced

    @contextmanager
    def stage_files(self) -> Iterator[Path]:
        """A temporary directory whose files move into this one if the block finishes."""
        if os.path.lexists(self.path) and not self.path.is_dir():
            raise InputError(f"The output directory {self.path} is a file. Choose another path.")
        with create_temporary_directory(self.path) as staging:
            yield staging
            files = [path for path in staging.rglob("*") if path.is_file()]
            entries = {str(path.relative_to(staging)): [self.owner, compute_checksum(path)] for path in files}
            manifest, displaced = self._read_manifest(), self.check_names(entries)
            kept = [name for name in displaced if not self._is_unchanged(name, manifest.get(name))]
            manifest = {name: entry for name, entry in manifest.items() if name not in displaced} | entries
            (staging / MANIFEST_NAME).write_text(json.dumps(manifest, indent=1, sort_keys=True))
            run_uninterrupted(lambda: self._commit_files(staging, entries, displaced, kept))

    def _is_unchanged(self, name: str, entry: list[str] | None) -> bool:
        path = self.path / name
        return path.is_file() and not path.is_symlink() and entry == [self.owner, compute_checksum(path)]

    def _commit_files(self, staging: Path, names: Iterable[str], displaced: list[str], kept: list[str]) -> None:
        archive = self.path / "previous" / f"{datetime.now():%Y-%m-%d_%H%M%S_%f}"
        for name in sorted(displaced, key=lambda name: name != self.marker):
            if name in kept:
                _move_file(self.path / name, archive / name)
            else:
                (self.path / name).unlink()
        for name in (MANIFEST_NAME, *sorted(names, key=lambda name: name == self.marker)):
            _move_file(staging / name, self.path / name)
        if kept:
            logger.warning("Edited or earlier files were moved to %s: %s", archive, ", ".join(kept))


def _move_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
