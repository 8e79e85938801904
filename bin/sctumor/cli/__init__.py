"""The `sctumor` command. Only the module of the requested command is imported.

This file also runs in outside tools' environments, which have Python 3.11 and no click.
"""

import contextlib
import gc
import importlib
import logging
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from typing import NoReturn

from sctumor.cli.commands import ARGPARSE_COMMANDS, SUMMARIES, Invocation
from sctumor.runtime.faults import INTERNAL_ERROR, classify_error
from sctumor.runtime.temporary import install_signal_handlers


@contextlib.contextmanager
def _log_to_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("sctumor"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("sctumor: %(message)s"))
    previous_level = logger.level
    logger.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


def _run_argparse_command(name: str, argv: Sequence[str]) -> int:
    from argparse import ArgumentParser

    module = importlib.import_module(f"{__name__}.{name}")
    parser = ArgumentParser(prog=f"sctumor {name}", description=SUMMARIES[name], allow_abbrev=False)
    module.add_arguments(parser)
    module.main(parser.parse_args(argv))
    return 0


def _run_command(argv: Sequence[str], invocation: Invocation) -> int:
    if argv and argv[0] in ARGPARSE_COMMANDS:
        return _run_argparse_command(argv[0], argv[1:])
    from sctumor.cli.group import run_click_command

    return run_click_command(argv, invocation)


def main(argv: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    invocation = Invocation()
    try:
        with _log_to_stderr():
            return _run_command(argv, invocation)
    except Exception as error:
        fault = classify_error(error)
        with contextlib.suppress(OSError):  # the log may be on a full disk
            if fault.exit_status == INTERNAL_ERROR:
                traceback.print_exc()
            print(f"sctumor: {fault.message}", file=sys.stderr)
        if not fault.is_cacheable or invocation.failure_file is None:
            return fault.exit_status
        invocation.failure_file.write_text(fault.message, encoding="utf-8")
        return 0


def run_and_exit() -> NoReturn:
    """Skips the interpreter's shutdown: every file is closed, and unloading torch takes 0.5 s and 100 MB more."""
    install_signal_handlers()
    # Imports allocate a million long-lived objects, which the default threshold would make the collector rescan.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    argv = sys.argv[1:]
    # QC plots nothing, but igraph imports matplotlib if it can, which takes a quarter of a small sample's time.
    if argv[:1] == ["qc"]:
        sys.modules["matplotlib"] = None  # type: ignore[assignment]
    exit_status = main(argv)
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(exit_status)
