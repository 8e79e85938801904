"""Write the files that follow from the options and the sheet's columns. A test fails if one is out of date.

python tools/generate.py
"""

import json
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

from sctumor.schema.columns import COLUMNS
from sctumor.schema.options import Options

ROOT = Path(__file__).parents[1]
DRAFT = "https://json-schema.org/draft/2020-12/schema"
JSON_TYPES = {int: "integer", float: "number", str: "string"}


def _declare_text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _declare_file(description: str, kind: str = "file-path") -> dict[str, Any]:
    return _declare_text(description) | {"format": kind}


INPUT_OUTPUT = {
    "input": _declare_file("The sample sheet: text or a workbook.")
    | {"mimetype": "text/csv", "schema": "assets/schema_input.json"},
    "outdir": {"type": "string", "format": "directory-path", "description": "Where to write the results."},
    "normal_reference": {
        "type": "string",
        "format": "path",
        "description": "Counts of normal cells from the same platform, added to every sample's baseline.",
    },
    "signatures": {
        "type": "string",
        "format": "file-path",
        "description": "A GMT file, or a list of genes, in place of the model's nine signature groups.",
    },
    "cell_type_reference": _declare_file("Counts of labeled cells, in place of the built-in cell types.", "path"),
    "cell_type_metadata": _declare_file("A table of their labels by barcode, if the counts file has none."),
    "overrides": {"type": "string", "format": "file-path", "description": "A table of calls that you set yourself."},
    "snp_sites": _declare_file("A VCF of SNPs, at which the alleles of each `bam` are counted."),
}
BRANCHES = {
    "skip_cohort": {"type": "boolean", "description": "Do not analyze the single-cell samples together."},
    "benchmark": {"type": "boolean", "description": "Run competing callers on each sample, and compare them."},
    "benchmark_methods": {
        "type": "string",
        "description": "Which, separated by commas. Default: all but those that need an installation of yours.",
    },
    "benchmark_envs": {
        "type": "string",
        "format": "directory-path",
        "description": "A directory with an environment for each outside tool. Default: `make benchmark-envs`'s.",
    },
    "benchmark_tools": {
        "type": "string",
        "format": "file-path",
        "description": "A table of your own installations, containers and trained models of outside methods.",
    },
    "benchmark_predictions": {
        "type": "string",
        "format": "file-path",
        "description": "A table of prediction files that other callers have written.",
    },
    "explain": {"type": "boolean", "description": "Find what each sample's embedding and calls rest on."},
    "signaling_pairs": _declare_file("A table of ligand, receptor and pathway, in place of CellChatDB."),
    "signaling_engine": {
        "type": "string",
        "default": "sctumor",
        "enum": ["sctumor", "commot"],
        "description": "Slides: our solver, or the commot package in its own environment.",
    },
    "subpopulations": {"type": "boolean", "description": "Embed and cluster the malignant cells with SCellBOW."},
    "pretrain": _declare_file(
        "Single cells to pre-train SCellBOW on, or a saved model.npz. Default: the cohort's.", "path"
    ),
    "pathways": _declare_file(
        "A GMT file of gene sets to test between conditions and to score subpopulations on. Default: MSigDB's Hallmark."
    ),
    "survival_expression": _declare_file("A bulk cohort's expression, to rank subpopulations by survival risk."),
    "survival_clinical": _declare_file("Its outcomes, unless the h5ad's obs has them."),
}
PLATFORM = {
    "container_registry": _declare_text("Where `make containers` pushed the images. Default: this machine's."),
    "sif_dir": _declare_file("The SIF files of `make containers`. Default: where it put them.", "directory-path"),
    "queue": _declare_text("The Slurm partition, AWS Batch queue or Azure Batch pool."),
    "gpu_queue": _declare_text("The same for tasks that use a GPU. Default: queue."),
    "gpu_type": _declare_text(
        "Google's accelerator, Azure's machine or Slurm's GPU type. Default: a T4; on Slurm, any."
    ),
    "region": _declare_text("The cloud region."),
    "google_project": _declare_text("The Google Cloud project."),
    "aws_cli": _declare_text("The path of the aws command on the hosts of AWS Batch."),
    "spot_retries": {
        "type": "integer",
        "default": 5,
        "minimum": 0,
        "description": "Attempts when a spot machine is taken back. On Google, 0 means no spot machines.",
    },
    "azure_spot": {"type": "boolean", "description": "Use Spot VMs on Azure. It needs a User Subscription account."},
}
GENERIC = {
    "help": {"type": "boolean", "description": "List the options and stop."},
    "publish_dir_mode": {
        "type": "string",
        "default": "copy",
        "enum": ["copy", "link", "symlink"],
        "description": "How results get from the work directory to outdir.",
    },
    "custom_config_base": {
        "type": "string",
        "description": "A directory or address with nfcore_custom.config, for institutional profiles.",
    },
    "trace_report_suffix": _declare_text("Set by the pipeline: the run's timestamp, in the names of its logs.")
    | {"hidden": True},
}
TIMESTAMP = "java.time.LocalDateTime.now().format(java.time.format.DateTimeFormatter.ofPattern('yyyy-MM-dd_HH-mm-ss'))"


def build_method_specs() -> dict[str, dict[str, Any]]:
    options = {}
    for option in fields(Options):
        constraints = option.metadata
        spec = {"type": JSON_TYPES[constraints["kind"]], "description": constraints["help"], "default": option.default}
        spec |= {
            "enum": constraints.get("choices"),
            "minimum": constraints.get("minimum"),
            "maximum": constraints.get("maximum"),
        }
        options[option.name] = {key: value for key, value in spec.items() if value is not None}
    return options


def build_parameter_specs() -> dict[str, dict[str, Any]]:
    return INPUT_OUTPUT | BRANCHES | build_method_specs() | PLATFORM | GENERIC


def build_parameter_schema() -> dict[str, Any]:
    groups = {
        "input_output_options": {
            "title": "Input and output",
            "required": ["input", "outdir"],
            "properties": INPUT_OUTPUT,
        },
        "branch_options": {"title": "Further analyses", "properties": BRANCHES},
        "method_options": {"title": "Method", "properties": build_method_specs()},
        "platform_options": {"title": "Containers, clusters and clouds", "properties": PLATFORM},
        "generic_options": {"title": "Running", "properties": GENERIC},
    }
    return {
        "$schema": DRAFT,
        "$id": "nextflow_schema.json",
        "title": "sctumor pipeline parameters",
        "description": "Find malignant cells in single-cell RNA-seq",
        "type": "object",
        "$defs": {name: {"type": "object", **group} for name, group in groups.items()},
        "allOf": [{"$ref": f"#/$defs/{name}"} for name in groups],
    }


def build_sheet_schema() -> dict[str, Any]:
    properties = {
        name: {"type": "string", "description": column.help}
        | ({"enum": column.choices} if column.choices else {})
        | ({"format": "path"} if column.is_file else {})
        for name, column in COLUMNS.items()
    }
    required = [name for name, column in COLUMNS.items() if column.required]
    items = {"type": "object", "properties": properties, "required": required}
    return {"$schema": DRAFT, "title": "sctumor sample sheet", "type": "array", "items": items}


def format_params_config() -> str:
    def format_default(spec: dict[str, Any]) -> str:
        return json.dumps(spec.get("default", False if spec["type"] == "boolean" else None)).replace('"', "'")

    values = {name: format_default(spec) for name, spec in build_parameter_specs().items()} | {
        "trace_report_suffix": TIMESTAMP
    }
    lines = [f"    {name} = {text}\n" for name, text in values.items()]
    return "// Written by tools/generate.py.\nparams {\n" + "".join(lines) + "}\n"


def format_help() -> str:
    """What `nextflow run . --help` prints."""

    def format_line(name: str, spec: dict[str, Any]) -> str:
        choices = f" One of: {', '.join(spec['enum'])}." if "enum" in spec else ""
        default = f" Default: {spec['default']}." if "default" in spec else ""
        return f"  --{name:22} {spec['description']}{choices}{default}\n"

    sections = [
        f"{group['title']}\n"
        + "".join(format_line(name, spec) for name, spec in group["properties"].items() if not spec.get("hidden"))
        for group in build_parameter_schema()["$defs"].values()
    ]
    return "\n".join(["nextflow run . --input samplesheet.csv --outdir results\n", *sections])


def _format_description(text: str, choices: Any) -> str:
    return text + (f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else "")


def format_usage_page() -> str:
    """docs/usage.md with its two tables filled in."""
    tables = {
        "columns": ["| Column | Meaning |", "|---|---|"]
        + [f"| `{name}` | {_format_description(column.help, column.choices)} |" for name, column in COLUMNS.items()],
        "options": ["| Option | Default | Meaning |", "|---|---|---|"]
        + [
            f"| `--{name}` | {spec.get('default', '')} | {_format_description(spec['description'], spec.get('enum'))} |"
            for name, spec in build_parameter_specs().items()
            if not spec.get("hidden")
        ],
    }
    page = (ROOT / "docs/usage.md").read_text()
    for name, lines in tables.items():
        block = "\n".join([f"<!-- {name} -->", *lines, f"<!-- /{name} -->"])
        page = re.sub(f"<!-- {name} -->.*<!-- /{name} -->", block, page, flags=re.DOTALL)
    return page


def generate_files() -> dict[Path, str]:
    return {
        ROOT / "nextflow_schema.json": json.dumps(build_parameter_schema(), indent=2) + "\n",
        ROOT / "assets/schema_input.json": json.dumps(build_sheet_schema(), indent=2) + "\n",
        ROOT / "assets/help.txt": format_help(),
        ROOT / "conf/params.config": format_params_config(),
        ROOT / "docs/usage.md": format_usage_page(),
    }


if __name__ == "__main__":
    for path, text in generate_files().items():
        path.write_text(text)
