"""Finding a tool's files whatever their prefix, letter case and compression."""

from pathlib import Path

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def strip_compression_suffix(path: Path) -> str:
    """The name in lower case."""
    return (path.stem if path.suffix in COMPRESSION_SUFFIXES else path.name).lower()


def list_entries(directory: Path) -> list[Path]:
    """Without hidden files and the resource forks that macOS adds to an archive."""
    return [path for path in sorted(directory.iterdir()) if not path.name.startswith((".", "__MACOSX"))]


def find_files(directory: Path, *endings: str) -> list[Path]:
    """Entries with any prefix, such as GEO's, and any compression. One that is there twice counts once."""
    matches = {strip_compression_suffix(path): path for path in list_entries(directory)}
    return [path for name, path in matches.items() if name.endswith(endings)]
