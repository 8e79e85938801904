"""The tables and records under survival/."""

from pathlib import Path

import pandas as pd

from sctumor.io.model_file import deserialize_model, write_model
from sctumor.io.tables import write_json, write_tsv
from sctumor.schema import keys
from sctumor.schema.survival_data import MalignantCells, Ranking, Subpopulations

SUBPOPULATION_FILES = (
    "subpopulations.json", "cells.tsv", "markers.tsv", "pathways.tsv", "model.npz", "umap.png", "umap.pdf",
    "pathways.png", "pathways.pdf", "composition.tsv", "composition.png", "composition.pdf",
)  # fmt: skip
RANKING_FILES = ("validation.json", "risk.tsv", "resampled_risk.tsv", "curves.tsv", "risk.png", "risk.pdf")


def write_subpopulation_tables(cells: MalignantCells, directory: Path) -> None:
    result, obsm = Subpopulations.from_anndata(cells.adata), cells.adata.obsm
    parts = [
        cells.cells.filter([keys.SAMPLE, keys.BARCODE, keys.SUBPOPULATION, keys.MARKER_GROUP]).reset_index(drop=True),
        pd.DataFrame(obsm[keys.SCELLBOW_UMAP], columns=["umap_1", "umap_2"]),
        pd.DataFrame(obsm[keys.SCELLBOW]).add_prefix("scellbow_"),
    ]
    write_tsv(pd.concat(parts, axis=1), directory / "cells.tsv", digits=5)
    write_tsv(result.composition, directory / "composition.tsv", digits=4)
    write_tsv(result.markers, directory / "markers.tsv", digits=4)
    write_tsv(result.pathways.reset_index(names="gene_set"), directory / "pathways.tsv", digits=4)
    write_model(deserialize_model(result.model), directory / "model.npz")
    write_json(result.summary.to_dict(), directory / "subpopulations.json")


def write_ranking_tables(ranking: Ranking, directory: Path) -> None:
    write_json(ranking.validation.to_dict(), directory / "validation.json")
    write_tsv(ranking.risk, directory / "risk.tsv", digits=4)
    if len(ranking.risk):
        write_tsv(ranking.resampled_risk, directory / "resampled_risk.tsv", digits=4)
        write_tsv(ranking.curves, directory / "curves.tsv", digits=4)
