"""What every reader takes, and what it gives: a cells x genes matrix with its names, not yet cleaned."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.algorithms.qc.species import check_genomes
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_column_name
from sctumor.schema.slide import Slide
from sctumor.schema.types import Bools, Matrix

ACCEPTED_FORMATS = (
    "an h5ad, h5mu, Zarr, 10x HDF5, loom, .rds, .RData, CSV, TSV or .xlsx file; a directory from Cell Ranger, "
    "Space Ranger, STARsolo, Parse, kallisto|bustools, alevin-fry or 3CA; or a tar or zip archive of those"
)
SAMPLE_COLUMN = "sample"  # the cell annotation of a run that has several samples
MAX_LISTED_NAMES = 20
MAX_BARCODES = 20_000_000  # an unfiltered 10x matrix has up to 7.4 million
MAX_GENES = 500_000
MAX_VALUES = 20_000_000_000
ID_COLUMNS = ("gene_ids", "gene_id", "ensembl_id", "ensembl", "feature_id", "accession", "id")
SYMBOL_COLUMNS = ("feature_name", "gene_symbol", "gene_symbols", "gene_name", "symbol", "hugo_symbol")


def format_names(names: Iterable[str]) -> str:
    """For an error message."""
    all_names = list(names)
    remainder = f" and {len(all_names) - MAX_LISTED_NAMES:,} more" if len(all_names) > MAX_LISTED_NAMES else ""
    return ", ".join(all_names[:MAX_LISTED_NAMES]) + remainder or "nothing"


@dataclass(frozen=True)
class ReadRequest:
    root: Path  # the input, or the directory into which it was unpacked
    bin_microns: int
    layer: str | None
    allows_several_samples: bool
    depth: int = 0  # of the directories and archives around the current path

    def get_relative_name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def check_sample_count(self, names: Collection[str], alternative: str) -> None:
        if len(names) > 1 and not self.allows_several_samples:
            raise InputError(
                f"{self.root.name} holds {len(names)} samples: {format_names(names)}. In the sample sheet, set "
                f"split_by to '{SAMPLE_COLUMN}', or {alternative}."
            )


@dataclass(frozen=True)
class RawCounts:
    matrix: Matrix
    annotations: pd.DataFrame  # indexed by barcode
    gene_names: pd.Index
    gene_ids: pd.Index | None
    is_gene: Bools  # false for antibody tags, guides and peaks
    source: str  # where in the file the matrix was found
    slide: Slide | None = None

    def build_gene_table(self) -> pd.DataFrame:
        """An AnnData's var, from which `build_raw_counts` gives the same genes."""
        var = pd.DataFrame({"feature_types": np.where(self.is_gene, "Gene Expression", "Custom")}, self.gene_names)
        return var if self.gene_ids is None else var.assign(gene_ids=self.gene_ids.to_numpy())


def check_size(shape: tuple[int, ...], values: int = 0) -> None:
    if shape[0] > MAX_BARCODES or shape[1] > MAX_GENES:
        raise InputError(
            f"The matrix has {shape[0]:,} barcodes and {shape[1]:,} genes; the limits are {MAX_BARCODES:,} and "
            f"{MAX_GENES:,}."
        )
    if values > MAX_VALUES:
        raise InputError(f"The matrix stores {values:,} values; the limit is {MAX_VALUES:,}.")
    if 0 in shape:
        raise InputError(f"The matrix is empty: {shape[0]} barcodes and {shape[1]} genes.")


def build_raw_counts(
    matrix: Matrix, obs: pd.DataFrame, var: pd.DataFrame, source: str, slide: Slide | None = None
) -> RawCounts:
    check_size(matrix.shape)
    if matrix.shape != (len(obs), len(var)):
        raise InputError(
            f"The matrix has {matrix.shape[0]} barcodes and {matrix.shape[1]} genes, but {len(obs)} barcodes and "
            f"{len(var)} genes are named."
        )
    columns = {normalize_column_name(str(name)): pd.Index(values.astype(str)) for name, values in var.items()}
    names, ids = var.index.astype(str), next((columns[name] for name in ID_COLUMNS if name in columns), None)
    symbols = next((columns[name] for name in SYMBOL_COLUMNS if name in columns), None)
    if symbols is not None and names.str.match(r"ENS[A-Z]*G\d|\d+$").mean() > 0.5:  # as CELLxGENE has them
        names, ids = symbols, names if ids is None else ids
    check_genomes(columns.get("genome", pd.Index([])))
    kinds = columns.get("feature_types", pd.Index(["Gene Expression"] * len(var)))
    return RawCounts(matrix, obs, names, ids, ~kinds.str.contains("(?i)antibody|capture|peak|custom"), source, slide)
