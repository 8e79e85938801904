"""The files that `sctumor integrate` writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import h5py

from sctumor.io.gene_sets import read_pathways
from sctumor.io.h5ad import finish_h5ad
from sctumor.io.output_files import OutputDirectory
from sctumor.io.step_files import write_slots
from sctumor.io.tables import write_json
from sctumor.report.cell_signaling import write_signaling
from sctumor.report.cohort_run import AnalysisReport, CohortRun
from sctumor.report.conditions import write_conditions
from sctumor.report.drivers import write_drivers
from sctumor.report.integration import write_integration
from sctumor.report.multiqc_sections import Section, create_section, render_paragraphs
from sctumor.report.patient_clones import write_patient_clones
from sctumor.report.programs import write_programs
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.arguments import check_path
from sctumor.schema.cohort import CohortSummary
from sctumor.schema.constants import FORMAT_VERSION
from sctumor.schema.errors import InputError
from sctumor.schema.options import Options
from sctumor.tl.integration import build_cohort, name_cohort_samples

H5AD_FILE, SUMMARY_FILE = "cohort.h5ad", "cohort.json"


class Analysis(NamedTuple):
    title: str
    description: str
    write_results: Callable[[CohortRun], AnalysisReport]  # an InputError is recorded, and stops no other analysis


# By the id of the report's section. assets/multiqc_config.yml has their order.
ANALYSES = {
    "cohort": Analysis(
        "Cohort",
        "The single-cell samples together. The microenvironment is integrated across samples, and malignant cells are "
        "not, so each tumor stays apart.",
        write_integration,
    ),
    "cohort_conditions": Analysis(
        "Conditions",
        "What differs between the sheet's conditions, at a false discovery rate of 5%. Patients are the replicates.",
        write_conditions,
    ),
    "patient_clones": Analysis(
        "Clones across samples",
        "Clones of one patient that have the same arm-level copy number share an identity.",
        write_patient_clones,
    ),
    "drivers": Analysis(
        "Driver genes",
        "Copy number of known drivers in each clone, as inferred from expression. Mutations are not seen. Beside each "
        "gene is the number of patients with a gain of the oncogene or a loss of the tumor suppressor.",
        write_drivers,
    ),
    "cell_signaling": Analysis(
        "Signaling between cell types",
        "Ligands and receptors that cell types express together. Dissociated cells have no positions, so a signal is "
        "a possibility, and not a measured contact.",
        write_signaling,
    ),
    "programs": Analysis(
        "Recurrent malignant programs",
        "Genes that vary together among a tumor's malignant cells, in several patients. A name is that of the best "
        "matching gene set, so read the genes too.",
        write_programs,
    ),
}


def _run_analysis(analysis: Analysis, run: CohortRun) -> AnalysisReport:
    try:
        return analysis.write_results(run)
    except InputError as error:
        return AnalysisReport(render_paragraphs(f"No result. {error}"), problem=str(error))


@limit_blas_threads()
def write_cohort_results(
    inputs: Sequence[Path],
    output_directory: Path,
    sheet: Path | None,
    pathways: Path | None,
    options: Options,
    signaling_pairs: Path | None = None,
) -> tuple[CohortSummary, list[Section]]:
    """Run every analysis on the result directories `inputs`. Returns cohort.json, and the report's sections."""
    if (output_directory / "summary.json").exists():
        raise InputError(f"--outdir {output_directory} has a sample's results. Choose another directory.")
    output = OutputDirectory(output_directory, "integrate", SUMMARY_FILE, [sheet, pathways, signaling_pairs])
    output = replace(output, outdated=output.list_own_files())
    output.check_names([H5AD_FILE, SUMMARY_FILE])
    gene_sets = read_pathways(check_path("pathways", pathways))
    sources = name_cohort_samples(inputs)
    with output.stage_files() as staging, h5py.File(staging / H5AD_FILE, "w") as file:
        cohort = build_cohort(sources, sheet, options, file)
        sources = [(name, source) for name, source in sources if name in cohort.samples.index]
        run = CohortRun(cohort, sources, staging, gene_sets, options, signaling_pairs=signaling_pairs)
        reports = {name: _run_analysis(analysis, run) for name, analysis in ANALYSES.items()}
        write_slots(cohort.adata, file)
        finish_h5ad(file, {"varm": dict(cohort.adata.varm)})
        summary = CohortSummary(
            format_version=FORMAT_VERSION,
            integration=cohort.summary,
            problems={ANALYSES[name].title: report.problem for name, report in reports.items() if report.problem},
            methods=[report.methods for report in reports.values() if report.methods],
        )
        write_json(summary.to_dict(), staging / SUMMARY_FILE)
    return summary, [
        create_section(name, ANALYSES[name].title, ANALYSES[name].description, "html", report.html)
        for name, report in reports.items()
    ]
