"""One sample as every method gets it, and its labels in a separate file."""

import re
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse

from sctumor.algorithms.blocks import map_blocks, sample_stratified_rows, take_rows
from sctumor.benchmark.truth import TruthRecord, create_cell_names
from sctumor.io.annotations import parse_label_list, read_cell_labels
from sctumor.io.h5ad import finish_h5ad, make_storable, write_counts
from sctumor.schema.errors import InputError
from sctumor.schema.labels import UNLABELLED, normalize_label
from sctumor.schema.sample import Sample

MALIGNANT_LABEL_PATTERN = re.compile(r"(malignant|tumou?r|cancer|aneuploid)( cells?)?|true|yes|1")
MAX_TRAINING_CELLS = 600  # of a sample, half from each label where it has them


def read_truth_labels(annotations: pd.DataFrame, metadata: Path | None, column: str, values: str) -> np.ndarray:
    """malignant, normal, or "" for each cell. `values` lists the values of `column` that mean malignant."""
    labels = read_cell_labels(annotations, metadata, column)
    present = set(labels)
    malignant_labels = parse_label_list(values, present)
    # A sample may have no tumor, but a tumor under another label must not be scored as normal.
    if not malignant_labels & present and (candidates := sorted(filter(MALIGNANT_LABEL_PATTERN.fullmatch, present))):
        raise InputError(
            f"No cell has '{normalize_label(values)}' in '{column}', but some have '{candidates[0]}'. Set truth_values."
        )
    return np.select([labels.isin(malignant_labels), labels.isin(UNLABELLED)], ["malignant", ""], "normal")


def _build_gene_table(sample: Sample) -> pd.DataFrame:
    """Indexed by the input's symbols, which a tool's annotation is as likely to have as the current ones."""
    input_names = sample.genes["given_name"].astype(str)
    is_symbol = ~input_names.str.match(r"ENS[A-Z]*G\d") & ~input_names.duplicated(keep=False)
    names = input_names.where(is_symbol, sample.genes.index)
    return make_storable(sample.genes[["chromosome", "start", "end"]].set_axis(pd.Index(names)))


def _write_method_input(sample: Sample, directory: Path, *, matrix_market: bool) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    names, genes, organism = create_cell_names(len(sample.cells)), _build_gene_table(sample), sample.record.organism
    with h5py.File(directory / "counts.h5ad", "w") as file:
        blocks = map_blocks(lambda block, _: block.sorted_indices(), sample.counts, "Exporting")
        write_counts(file, blocks, len(genes), np.float32)
        slots: dict[str, object] = {
            "obs": make_storable(sample.cells[["lineage"]].set_axis(names)),
            "var": genes,
            "uns": {"organism": organism, "units": sample.record.qc.units},
        }
        if sample.positions is not None:
            slots["obsm"] = {"spatial": sample.positions}
        finish_h5ad(file, slots)
    if matrix_market:
        io.mmwrite(directory / "matrix.mtx", take_rows(sample.counts, np.arange(len(names))).T, symmetry="general")
        for name, lines in {"genes": genes.index, "cells": names, "organism": [organism]}.items():
            (directory / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _write_training_cells(sample: Sample, labels: np.ndarray, path: Path, seed: int) -> None:
    """Labeled cells, for the methods that are trained to score other samples."""
    labeled_rows, is_malignant = np.flatnonzero(labels != ""), labels == "malignant"
    strata = is_malignant[labeled_rows].astype(int)
    rows = labeled_rows[sample_stratified_rows(strata, MAX_TRAINING_CELLS, np.random.default_rng(seed))]
    obs = pd.DataFrame({"label": np.where(is_malignant[rows], "Tumor", "Normal")}, create_cell_names(len(rows)))
    counts = sparse.csr_matrix(take_rows(sample.counts, rows).sorted_indices())
    anndata.AnnData(counts, make_storable(obs), _build_gene_table(sample)[[]]).write_h5ad(path)


def _write_truth(sample: Sample, labels: np.ndarray, note: str, path: Path) -> None:
    cells = sample.cells[["lineage"]].assign(expression_cluster=sample.cluster_names, truth=labels)
    if sample.positions is not None:
        cells[["x", "y"]] = sample.positions
    columns = {str(name): values.tolist() for name, values in cells.rename_axis("barcode").reset_index().items()}
    path.write_text(TruthRecord(note, columns).to_json(), encoding="utf-8")


def export_sample(
    sample: Sample,
    prefix: str,
    *,
    metadata: Path | None = None,
    truth_column: str | None = None,
    truth_values: str = "malignant",
    matrix_market: bool = False,
    seed: int = 0,
) -> None:
    """Write <prefix>.input/, <prefix>.truth.json and, if any cell has a label, <prefix>.training.h5ad."""
    _write_method_input(sample, Path(f"{prefix}.input"), matrix_market=matrix_market)
    labels, note = np.full(len(sample.cells), ""), ""
    if truth_column is not None:
        try:
            labels = read_truth_labels(sample.annotations, metadata, truth_column, truth_values)
        except InputError as error:  # the methods can still run and be compared with each other
            note = f"Not scored. {error}"
    if (labels != "").any():
        _write_training_cells(sample, labels, Path(f"{prefix}.training.h5ad"), seed)
    _write_truth(sample, labels, note, Path(f"{prefix}.truth.json"))
