"""The files that `sctumor score` writes."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sctumor.benchmark.agreement import (
    DisputedCluster,
    MethodPair,
    build_call_table,
    compare_method_pairs,
    compute_consensus,
    find_disputed_clusters,
)
from sctumor.benchmark.catalog import list_methods
from sctumor.benchmark.plan import BenchmarkPlan
from sctumor.benchmark.runs import SampleRuns, read_sample_runs
from sctumor.benchmark.scores import SCORE_COLUMNS, score_sample, summarize_methods
from sctumor.benchmark.sections import create_agreement_section, create_score_section, create_slide_section
from sctumor.io.output_files import OutputDirectory
from sctumor.io.tables import write_tsv
from sctumor.pl.benchmark import plot_method_calls
from sctumor.pl.style import save_figure
from sctumor.report.multiqc_sections import Section, write_sections
from sctumor.report.plan import read_sample_rows

SIGNIFICANT_DIGITS = 4
TABLE_FILES = ("scores.tsv", "methods.tsv", "agreement.tsv", "disputed_clusters.tsv")
# Which of these a result has depends on its samples and methods.
OPTIONAL_FILE_PATTERNS = ("scores.png", "scores.pdf", "agreement.png", "agreement.pdf", "calls/*", "logs/*")


def _write_comparison(samples: Iterable[SampleRuns], plan: BenchmarkPlan, directory: Path) -> list[Section]:
    """Write the tables and figures, with one sample's calls in memory at a time. Returns the report's sections."""
    # The other internal methods share most of sctumor's code, and would outvote the rest.
    nonvoting = [method.name for method in plan.methods if not method.outside and method.name != "sctumor"]
    score_rows, pair_rows, dispute_rows, slide_images = [], [], [], {}
    (directory / "calls").mkdir()
    for runs in samples:
        score_rows += score_sample(runs)
        if runs.cells.empty:
            continue
        name, calls = runs.row.sample, build_call_table(runs)
        votes = calls.drop(columns=nonvoting, errors="ignore")
        pair_rows += [(name, *pair) for pair in compare_method_pairs(calls)]
        dispute_rows += [(name, *cluster) for cluster in find_disputed_clusters(runs.cells, votes)]
        table = pd.concat([runs.cells[["barcode", "truth"]], compute_consensus(votes), calls], axis=1)
        write_tsv(table, directory / f"calls/{runs.row.id}.tsv")
        if "x" in runs.cells:
            slide_images[name] = directory / f"calls/{runs.row.id}.png"
            save_figure(plot_method_calls(table, runs.cells), slide_images[name])

    scores = pd.DataFrame(score_rows, columns=SCORE_COLUMNS)
    methods = summarize_methods(scores, list_methods())
    agreement = pd.DataFrame(pair_rows, columns=["sample", *MethodPair._fields])
    disputes = pd.DataFrame(dispute_rows, columns=["sample", *DisputedCluster._fields])
    for name, table in zip(TABLE_FILES, (scores, methods, agreement, disputes), strict=True):
        write_tsv(table, directory / name, digits=SIGNIFICANT_DIGITS)
    sections = [create_score_section(scores, methods, directory / "scores.png")]
    if agreement["agreement"].notna().any():
        sections.append(create_agreement_section(agreement, disputes, directory / "agreement.png"))
    if slide_images:
        sections.append(create_slide_section(slide_images))
    return sections


def write_benchmark(
    plan_path: Path, methods_path: Path, inputs: Path, output_directory: Path, content_directory: Path
) -> None:
    """Score the runs in `inputs` (see `read_sample_runs`). The report's sections go to `content_directory`."""
    plan = BenchmarkPlan.parse_json(methods_path.read_bytes())
    samples = (read_sample_runs(row, plan, inputs) for row in read_sample_rows(plan_path))
    existing = (path for pattern in OPTIONAL_FILE_PATTERNS for path in output_directory.glob(pattern))
    outdated = [str(path.relative_to(output_directory)) for path in existing]
    input_paths = [plan_path, methods_path, *inputs.glob("imports/*/*")]
    directory = OutputDirectory(output_directory, "score", TABLE_FILES[0], input_paths, outdated)
    directory.check_names(TABLE_FILES)
    with directory.stage_files() as staging:
        sections = _write_comparison(samples, plan, staging)
        (staging / "logs").mkdir()
        for log in inputs.glob("runs/*/log.txt"):
            shutil.copy(log, staging / f"logs/{log.parent.name}.txt")
    write_sections(sections, content_directory)
