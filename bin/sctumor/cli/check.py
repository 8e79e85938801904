"""`sctumor check`."""

import json
from pathlib import Path

import click
import msgspec

from sctumor.cli.options import PATH, add_failure_file, add_options, add_overrides
from sctumor.cli.plan import STEPS, build_plan, group_overrides_by_sample
from sctumor.io.sheet import find_missing_files, read_sheet
from sctumor.schema.columns import COLUMNS
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label
from sctumor.schema.options import Options


@click.command()
@click.argument("sheet_file", metavar="SHEET", type=PATH)
@click.option(
    "--plan",
    "plan_file",
    type=PATH,
    metavar="FILE",
    help="For the pipeline: write the samples and problems here as JSON, and leave the files unchecked.",
)
@add_overrides
@click.option("--parts", "parts_directory", type=PATH, metavar="DIR", help="For the pipeline: the output of split_by.")
@add_failure_file
@add_options(*STEPS)
def command(
    sheet_file: Path, plan_file: Path | None, overrides: Path | None, parts_directory: Path | None, options: Options
) -> None:
    sheet = read_sheet(sheet_file, parts_directory)
    overrides_by_sample = group_overrides_by_sample(overrides, sheet)
    conditions = {normalize_label(row.values.get("condition", "")) for row in sheet.rows} - {""}
    if options.reference_condition is not None and normalize_label(options.reference_condition) not in conditions:
        raise InputError(f"reference_condition is '{options.reference_condition}', which is no condition of the sheet.")
    if plan_file is not None:
        plan = build_plan(sheet, options, overrides_by_sample)
        plan_file.write_text(json.dumps(msgspec.to_builtins(plan), indent=1))  # ASCII, so any locale can read it
        return
    if problems := sorted(sheet.problems + find_missing_files(sheet, sheet_file.parent)):
        raise InputError("\n  ".join([f"The sample sheet has {len(problems)} problem(s):", *map(str, problems)]))
    for row in sheet.rows:
        print(*(f"{name}={row.values[name]}" for name in COLUMNS if name in row.values), sep="\t")
    print(f"{len(sheet.rows)} sample(s), no problems.")
