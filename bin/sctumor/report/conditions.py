"""The tables, figures and report section of the comparison of conditions."""

from html import escape

import pandas as pd

from sctumor.algorithms.cohort.comparisons import MIN_CELLS, SIGNIFICANT_FDR, ConditionTables
from sctumor.io.tables import write_tsv
from sctumor.pl.conditions import plot_differential_expression, plot_pathway_enrichment
from sctumor.pl.style import save_figure
from sctumor.report.cohort_run import AnalysisReport, CohortRun
from sctumor.report.multiqc_sections import render_image, render_paragraphs, render_table
from sctumor.schema import keys
from sctumor.tl.conditions import add_condition_tables, describe_untested_contrasts

SIGNIFICANT_DIGITS = 4
DISPLAYED_GENES = 6
FIGURES = {
    keys.DIFFERENTIAL_EXPRESSION: ("Differential expression", plot_differential_expression),
    keys.PATHWAY_ENRICHMENT: ("Pathway enrichment", plot_pathway_enrichment),
}
METHODS = (
    "Conditions were compared with patients as the replicates, paired where most had both conditions. Counts were "
    f"summed for each patient and cell type with at least {MIN_CELLS} cells, without doublets and uncertain cells, and "
    "tested with a reimplementation of limma-voom (Law et al. 2014) after median-of-ratios normalization. A pathway "
    "was scored in each patient as the mean log expression of its genes relative to the other genes, and a cell type's "
    "abundance as its log count relative to the median cell type; both were compared by moderated t tests (Smyth "
    "2004). False discovery rates are Benjamini and Hochberg's within each cell type, after screening the cell types "
    "by Simes's test. For genes, a permutation estimate (Tusher et al. 2001) was used where it was higher."
)


def _render_conditions(samples: pd.DataFrame) -> str:
    grouped = samples.groupby(samples[keys.CONDITION].replace("", "(none: not compared)"))
    table = grouped.agg(Samples=("cells", "size"), Patients=(keys.PATIENT, "nunique"), Cells=("cells", "sum"))
    return render_table(table.rename_axis("Condition").reset_index())


def _render_expression(comparisons: pd.DataFrame, expression: pd.DataFrame) -> str:
    hits, rows = expression[expression["fdr"] <= SIGNIFICANT_FDR], []
    for row in comparisons.itertuples():
        genes = hits[hits["cell_type"] == row.cell_type]
        sides = genes["gene"][genes["log2_fold_change"] > 0], genes["gene"][genes["log2_fold_change"] < 0]
        replicates = f"{row.patients_second} vs {row.patients_first}, {row.design}"
        names = [" ".join(side[:DISPLAYED_GENES]) for side in sides]
        rows.append([row.cell_type, replicates, f"{len(genes):,} of {row.tested:,}", *names])
    return render_table(pd.DataFrame(rows, columns=["Cell type", "Patients", "Genes that differ", "Higher", "Lower"]))


def _render_abundance(abundance: pd.DataFrame, first: str, second: str) -> str:
    table = abundance.sort_values("p", kind="stable")
    fractions = [table[name].map("{:.1%}".format) for name in ("fraction_first", "fraction_second")]
    table = pd.concat([table["cell_type"], *fractions, table[["log2_fold_change", "p", "fdr"]]], axis=1)
    return render_table(table.set_axis(["Cell type", first, second, "log2 fold change", "p", "FDR"], axis=1))


def _render_contrast(run: CohortRun, tables: ConditionTables, name: str, number: int) -> str:
    tables = ConditionTables(*(table[table["contrast"] == name] for table in tables))
    overall, by_type = tables.comparisons.iloc[0], tables.comparisons.iloc[1:]
    is_tested = by_type["reason"] == ""
    html = f"<h4>{escape(overall['second'])} against {escape(overall['first'])}</h4>"
    html += render_paragraphs(*filter(None, [overall["reason"], overall["note"]]))
    if is_tested.any():
        html += _render_expression(by_type[is_tested], tables.differential_expression)
    for key, (title, plot) in FIGURES.items():
        if getattr(tables, key)["p"].count():
            save_figure(plot(run.cohort.adata, name), path := run.directory / f"{key}_{number}.png")
            html += render_image(path, title)
    if not overall["reason"] and not is_tested.all():
        names = ", ".join(by_type["cell_type"][~is_tested])
        html += render_paragraphs(f"Too few patients or genes to test expression: {names}. See cohort/comparisons.tsv.")
    if len(abundance := tables.differential_abundance):
        html += render_paragraphs(
            f"Abundance, in {overall['patients_second']} against {overall['patients_first']} patients "
            f"({overall['design']}). The fold change is relative to the median cell type."
        )
        html += _render_abundance(abundance, overall["first"], overall["second"])
    return html


def write_conditions(run: CohortRun) -> AnalysisReport:
    cohort = run.cohort
    if (conditions := cohort.samples[keys.CONDITION])[conditions != ""].nunique() < 2:
        return AnalysisReport(render_paragraphs("The sheet gives these samples fewer than two conditions to compare."))
    columns = (cohort.cells[name] for name in (keys.CONDITION, keys.PATIENT, keys.PREDICTED_CELL_TYPE))
    conditions, patients, cell_types = (column.reset_index(drop=True) for column in columns)
    tables = add_condition_tables(
        cohort.adata, cohort.counts, conditions, patients, cell_types, run.gene_sets, run.options
    )
    for name, table in tables._asdict().items():
        write_tsv(table, run.directory / f"{name}.tsv", SIGNIFICANT_DIGITS)
    html = _render_conditions(cohort.samples)
    for number, name in enumerate(tables.comparisons["contrast"].unique(), 1):
        html += _render_contrast(run, tables, name, number)
    methods = METHODS if tables.comparisons["tested"].any() else ""
    return AnalysisReport(html, methods, describe_untested_contrasts(tables.comparisons))
