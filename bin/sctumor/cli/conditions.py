"""`sctumor conditions`."""

from pathlib import Path

import click

from sctumor.cli.options import PATH


@click.command()
@click.argument("plan_path", metavar="PLAN", type=PATH)
@click.option(
    "--slides", "slides_directory", type=PATH, required=True, metavar="DIR", help="Has each slide's spatial directory."
)
@click.option("--output", type=PATH, required=True, metavar="FILE", help="The table of comparisons.")
@click.option(
    "--content", "content_directory", type=PATH, required=True, metavar="DIR", help="Where to write report sections."
)
def command(plan_path: Path, slides_directory: Path, output: Path, content_directory: Path) -> None:
    """Compare signaling between conditions. PLAN is the output of `sctumor check --plan`."""
    from sctumor.algorithms.spatial.conditions import MAX_CONDITIONS, compare_conditions
    from sctumor.io.spatial_files import COMMUNICATION_FILE, SIGNIFICANT_DIGITS
    from sctumor.io.tables import write_tsv
    from sctumor.report.multiqc_sections import render_paragraphs, write_sections
    from sctumor.report.plan import read_sample_rows
    from sctumor.report.slides import create_conditions_section, render_conditions
    from sctumor.schema.labels import normalize_label
    from sctumor.tl.signaling import compare_signaling

    rows = read_sample_rows(plan_path)
    rows = [row for row in rows if row.condition and (slides_directory / row.id / COMMUNICATION_FILE).exists()]
    slides = [slides_directory / row.id for row in rows]
    conditions, patients = [row.condition for row in rows], [row.patient_key for row in rows]
    condition_count = len(set(map(normalize_label, conditions)))
    if condition_count > MAX_CONDITIONS:
        html = render_paragraphs(
            f"The slides have {condition_count} conditions, and at most {MAX_CONDITIONS} are compared."
        )
    else:
        if condition_count > 1:
            table = compare_signaling(slides, conditions=conditions, patients=patients)
        else:  # the other conditions' slides failed, so the table has only its header
            table = compare_conditions([])
        output.parent.mkdir(parents=True, exist_ok=True)
        write_tsv(table, output, SIGNIFICANT_DIGITS)
        html = render_conditions(table)
    write_sections([create_conditions_section(html)], content_directory)
