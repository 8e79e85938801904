"""The files under explain/<sample>/, and the sample's part of the report."""

from pathlib import Path

import pandas as pd
from anndata import AnnData

from sctumor.io.tables import write_tsv
from sctumor.pl.explain import plot_perturbations
from sctumor.pl.style import save_figure
from sctumor.report.multiqc_sections import render_image, render_table
from sctumor.schema import keys
from sctumor.schema.slots import get_state

MAX_FDR = 0.05
MAX_GENE_SETS = 8


def write_explanation(sample: AnnData, directory: Path) -> str:
    """Returns the HTML."""
    tables = get_state(sample)[keys.EXPLANATION]
    for name, table in tables.items():
        write_tsv(table, directory / f"{name}.tsv", digits=4)
    save_figure(plot_perturbations(sample), directory / "perturbation.png")

    genes, enrichment = tables["genes"], tables["enrichment"]
    recurrent = " ".join(genes["gene"][genes["recurrent"]]) or "none"
    html = render_image(directory / "perturbation.png", "Perturbation scores")
    html += render_table(pd.DataFrame({"Genes that track five or more dimensions": [recurrent]}))
    if len(enrichment) and len(
        top := enrichment[enrichment["fdr"] <= MAX_FDR].groupby("genes_tested").head(MAX_GENE_SETS)
    ):
        html += render_table(top[["genes_tested", "gene_set", "overlap", "fold_enrichment", "fdr"]])
    return html
