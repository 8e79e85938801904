"""Temporary directories that are removed after an exception, and also when a signal ends the command."""

import contextlib
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FrameType

SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_CLEANUPS: list[Callable[[], None]] = []
_UNINTERRUPTED = threading.Lock()


@contextlib.contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    """A hidden directory in `parent`. If `parent` had to be created and is left empty, it is removed too."""
    created = [path for path in (parent, *parent.parents) if not path.exists()]
    directory: Path | None = None

    def remove_directories() -> None:
        if directory is not None:
            renamed = directory.with_name(f"{directory.name}.removed")
            with contextlib.suppress(OSError):
                directory.rename(renamed)  # worker threads can then create no more files in it
            for path in (renamed, directory):
                shutil.rmtree(path, ignore_errors=True)
        with contextlib.suppress(OSError):
            for path in created:
                path.rmdir()

    _CLEANUPS.append(remove_directories)
    try:
        parent.mkdir(parents=True, exist_ok=True)
        directory = Path(tempfile.mkdtemp(prefix=".partial.", dir=parent))
        yield directory
    finally:
        remove_directories()  # not in a thread, since none may start after an allocation failure
        _CLEANUPS.remove(remove_directories)


def run_uninterrupted(function: Callable[[], None]) -> None:
    """Python handles signals in the main thread only, so `function` completes in another before the process ends."""

    def run_locked() -> None:
        with _UNINTERRUPTED:
            function()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(run_locked).result()


def _exit_on_signal(number: int, _frame: FrameType | None) -> None:
    """It raises no KeyboardInterrupt, which a destructor would print and an extension's import would convert."""
    for other in SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    with _UNINTERRUPTED:
        for cleanup in reversed(_CLEANUPS):
            cleanup()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
        os._exit(128 + number)  # a container's first process is immune to the default action


def install_signal_handlers() -> None:
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _exit_on_signal)
