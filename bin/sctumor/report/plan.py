"""The rows of the plan that `sctumor check --plan` writes. Keys that only Nextflow reads are ignored."""

from pathlib import Path

from sctumor.schema.summary import Record


class SampleRow(Record, frozen=True):
    id: str  # the sample's name in paths
    sample: str
    patient: str = ""
    condition: str = ""
    patient_key: str = ""  # `patient` without letter case or spacing


class _Plan(Record, frozen=True):
    samples: list[SampleRow]


def read_sample_rows(plan_path: Path) -> list[SampleRow]:
    return _Plan.parse_json(plan_path.read_bytes()).samples
