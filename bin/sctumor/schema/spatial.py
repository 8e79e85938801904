"""spatial/<sample>/summary.json, and the records of the steps that it is built from. Field order is the file's."""

from msgspec import UNSET, UnsetType

from sctumor.schema.summary import OptionValues, Record

# The types of epithelial spots. Any other spot has the name of a reference cell type.
TUMOR, NORMAL_EPITHELIUM, UNCERTAIN_EPITHELIUM = "tumor", "normal epithelium", "uncertain epithelium"


class CompositionSummary(Record, frozen=True, kw_only=True):
    reference: str
    labels: str
    too_few_cells: list[str] | UnsetType = UNSET  # the matched cells' excluded types; unset for the built-in panel
    genes: int
    sigma: float


class SignalingSummary(Record, frozen=True, kw_only=True):
    engine: str
    unconverged_problems: int | UnsetType = UNSET  # unset if commot solved the transport
    pairs: int
    database: str


class SpatialSummary(Record, frozen=True):
    format_version: int
    sample: str
    problems: list[str]
    spot_types: dict[str, int]  # spots by type, the most frequent first
    composition: CompositionSummary | None
    signaling: SignalingSummary | None
    options: OptionValues
