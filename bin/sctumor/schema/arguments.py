"""Checks of the Python API's arguments, which run before any work."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import overload

from anndata import AnnData

from sctumor.schema.errors import InputError
from sctumor.schema.types import FilePath


def check_anndata(name: str, value: object) -> None:
    if not isinstance(value, AnnData):
        raise InputError(
            f"{name} is a {type(value).__name__}; it must be an AnnData. sctumor.io.read_counts reads files."
        )


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """None stands for the default."""
    if value not in (None, *choices):
        raise InputError(f"{name} is {value!r}; use one of {', '.join(choices)}.")


@overload
def check_path(name: str, value: FilePath) -> Path: ...
@overload
def check_path(name: str, value: FilePath | None) -> Path | None: ...
def check_path(name: str, value: FilePath | None) -> Path | None:
    """The path of an existing file or directory, or None."""
    if value is None:
        return None
    if not isinstance(value, str | PathLike):
        raise InputError(f"{name} is a {type(value).__name__}; it must be a path.")
    if not (path := Path(value)).exists():
        raise InputError(f"{name} is {path}, which does not exist.")
    return path


def check_counts_source(name: str, value: AnnData | FilePath | None) -> AnnData | Path | None:
    return value if isinstance(value, AnnData) else check_path(name, value)


def join_strings(name: str, value: str | Sequence[str] | None, separator: str) -> str | None:
    """The text of an option that the Python API also accepts as a sequence. `name` is the parameter."""
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, Sequence) or not all(isinstance(item, str) for item in value):
        raise InputError(f"{name} is {value!r}; it must be a string or a sequence of strings.")
    return separator.join(value)


def check_layer(layer: object) -> str | None:
    if layer is None or (isinstance(layer, str) and layer):
        return layer
    raise InputError(f"layer is {layer!r}; it must be the name of a matrix, such as 'counts', 'X' or 'raw'.")
