"""The table in which an analyst overrides calls."""

from pathlib import Path

from sctumor.io.tables import read_rows
from sctumor.schema.constants import CALLS
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name, normalize_label
from sctumor.schema.overrides import TARGETS, Override


def read_overrides(path: Path) -> list[Override]:
    header, rows = read_rows(path, ["sample", "call"])
    calls: dict[tuple[str, str, str], str] = {}
    problems = []
    for line, values in rows.items():
        row = dict(zip(map(normalize_column_name, header), values, strict=False))
        targets = [name for name in TARGETS if normalize_label(row.get(name, "")) not in ("", "na", "n/a", "nan")]
        call = normalize_label(row.get("call", ""))
        if len(targets) != 1 or not row.get("sample"):
            problems.append(f"row {line}: give the sample and exactly one of {', '.join(TARGETS)}.")
        elif call not in CALLS[:3]:
            problems.append(f"row {line}: the call is '{row.get('call', '')}'; use one of {', '.join(CALLS[:3])}.")
        else:
            value = row[targets[0]] if targets[0] == "barcode" else normalize_label(row[targets[0]])
            if calls.setdefault((row["sample"], targets[0], value), call) != call:
                problems.append(f"row {line}: an earlier row gives {targets[0]} {value} another call.")
    if problems:
        raise InputError("\n  ".join([f"{path.name} has {len(problems)} problem(s):", *problems[:50]]))
    return [Override(*key, call) for key, call in calls.items()]


def read_sample_overrides(path: Path | None, sample: str) -> list[Override]:
    all_overrides = [] if path is None else read_overrides(path)
    sample_overrides = [
        override for override in all_overrides if normalize_label(override.sample) == normalize_label(sample)
    ]
    if all_overrides and not sample_overrides:
        raise InputError(
            f"The overrides have no row for the sample '{sample}'. The first is '{all_overrides[0].sample}'."
        )
    return sample_overrides
