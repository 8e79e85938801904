"""Reading a file, compressed or not, up to a limit on its unpacked size."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from sctumor.schema.errors import InputError

# After this many bytes the total is extrapolated from the compression ratio, so that a refusal takes seconds.
FORECAST_BYTES = 200_000_000
MAX_LINE_CHARACTERS = 500_000_000
BLOCK_BYTES = 1 << 21


class _SizeLimitedReader(io.RawIOBase):
    def __init__(self, path: Path, compressed: IO[bytes], content: IO[bytes], limit: float) -> None:
        self.name, self.size = path.name, path.stat().st_size
        self.packed, self.content, self.limit, self.count = compressed, content, limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self.content.readinto(buffer)  # type: ignore[attr-defined]
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise InputError(f"{self.name} is damaged or cut short: {error}") from error
        self.count += size
        forecast = self.count * self.size / max(self.packed.tell(), 1) if self.count > FORECAST_BYTES else 0
        if max(self.count, self.size, forecast) > self.limit:
            raise InputError(f"{self.name} holds more than the limit of {self.limit / 1e9:g} GB for its format.")
        return size


@contextmanager
def open_decompressed(path: Path, limit: float) -> Iterator[io.BufferedReader]:
    from xopen import xopen

    try:
        compressed = path.open("rb")
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error
    with compressed, xopen(compressed, "rb", threads=0) as content:
        yield io.BufferedReader(_SizeLimitedReader(path, compressed, content, limit), 1 << 16)


@contextmanager
def require_utf8(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from error


def _check_line_length(path: Path, length: int) -> None:
    if length == MAX_LINE_CHARACTERS:
        raise InputError(f"{path.name} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters.")


def iterate_lines(path: Path, limit: float) -> Iterator[str]:
    with open_decompressed(path, limit) as content, require_utf8(path):
        text = io.TextIOWrapper(content, "utf-8-sig")
        while line := text.readline(MAX_LINE_CHARACTERS):
            _check_line_length(path, len(line))
            yield line


def iterate_line_blocks(path: Path, limit: float) -> Iterator[bytes]:
    """Whole lines, undecoded, each ending in a line feed. A CR LF gives an empty line too."""
    with open_decompressed(path, limit) as content:
        block = content.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        while block:
            remainder = content.readline(MAX_LINE_CHARACTERS)
            _check_line_length(path, len(remainder))
            yield b"".join([block, remainder, b"\n"]).replace(b"\r", b"\n")
            block = content.read(BLOCK_BYTES)
