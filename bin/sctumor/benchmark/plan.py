"""Which methods run, in which installation, and whose predictions are read from files. Nextflow reads it as JSON."""

from dataclasses import asdict
from pathlib import Path

from sctumor.benchmark.catalog import list_methods
from sctumor.io.tables import read_rows
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name
from sctumor.schema.summary import Record

TOOL_COLUMNS = ("environment", "container", "model", "code")


class PlannedMethod(Record, frozen=True):
    """A method's entry in the catalog, and its row in the user's table of tools."""

    name: str
    title: str
    licence: str
    outside: bool
    packaged: bool
    trains: bool
    r_script: str | None
    environment: str | None
    container: str | None
    model: str | None
    code: str | None


class ImportedPredictions(Record, frozen=True):
    sample: str
    method: str
    path: str


class BenchmarkPlan(Record, frozen=True):
    methods: list[PlannedMethod]
    imports: list[ImportedPredictions]

    def format_lines(self) -> list[str]:
        """One tab-separated line for each method and each imported file."""
        fields = ("name", "title", "licence", *TOOL_COLUMNS)
        lines = ["\t".join(filter(None, (getattr(method, field) for field in fields))) for method in self.methods]
        return lines + [f"{entry.method}\tread for {entry.sample} from {entry.path}" for entry in self.imports]


def _read_method_table(path: Path | None, required: list[str], key_columns: list[str]) -> list[dict[str, str]]:
    """Each row's nonempty values by column. No two rows may have the same values in `key_columns`."""
    if path is None:
        return []
    header, lines = read_rows(path, required)
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for line_number, values in lines.items():
        row = {normalize_column_name(name): value for name, value in zip(header, values, strict=False) if value}
        if missing := [name for name in required if name not in row]:
            raise InputError(f"{path.name}, row {line_number}: {missing[0]} is empty.")
        row["method"] = normalize_column_name(row["method"])
        if (key := tuple(row[name] for name in key_columns)) in rows:
            raise InputError(f"{path.name}, row {line_number}: {' and '.join(key)} appears twice.")
        rows[key] = row
    return list(rows.values())


def plan_benchmark(
    method_names: str | None = None, tools_path: Path | None = None, predictions_path: Path | None = None
) -> BenchmarkPlan:
    """`method_names` is comma-separated. By default every method that is packaged or in `tools_path` runs."""
    catalog = list_methods()
    tools = {row["method"]: row for row in _read_method_table(tools_path, ["method"], ["method"])}
    selected = {name for name, method in catalog.items() if method.packaged or name in tools}
    if method_names is not None:
        selected = {"sctumor", *filter(None, map(normalize_column_name, method_names.split(",")))}
    if unknown := sorted((selected | set(tools)) - set(catalog)):
        raise InputError(f"'{unknown[0]}' is not a method. They are: {', '.join(catalog)}.")
    imports = [
        ImportedPredictions(row["sample"], row["method"], row["path"])
        for row in _read_method_table(predictions_path, ["sample", "method", "path"], ["sample", "method"])
    ]
    if "sctumor" in (imported_names := {entry.method for entry in imports}):
        raise InputError("Predictions from a file need a name other than sctumor.")
    methods = []
    for name, method in catalog.items():
        if name in selected - imported_names:
            fields = asdict(method)
            fields.update({column: tools.get(name, {}).get(column) for column in TOOL_COLUMNS})
            methods.append(PlannedMethod(name, **fields))
    return BenchmarkPlan(methods, imports)
