"""The plan that Nextflow executes. Each step has its own arguments and code digest, so -resume reruns the least."""

import base64
import csv
import io
import shlex
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from sctumor.cli.commands import SUMMARIES
from sctumor.io.overrides import read_overrides
from sctumor.io.sheet import Problem, Row, SampleIndex, Sheet
from sctumor.runtime.digests import ImportGraph
from sctumor.schema.columns import COLUMNS
from sctumor.schema.constants import get_directory_name
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label
from sctumor.schema.options import Options
from sctumor.schema.overrides import TARGETS, Override

SAMPLE_STEPS = (
    "split", "qc", "normals", "cna", "call", "explain", "export", "method", "measure", "signals", "spatial", "extract",
)  # fmt: skip
STEPS = (*SAMPLE_STEPS, "profiles", "integrate", "pretrain", "subpopulations", "cohort", "survival")
# The pipeline does not use `run`, never caches `software`, and gives the two planning commands a digest of all of bin/.
COMMANDS_WITHOUT_DIGEST = ("run", "software", "check", "methods")
METHOD_CATALOG, METHODS_PACKAGE = "sctumor.benchmark.catalog", "sctumor.benchmark.methods"


class PlannedSample(Struct):
    row: int
    id: str  # the name of its directories and files
    sample: str
    patient: str
    condition: str
    patient_key: str
    patient_sample_count: int  # the samples that share normal cells with it, itself included
    matched: str | None  # the id of a slide's single-cell reference
    unmatched_arguments: str  # for the spatial step, if that reference has no results
    is_declared_slide: bool
    split: bool
    part: tuple[str, int] | None
    overrides: str
    files: dict[str, str]
    arguments: dict[str, str]


class Plan(Struct):
    samples: list[PlannedSample]
    arguments: dict[str, str]  # by step, for the tasks that belong to no row
    problems: list[Problem]
    digests: dict[str, str]


def format_shell_arguments(values: Mapping[str, object]) -> str:
    """Quoted here, once, so that a shell never interprets text from a sheet."""
    return shlex.join(f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None)


def group_overrides_by_sample(path: Path | None, sheet: Sheet) -> dict[str, list[Override]]:
    groups, index = dict[str, list[Override]](), SampleIndex(sheet.rows)
    for override in [] if path is None else read_overrides(path):
        if index.find_row(override.sample) is None:
            raise InputError(f"The overrides name the sample '{override.sample}', which is not in the sheet.")
        groups.setdefault(normalize_label(override.sample), []).append(override)
    return groups


def _encode_overrides(overrides: list[Override]) -> str:
    """One sample's table in base64, which Nextflow can hash and a shell can pass unquoted."""
    table = io.StringIO()
    writer = csv.DictWriter(table, ["sample", "call", *TARGETS])
    writer.writeheader()
    writer.writerows({"sample": entry.sample, "call": entry.call, entry.target: entry.value} for entry in overrides)
    return base64.b64encode(table.getvalue().encode()).decode() if overrides else ""


def list_step_files(graph: ImportGraph) -> dict[str, set[Path]]:
    """The files that can affect each command's output, and under `method:<name>` each benchmark method's."""
    # The catalog loads every method, but only `score` reads more than the one that it runs.
    step_files = {
        name: graph.list_files([f"sctumor.cli.{name}"], [] if name == "score" else [METHOD_CATALOG])
        for name in SUMMARIES
        if name not in COMMANDS_WITHOUT_DIGEST
    }
    shared_files = step_files.pop("method")
    for package, _, name in (module.rpartition(".") for module in sorted(graph.modules)):
        if package == METHODS_PACKAGE:
            step_files[f"method:{name}"] = shared_files | graph.list_files([f"{package}.{name}"], [METHOD_CATALOG])
    return step_files


def compute_step_digests(graph: ImportGraph) -> dict[str, str]:
    return {step: graph.compute_digest(files) for step, files in list_step_files(graph).items()}


def _get_patient_key(row: Row) -> str:
    return normalize_label(row.values.get("patient", ""))


def build_plan(sheet: Sheet, options: Options, overrides: dict[str, list[Override]]) -> Plan:
    index, step_options = SampleIndex(sheet.rows), {step: options.get_step_options(step) for step in STEPS}
    patient_sample_counts = Counter(_get_patient_key(row) for row in sheet.rows if "split_by" not in row.values)

    def plan_sample(row: Row) -> PlannedSample:
        values, patient_key = row.values, _get_patient_key(row)
        matched_row = index.find_row(values["matched_cells"]) if "matched_cells" in values else None
        matched_id = get_directory_name(matched_row.sample) if matched_row else None
        problem = matched_id and f"The matched cells, {matched_id}, failed, so the built-in panel is the reference."
        return PlannedSample(
            row=row.line,
            id=get_directory_name(row.sample),
            sample=row.sample,
            patient=values.get("patient", ""),
            condition=values.get("condition", ""),
            patient_key=patient_key,
            patient_sample_count=patient_sample_counts[patient_key] if patient_key else 1,
            matched=matched_id,
            unmatched_arguments=format_shell_arguments({"problem": problem}),
            is_declared_slide=matched_id is not None or values.get("assay") == "spatial",
            split="split_by" in values,
            part=row.part,
            overrides=_encode_overrides(overrides.get(normalize_label(row.sample), [])),
            files={name: value for name, value in values.items() if COLUMNS[name].is_file},
            arguments={
                step: format_shell_arguments(
                    {name: value for name, value in values.items() if step in COLUMNS[name].steps} | step_options[step]
                )
                for step in SAMPLE_STEPS
            },
        )

    return Plan(
        samples=list(map(plan_sample, sheet.rows)),
        arguments={step: format_shell_arguments(step_options[step]) for step in STEPS},
        problems=sheet.problems,
        digests=compute_step_digests(ImportGraph()),
    )
