"""The tables, figure and report section of the recurrent malignant programs."""

from sctumor.algorithms.programs import consensus, factors
from sctumor.io.tables import write_tsv
from sctumor.pl.programs import plot_programs
from sctumor.pl.style import save_figure
from sctumor.report.cohort_run import AnalysisReport, CohortRun
from sctumor.report.multiqc_sections import render_image, render_paragraphs, render_table
from sctumor.tl.programs import add_programs

DISPLAYED_GENES = 10
METHODS = (
    "Recurrent malignant programs were found as in Gavish et al. 2023, with changes for small tumors. Up to "
    f"{factors.MAX_CELLS:,} malignant cells of each sample were factorized by NMF (scikit-learn) at the even ranks "
    f"{factors.RANKS[0]} to {factors.RANKS[-1]}, after regression on sequencing depth. Factors that were found twice "
    f"and shared {consensus.MIN_OVERLAP} of their {consensus.PROGRAM_GENES} genes with another patient's were "
    "clustered. Programs were named by enrichment in MSigDB's Hallmark sets or Gene Ontology, and scored in each cell "
    "against expression-matched control genes (Tirosh et al. 2016)."
)


def write_programs(run: CohortRun) -> AnalysisReport:
    programs = add_programs(run.cohort, run.options.seed)
    write_tsv(table := programs.table, run.directory / "programs.tsv", digits=3)
    write_tsv(programs.by_sample, run.directory / "programs_by_sample.tsv", digits=4)
    html = render_paragraphs(programs.why)
    if table.empty:
        return AnalysisReport(html)
    save_figure(plot_programs(run.cohort.adata), path := run.directory / "programs.png")
    top_genes = [" ".join(genes.split()[:DISPLAYED_GENES]) for genes in table["genes"]]
    summary = table[["program", "name", "patients"]].rename(columns=str.capitalize).assign(Genes=top_genes)
    return AnalysisReport(html + render_table(summary) + render_image(path, "Programs"), METHODS)
