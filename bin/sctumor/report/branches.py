"""The records that the optional branches pass to the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sctumor.report.stopped import explain_missing_result
from sctumor.schema.cohort import MIN_SAMPLES, CohortSummary
from sctumor.schema.spatial import SpatialSummary
from sctumor.schema.summary import Record
from sctumor.schema.survival import SubpopulationSummary, ValidationSummary


class UnrankedSummary(Record, frozen=True):
    """survival/validation.json, where the branch was requested and has no result."""

    format_version: int
    ranked: bool
    why: str


def _read_optional_record[RecordType: Record](record_type: type[RecordType], path: Path) -> RecordType | None:
    return record_type.parse_json(path.read_bytes()) if path.exists() else None


@dataclass(frozen=True)
class BranchResults:
    requested: tuple[str, ...]
    slides: dict[str, SpatialSummary]  # by sample id
    subpopulations: SubpopulationSummary | None
    validation: ValidationSummary | None
    cohort: CohortSummary | None
    failure_reasons: dict[str, str]  # for cohort, subpopulations and survival, where requested and without a result

    @classmethod
    def read_directory(cls, inputs: Path, requested: tuple[str, ...], cell_sample_count: int) -> Self:
        """`inputs` has slides/, survival/, cohort/ and stopped/, or some of them. Slides are not cell samples."""
        slide_paths = sorted(inputs.glob("slides/*.json"))
        slides = {path.stem: SpatialSummary.parse_json(path.read_bytes()) for path in slide_paths}
        subpopulations = _read_optional_record(SubpopulationSummary, inputs / "survival/subpopulations.json")
        validation = _read_optional_record(ValidationSummary, inputs / "survival/validation.json")
        steps = (("subpopulations", subpopulations, "SUBPOPULATIONS"), ("survival", validation, "RANK"))
        reasons, reason = {}, ""
        for branch, record, process in steps:
            if branch in requested and record is None:
                # Survival depends on the subpopulations, so the first failure is the reason for both.
                reason = reason or explain_missing_result(inputs / "survival", inputs / "stopped", branch, process)
                reasons[branch] = reason
        cohort = _read_optional_record(CohortSummary, inputs / "cohort/cohort.json")
        if "cohort" in requested and cell_sample_count >= MIN_SAMPLES and cohort is None:
            reasons["cohort"] = explain_missing_result(inputs / "cohort", inputs / "stopped", "cohort", "INTEGRATE")
        return cls(requested, slides, subpopulations, validation, cohort, reasons)
