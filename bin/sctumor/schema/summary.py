"""A sample's summary.json, and the records of the steps that it is built from. Field order is the file's.

A field whose default is UNSET is absent from the files of earlier releases.
"""

from typing import Any, Self

import msgspec
from msgspec import UNSET, UnsetType

type OptionValues = dict[str, int | float | str | None]


class Record(msgspec.Struct, frozen=True):
    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self, enc_hook=lambda scalar: scalar.item()))  # NumPy's scalars

    def to_json(self) -> str:
        return msgspec.json.encode(self.to_dict()).decode()

    @classmethod
    def parse_json(cls, text: str | bytes) -> Self:
        return msgspec.json.decode(text, type=cls)


class SampleMetadata(Record, frozen=True):
    """What the sample sheet says of a sample's cells."""

    name: str
    organism: str | None = None
    metadata: str | None = None  # the path of a table of cell annotations
    normal_column: str | None = None
    normal_values: str | None = None
    assay: str | None = None
    microns_per_unit: float | None = None
    layer: str | None = None


class QcThresholds(Record, frozen=True):
    min_counts: float
    min_genes: int
    max_mito_percent: float


class QcSummary(Record, frozen=True):
    matrix: str
    units: str
    log_base: float | None
    genes: int
    gene_match_rate: float
    thresholds: QcThresholds
    filtered: dict[str, int]  # barcodes by reason
    doublets: int
    median_counts: float
    median_genes: float
    median_mito_percent: float


class SlideSummary(Record, frozen=True):
    microns_per_unit: float | None = None
    scale_from: str | None = None
    spacing: float | None = None
    pixels_per_unit: float | None = None
    problem: str | None = None
    regions: int = 0


class QcRecord(Record, frozen=True):
    metadata: SampleMetadata
    organism: str
    cell_count: int  # of those that passed
    qc: QcSummary
    slide: SlideSummary | None
    options: OptionValues
    merged_signs: list[str] = []  # of several individuals


class ReferenceSummary(Record, frozen=True):
    sources: list[str]
    grounds: str
    cells: int
    lineages: dict[str, int]
    borrowed_profiles: int
    named_cells: int
    named_cells_refused: int
    ambient_fraction: float | UnsetType | None = UNSET  # of each cell's molecules, from the tumor


class DetectionLimit(Record, frozen=True):
    lineage: str
    populations: list[int]
    share_found: dict[str, list[float]]
    min_cells: dict[str, int | None]
    min_cells_in_own_cluster: int | UnsetType | None = UNSET  # for three changed arms


class ClusterPower(Record, frozen=True):
    """The smallest cluster of normal cells of `lineage` in which three planted arm-level changes are found."""

    lineage: str
    min_cells: int | None


class CnaSummary(Record, frozen=True):
    engine: str
    genes: int
    bins: int


class CopyNumberRecord(Record, frozen=True):
    cna: CnaSummary
    reference: ReferenceSummary
    power: ClusterPower | None = None
    options: OptionValues = {}
    versions: dict[str, str] = {}


class CloneSummary(Record, frozen=True):
    name: str
    cells: int
    gains: list[str]
    losses: list[str]
    log10_bayes_factor: float | UnsetType = UNSET
    support: float | UnsetType = UNSET
    fraction_genome_altered: float | UnsetType = UNSET
    aneuploidy_score: int | UnsetType = UNSET
    amplified_drivers: list[str] | UnsetType = UNSET
    deleted_drivers: list[str] | UnsetType = UNSET


class AlleleSummary(Record, frozen=True):
    cells: int  # with a molecule at a tested site
    sites: int  # that were tested
    biallelic_sites: int  # of those, with both alleles in the sample
    median_biallelic_sites: float  # for a cell
    mixed_genotypes: bool
    problem: str | None


class ModelSummary(Record, frozen=True):
    device: str
    features: int
    training_cells: int
    epochs: int
    selected_epoch: int
    loss: float
    silhouette: float


class OverrideSummary(Record, frozen=True):
    cells_changed: int
    verdict_before: str
    rules: list[dict[str, str]]


class FalsePositiveRate(Record, frozen=True):
    held_out_cells: int
    called_malignant: int
    rate: float
    upper_95: float


class BarcodeCounts(Record, frozen=True):
    barcodes: int
    malignant: int
    normal: int
    uncertain: int
    filtered: int


class SampleOutcome(Record, frozen=True):
    """All that a failed sample's summary.json has, and the start of every other."""

    format_version: int
    sample: str
    verdict: str
    why: str


class SampleSummary(SampleOutcome, frozen=True):
    counts: BarcodeCounts
    malignant_fraction: float
    overrides: OverrideSummary | None
    assay: str
    slide: SlideSummary | None
    organism: str
    assembly: str
    lineages: dict[str, dict[str, int]]  # cells by lineage and call
    clones: list[CloneSummary]
    reference: ReferenceSummary
    false_positive_rate: FalsePositiveRate | None
    detection_limit: DetectionLimit | None
    qc: QcSummary
    cna: CnaSummary
    model: ModelSummary
    options: OptionValues
    versions: dict[str, str]
    merged_signs: list[str] | UnsetType = UNSET
    alleles: AlleleSummary | UnsetType | None = UNSET
    sex: str | UnsetType | None = UNSET
    cell_types: dict[str, dict[str, int]] | UnsetType = UNSET  # cells by predicted type and call
    cell_type_reference: str | UnsetType | None = UNSET  # None for the built-in one
