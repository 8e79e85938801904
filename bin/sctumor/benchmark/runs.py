"""The outcome of each method on each sample."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.benchmark.plan import BenchmarkPlan
from sctumor.benchmark.predictions import read_predictions
from sctumor.benchmark.truth import TruthRecord, create_cell_names
from sctumor.report.plan import SampleRow
from sctumor.schema.errors import InputError

TIMED_OUT, COMMAND_NOT_FOUND = 124, 127  # exit statuses of `timeout`
MAX_NOTE_LENGTH = 300


@dataclass(frozen=True)
class Outcome:
    status: str  # ok, crashed, timed_out, unreadable, killed; or, if never run, not_installed, not_given, no_input
    note: str = ""
    calls: np.ndarray | None = None
    seconds: float = np.nan
    peak_memory_gb: float = np.nan


@dataclass(frozen=True)
class SampleRuns:
    row: SampleRow
    cells: pd.DataFrame  # TruthRecord.cells; empty if the sample failed
    note: str
    outcomes: dict[str, Outcome]  # by method


def _read_calls(path: Path, barcodes: pd.Index) -> Outcome:
    try:
        return Outcome("ok", calls=read_predictions(path, barcodes))
    except InputError as error:
        return Outcome("unreadable", str(error))


def _read_last_message(log_path: Path) -> str:
    """R ends its log with "Execution halted", after the error."""
    lines = map(str.strip, reversed(log_path.read_text(encoding="utf-8", errors="replace").splitlines()))
    return next((line for line in lines if line not in ("", "Execution halted")), "")[:MAX_NOTE_LENGTH]


def read_run_outcome(directory: Path, cell_count: int) -> Outcome:
    """`directory` has what sctumor-measure and the method wrote."""
    if not (directory / "run.tsv").exists():
        return Outcome("killed", "Its task was stopped by a memory or time limit, or by an error in sctumor.")
    exit_status, seconds, peak_bytes = map(float, (directory / "run.tsv").read_text().split())
    if exit_status == COMMAND_NOT_FOUND:
        return Outcome("not_installed", _read_last_message(directory / "log.txt"))
    if exit_status == 0:
        outcome = _read_calls(directory / "predictions.txt", create_cell_names(cell_count))
    elif exit_status == TIMED_OUT:
        outcome = Outcome("timed_out", "It reached benchmark_minutes.")
    else:
        outcome = Outcome("crashed", f"Exit {exit_status:.0f}. {_read_last_message(directory / 'log.txt')}")
    return replace(outcome, seconds=round(seconds, 1), peak_memory_gb=round(peak_bytes / 1e9, 2))


def read_sample_runs(row: SampleRow, plan: BenchmarkPlan, inputs: Path) -> SampleRuns:
    """`inputs` has truth/<id>.truth.json, runs/<id>.<method>/ and imports/<1, 2, ...>/<file>."""
    run_names, imported_names = [method.name for method in plan.methods], [entry.method for entry in plan.imports]
    if not (truth_path := inputs / f"truth/{row.id}.truth.json").exists():
        outcomes = dict.fromkeys(
            run_names + imported_names, Outcome("no_input", "The sample failed before the benchmark.")
        )
        return SampleRuns(row, pd.DataFrame(columns=["truth", "lineage"]), "", outcomes)
    truth = TruthRecord.parse_json(truth_path.read_bytes())
    cells = pd.DataFrame(truth.cells)
    outcomes = {name: read_run_outcome(inputs / f"runs/{row.id}.{name}", len(cells)) for name in run_names}
    outcomes |= dict.fromkeys(imported_names, Outcome("not_given", "No predictions are listed for this sample."))
    for number, entry in enumerate(plan.imports, 1):
        if entry.sample == row.sample:
            path = next((inputs / f"imports/{number}").iterdir())
            outcomes[entry.method] = _read_calls(path, pd.Index(cells["barcode"]))
    return SampleRuns(row, cells, truth.note, outcomes)
