"""The files that `sctumor report` writes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sctumor.io.tables import write_json, write_tsv
from sctumor.report import sections
from sctumor.report.arms import build_arm_table
from sctumor.report.branches import BranchResults, UnrankedSummary
from sctumor.report.cohort import (
    CalledSample,
    CohortSample,
    build_pseudobulk_table,
    build_sample_table,
    read_sample,
    select_called_samples,
    select_failed_samples,
    summarize_verdicts,
)
from sctumor.report.methods_text import describe_methods
from sctumor.report.multiqc_sections import write_sections
from sctumor.report.plan import read_sample_rows
from sctumor.report.stopped import describe_auxiliary_stops
from sctumor.schema.constants import FORMAT_VERSION, VERSION
from sctumor.schema.errors import InputError

VERSION_FILES = ("multiqc_content/software_mqc_versions.yml", "pipeline_info/software_versions.yml")


def _collect_versions(
    samples: Sequence[CalledSample], branches: BranchResults, nextflow_version: str | None
) -> dict[str, list[str]]:
    """Every version of each package that any step used."""
    versions = {"sctumor": {VERSION}} | ({"nextflow": {nextflow_version}} if nextflow_version else {})
    by_step = [sample.summary.versions for sample in samples]
    by_step += [record.versions for record in (branches.subpopulations, branches.validation) if record is not None]
    by_step += [branches.cohort.integration.versions] if branches.cohort else []
    for step_versions in by_step:
        for package, version in step_versions.items():
            versions.setdefault(package, set()).add(version)
    return {package: sorted(values) for package, values in versions.items()}


def _summarize_run(samples: Sequence[CohortSample], branches: BranchResults, inputs: Path) -> list[str]:
    """The lines of cohort/summary.txt, which the pipeline prints when it ends."""
    return [
        *summarize_verdicts(samples),
        *describe_auxiliary_stops(inputs / "stopped"),
        *(
            f"  no composition or signaling: {sample.row.sample}: see the report"
            for sample in select_called_samples(samples)
            if sample.summary.assay == "spatial" and sample.row.id not in branches.slides
        ),
        *(f"  no {branch}: {reason}" for branch, reason in branches.failure_reasons.items()),
        *(f"  {title}: {text}" for title, text in (branches.cohort.problems if branches.cohort else {}).items()),
    ]


def write_report(
    plan_path: Path,
    inputs: Path,
    output_directory: Path,
    requested_branches: Iterable[str] = (),
    nextflow_version: str | None = None,
) -> None:
    """Write cohort/, MultiQC's content, the software versions, and a JSON file for each result that is missing."""
    samples = [read_sample(row, inputs) for row in read_sample_rows(plan_path)]
    if not (called := select_called_samples(samples)):
        raise InputError("\n".join(["Every sample failed, so no results were written.", *summarize_verdicts(samples)]))
    cell_sample_count = sum(sample.summary.assay == "cells" for sample in called)
    branches = BranchResults.read_directory(inputs, tuple(requested_branches), cell_sample_count)

    def prepare_path(name: str) -> Path:
        path = output_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    arms, versions = build_arm_table(called), _collect_versions(called, branches, nextflow_version)
    write_tsv(build_sample_table(samples), prepare_path("cohort/samples.tsv"))
    write_tsv(build_pseudobulk_table(called), prepare_path("cohort/malignant_pseudobulk.tsv"))
    write_tsv(arms, prepare_path("cohort/arms.tsv"))
    for sample in select_failed_samples(samples):
        write_json(sample.summary.to_dict(), prepare_path(f"samples/{sample.row.id}/summary.json"))
    if "survival" in branches.failure_reasons:
        unranked = UnrankedSummary(FORMAT_VERSION, ranked=False, why=branches.failure_reasons["survival"])
        write_json(unranked.to_dict(), prepare_path("survival/validation.json"))
    for name in VERSION_FILES:
        write_json(versions, prepare_path(name))  # JSON is a subset of YAML
    methods = describe_methods([sample.summary for sample in called], len(samples), branches, versions)
    prepare_path("cohort/methods.txt").write_text("\n\n".join(methods) + "\n", encoding="utf-8")

    content = sections.create_sample_sections(samples) + sections.create_branch_sections(called, branches, inputs)
    content.append(sections.create_methods_section(methods))
    if not arms.empty:
        from sctumor.pl.cohort import plot_arm_frequencies  # it imports matplotlib
        from sctumor.pl.style import save_figure

        save_figure(plot_arm_frequencies(arms), image_path := prepare_path("cohort/arms.png"))
        content.append(sections.create_arm_section(image_path))
    write_sections(content, output_directory / "multiqc_content")
    summary_lines = _summarize_run(samples, branches, inputs)
    prepare_path("cohort/summary.txt").write_text("\n".join(summary_lines) + "\n", encoding="utf-8")
