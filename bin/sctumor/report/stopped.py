"""Why a step left no result."""

from pathlib import Path

from sctumor.runtime.faults import INTERNAL_ERROR

MEMORY_EXIT_STATUSES, TIMEOUT_EXIT_STATUSES = (137, 104), (140, 143)
TRACE_HINT = "pipeline_info/execution_trace.txt names its folder, and -resume tries again."
STOPPED = "A task stopped"
MEMORY_CAUSE, TIME_CAUSE, INTERNAL_CAUSE = "as for lack of memory", "as at its time limit", "Please report it"
# The consequence of a failure, for the processes that have no section in the report.
AUXILIARY_PROCESSES = {"NORMALS": "lent no normal cells", "EXTRACT": "is not among the subpopulations"}


def _describe_note(note: Path) -> str:
    """`note` is <name>.<process>, which conf/base.config writes when it ignores a failed task."""
    status, attempts, memory, time, *output = note.read_text(encoding="utf-8").splitlines()
    cause = next((line.removeprefix("sctumor: ") for line in reversed(output) if line.strip()), "")[:300]
    if int(status) in MEMORY_EXIT_STATUSES:
        cause = f"It was killed, {MEMORY_CAUSE}, with {memory}"
    elif int(status) in TIMEOUT_EXIT_STATUSES:
        cause = f"It was ended from outside, {TIME_CAUSE} of {time}"
    elif int(status) == INTERNAL_ERROR:
        cause += f" {INTERNAL_CAUSE}"
    cause = cause.rstrip(".") or "It left no message, as when the work folder's disk is full"
    return f"{STOPPED}: {note.suffix[1:]}, with exit {status} on attempt {attempts}. {cause}. {TRACE_HINT}"


def explain_missing_result(failures: Path, stopped: Path, name: str, *processes: str) -> str:
    """The step's own reason in <name>.failed, or else the note on a failed task."""
    if (failure := failures / f"{name}.failed").exists():
        return failure.read_text(encoding="utf-8")
    notes = [note for process in processes if (note := stopped / f"{name}.{process}").exists()]
    return _describe_note(notes[0]) if notes else f"{STOPPED} before it finished. {TRACE_HINT}"


def describe_auxiliary_stops(stopped: Path) -> list[str]:
    return [
        f"  {note.stem} {consequence}. {_describe_note(note)}"
        for process, consequence in AUXILIARY_PROCESSES.items()
        for note in sorted(stopped.glob(f"*.{process}"))
    ]
