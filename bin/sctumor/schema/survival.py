"""subpopulations.json, validation.json, and the records that they are built from. Field order is the files'."""

from msgspec import UNSET, UnsetType

from sctumor.schema.summary import OptionValues, Record


class SubpopulationSummary(Record, frozen=True):
    format_version: int
    cells: int
    samples: int
    left_out: dict[str, str]  # the reason for each sample that contributes no cell
    genes: int
    pretrained_genes: int | None
    subpopulations: dict[str, int]  # cells in each
    options: OptionValues
    versions: dict[str, str]


class ClinicalColumns(Record, frozen=True):
    event: str
    time: str
    time_unit: str
    patient: str


class BulkCohortSummary(Record, frozen=True):
    patients: int
    events: int
    dropped: dict[str, int]  # samples or clinical rows by reason
    units: str
    covariates: list[str]
    columns: ClinicalColumns


class Concordance(Record, frozen=True):
    """Harrell's C on held-out patients, and its 95% bootstrap interval."""

    concordance: float
    interval: list[float]


class ValidationSummary(Record, frozen=True, kw_only=True):
    format_version: int
    ranked: bool  # at least one group has a rank
    validated: bool | UnsetType = UNSET  # the model predicts held-out patients
    why: str
    concordance: float
    interval: list[float]
    p: float
    permutations: int
    baseline: Concordance
    model_with_covariates: Concordance | UnsetType = UNSET
    baseline_with_covariates: Concordance | UnsetType = UNSET
    covariates: Concordance | UnsetType = UNSET
    genes: int
    groups: str
    problems: list[str]
    cohort: BulkCohortSummary
    options: OptionValues
    versions: dict[str, str]


class GroupRecord(Record, frozen=True):
    """How the cells of an AnnData of malignant cells are grouped for the ranking."""

    groups: str  # the value of survival_groups
    sizes: dict[str, int] | None = None  # only in a subsample: each group's cells before sampling, largest first
    problems: tuple[str, ...] = ()
