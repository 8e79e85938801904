"""The sample sheet's columns, once. assets/schema_input.json and the docs are made from this table."""

from dataclasses import dataclass

from sctumor.schema.constants import ASSAYS, ORGANISMS, TUMOR_LINEAGES


@dataclass(frozen=True)
class Column:
    help: str
    required: bool = False
    is_file: bool = False
    choices: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()  # those that take it as an argument of the same name


COLUMNS = {
    "sample": Column("A unique name.", required=True, steps=("qc",)),
    "path": Column(
        "Counts: a file, a directory or a URI. A relative path is relative to the sheet.",
        required=True,
        is_file=True,
    ),
    "layer": Column(
        "The matrix to read, where the input has several: `X`, `raw`, a layer, an assay or a modality. When empty, "
        "the one with all genes that is nearest to raw counts.",
        steps=("split", "qc"),
    ),
    "patient": Column("Samples of one patient lend each other their verified normal cells."),
    "condition": Column("Expression, cell types and slides' signaling are compared between conditions."),
    "assay": Column("When empty, an input with coordinates is a slide.", choices=ASSAYS, steps=("qc",)),
    "organism": Column("Found from the gene names when empty.", choices=ORGANISMS, steps=("qc",)),
    "microns_per_unit": Column("A slide's scale, where its files do not give it.", steps=("qc",)),
    "split_by": Column(
        "The cell annotation that splits a merged object. Each part is a sample named `<sample>_<value>`.",
        steps=("split",),
    ),
    "tumor_lineage": Column(
        "The lineage that may be malignant, where it is not the usual one. Its diploid cells are uncertain unless a "
        "clone is found in it. In a blood lineage they stay so beside a clone.",
        choices=TUMOR_LINEAGES,
        steps=("normals", "cna", "call", "explain"),
    ),
    "metadata": Column("A table of cell annotations by barcode, for those that the counts file lacks.", is_file=True),
    "normal_column": Column("The cell annotation that marks cells known to be normal.", steps=("qc",)),
    "normal_values": Column("Its values for those cells, separated by semicolons or commas.", steps=("qc",)),
    "truth_column": Column(
        "With --benchmark: the cell annotation to score against. Empty and `unknown` are left out.", steps=("export",)
    ),
    "truth_values": Column("Its values that mean malignant. Default: `malignant`.", steps=("export",)),
    "cna": Column("A ready cells x bins CNA matrix, in place of inference.", is_file=True),
    "alleles": Column("Allele counts: Numbat's table, or a directory of cellsnp-lite.", is_file=True),
    "bam": Column("Or reads with cell barcodes, whose alleles are counted at --snp_sites.", is_file=True),
    "matched_cells": Column("For a slide: the `sample` that is its single-cell reference."),
    "cell_type_column": Column("That sample's cell types. Default: its lineages and calls.", steps=("spatial",)),
}
SYNONYMS = {
    "visium": "spatial",
    "visium_hd": "spatial",
    "slide": "spatial",
    "single_cell": "cells",
    "scrna_seq": "cells",
    "homo_sapiens": "human",
    "mus_musculus": "mouse",
    "b_cell": "b",
    "b_cells": "b",
    "t_cell": "t",
    "t_cells": "t",
    "nk_cell": "nk",
    "plasma_cell": "plasma",
}
