"""The exit status and message for each kind of exception. conf/base.config and sctumor-measure act on the status."""

import errno
import os
import re
from dataclasses import dataclass

from sctumor.schema.errors import InputError, SetupError

SYSTEM_ERROR, BAD_INPUT, DISK_FULL, INTERNAL_ERROR, OUT_OF_MEMORY = 1, 2, 28, 70, 137
# How torch, CUDA, C++, HDF5, the dynamic loader and threading report a failed allocation without a MemoryError.
ALLOCATION_FAILURE = re.compile(
    r"can(not|'t) allocate memory|not enough memory|out of memory|bad_alloc|_ALLOC_FAILED|memory allocation failed"
    r"|failed to map segment|can't start new thread",
    re.IGNORECASE,
)
# A reader that gets one of these has learned nothing about the file's content.
TRANSIENT_ERRNOS = (errno.EACCES, errno.EIO, errno.EMFILE, errno.ENFILE, errno.ESTALE, errno.ETIMEDOUT)


@dataclass(frozen=True)
class Fault:
    exit_status: int
    message: str
    is_cacheable: bool = False  # the input alone causes it, so a rerun would fail in the same way


def _list_causes(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_list_causes(error.__cause__ or error.__context__)]


def classify_error(error: Exception) -> Fault:
    """Readers wrap library errors in InputError, so the whole chain of causes is examined."""
    causes = _list_causes(error)
    library_text = " ".join(str(cause) for cause in causes if not isinstance(cause, InputError))
    if any(isinstance(cause, MemoryError) for cause in causes) or ALLOCATION_FAILURE.search(library_text):
        return Fault(OUT_OF_MEMORY, "Out of memory. Rerun with more.")
    for code in (errno.ENOSPC, errno.EDQUOT):
        if os.strerror(code) in library_text:  # HDF5 gives the errno only in its text
            return Fault(DISK_FULL, f"{os.strerror(code)}: the results cannot be written.")
    if isinstance(error, InputError):
        is_transient = any(isinstance(cause, OSError) and cause.errno in TRANSIENT_ERRNOS for cause in causes)
        return Fault(BAD_INPUT, str(error), not is_transient and not isinstance(error, SetupError))
    if isinstance(error, ModuleNotFoundError):
        return Fault(SYSTEM_ERROR, f"{error}. Install sctumor with the extra 'all'.")
    if isinstance(error, (OSError, ImportError)):
        return Fault(SYSTEM_ERROR, str(error))
    summary = " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return Fault(INTERNAL_ERROR, f"An internal error ({summary}).")
