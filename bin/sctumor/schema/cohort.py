"""cohort/cohort.json, and the records that it is built from. Field order is the file's."""

from sctumor.schema.summary import OptionValues, Record

MIN_SAMPLES = 2


class IntegrationSummary(Record, frozen=True):
    samples: int
    cells: int
    genes: int
    variable_genes: int
    components: int
    corrected_cells: int  # 0 if fewer than two samples have a microenvironment
    left_out: dict[str, str]  # the reason for each sample that contributes no cell
    notes: list[str]
    options: OptionValues
    versions: dict[str, str]


class CohortSummary(Record, frozen=True):
    format_version: int
    integration: IntegrationSummary
    problems: dict[str, str]  # by analysis: why it has no result, or no p-values
    methods: list[str]  # paragraphs of the methods text
