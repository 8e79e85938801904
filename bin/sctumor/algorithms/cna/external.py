"""Another tool's CNA matrix, on sctumor's bins and with diploid at zero."""

import re

import numpy as np
import pandas as pd

from sctumor.algorithms.blocks import build_indicator_matrix
from sctumor.algorithms.qc.genes import match_reference_rows
from sctumor.reference.genome import load_genes
from sctumor.schema.constants import CHROMOSOMES
from sctumor.schema.errors import InputError
from sctumor.schema.types import Bools, Floats, Ints

REGION = r"^(?:chr|X(?=\d))?\s*(\d+|[XY])[\s:._-]+(\d+)(?:[\s:._-]+(\d+))?$"  # R writes 1:10-20 as X1.10.20
MAX_BINS = 800  # finer matrices are averaged down to this; smoothing has left them no finer detail
AUTOSOME_COUNTS = {"human": 22, "mouse": 19}  # CopyKAT gives X and Y the next numbers
UNPLACED = "unplaced"
UNPLACED_PARTS = 39  # as many as there are autosomal arms with genes


def _locate_bins(names: pd.Index, organism: str) -> pd.DataFrame:
    """Chromosome, arm, start and end of columns named as regions or genes; empty for the others."""
    reference = load_genes(organism)
    text = pd.Series(names.astype(str)).str.strip().str.replace(",", "")
    region = text.str.extract(REGION, flags=re.IGNORECASE)
    rows = match_reference_rows(text, text, organism).fillna(-1).astype(int)
    positions = reference[["chromosome", "start", "end"]].reset_index(drop=True).reindex(rows).reset_index(drop=True)
    chromosome = region[0].astype("string").str.upper().replace(str(AUTOSOME_COUNTS[organism] + 1), "X")
    positions["chromosome"] = ("chr" + chromosome).fillna(positions["chromosome"].astype("string").fillna(""))
    positions["start"] = region[1].astype(float).fillna(positions["start"])
    positions["end"] = region[2].astype(float).fillna(positions["end"]).fillna(positions["start"])
    q_start = reference[reference["arm"].str.endswith("q")].groupby("chromosome")["start"].min()
    centromere = positions["chromosome"].map(q_start)
    arm_suffix = np.select([centromere.isna(), positions["start"] < centromere.astype(float)], ["", "p"], "q")
    return positions.assign(arm=positions["chromosome"].str[3:] + arm_suffix)


def merge_bins(values: Floats, columns: pd.DataFrame) -> tuple[Floats, pd.DataFrame]:
    """Average runs of columns, which are in genome order, within each arm."""
    arm = pd.factorize(columns["arm"])[0]
    rank = columns.groupby(arm).cumcount().to_numpy()
    column_bin = pd.factorize(arm * len(arm) + rank // -(-len(arm) // MAX_BINS))[0]
    bins = columns.groupby(column_bin).agg(
        chromosome=("chromosome", "first"), arm=("arm", "first"), start=("start", "min"), end=("end", "max")
    )
    average = build_indicator_matrix(column_bin, len(bins), 1 / np.bincount(column_bin)[column_bin])
    bins = bins.astype({"start": np.int64, "end": np.int64}).assign(n_genes=np.bincount(column_bin))
    return np.ascontiguousarray(values @ average.T, dtype=np.float32), bins


def align_matrix(table: pd.DataFrame, organism: str, file_name: str) -> tuple[Floats, pd.DataFrame]:
    """A ready cells x bins matrix, with the bins of the autosomes and X in genome order."""
    values = table.to_numpy(np.float32)
    columns = _locate_bins(table.columns, organism)
    if (columns["chromosome"] == "").mean() > 0.5:
        position = np.arange(len(columns))
        parts = [f"part{part + 1}" for part in position * UNPLACED_PARTS // len(position)]
        columns = pd.DataFrame({"chromosome": UNPLACED, "arm": parts, "start": position, "end": position + 1})
    else:
        columns["number"] = pd.Index([*CHROMOSOMES[: AUTOSOME_COUNTS[organism]], "chrX"]).get_indexer(
            columns["chromosome"]
        )
        columns = columns[columns["number"] >= 0].sort_values(["number", "start"])
    if columns["arm"].nunique() < UNPLACED_PARTS // 3:
        raise InputError(f"The CNA matrix {file_name} covers {columns['arm'].nunique()} arms; it must span the genome.")
    return merge_bins(values[:, columns.index], columns)


def subtract_normal_baseline(values: Floats, group: Ints, normal: Bools) -> Floats:
    """Move diploid to zero. The tool's own baseline may be the tumor, so verified normal cells set it."""
    values = values - np.nanmedian(values)
    if normal.any():
        means = [pd.DataFrame(values[normal & (group == k)]).mean() for k in np.unique(group[normal])]
        values -= pd.DataFrame(means).median().fillna(0).to_numpy(np.float32)
    return np.nan_to_num(values, nan=0, posinf=0, neginf=0)
