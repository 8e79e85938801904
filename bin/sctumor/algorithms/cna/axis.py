"""The genes that inform copy number, in genome order, and their bins."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.reference.genome import PANEL_PSEUDOCOUNT, compute_genome_positions, load_genes, load_normal_panel
from sctumor.schema.constants import CHROMOSOMES
from sctumor.schema.errors import InputError
from sctumor.schema.types import Bools, Floats, Ints

# Gene families that are adjacent and cell-type specific, so they resemble a gain or a loss; and ribosomal proteins,
# which are co-regulated with a cell's growth.
MASKED_FAMILIES = (
    r"HLA-|IG[HKL][VDJC]|IGH[AGMED]\d?$|TR[ABGD][VDJC]|H[1-4][ABC-]|HIST[1-4]H|KRT\d|KRTAP|S100A|MT[1-4][A-Z]?$"
    r"|HB[ABDEGMQZ]\d?$|SPRR|LCE\d|IFIT\d|GIMAP|PCDH[ABG]|HOX[ABCD]|RP[LS]\d+[AXYL]?$|RPLP\d|RPSA$"
)
MHC = {"human": ("chr6", 28_400_000, 33_500_000), "mouse": ("chr17", 33_600_000, 37_500_000)}
# Library chemistry favors or loses GC-rich genes, which lie where genes are dense.
DENSITY_WINDOWS = (250_000, 1_000_000)
MIN_GENES = 100  # below this there is nothing to fit; above it, too few genes is a verdict and not an error
TARGET_BINS = 400
MIN_GENES_PER_BIN = 12


@dataclass(frozen=True)
class GeneAxis:
    columns: Ints  # the sample's gene columns, in genome order
    symbols: pd.Index  # their human symbols
    panel: Floats  # genes x normal cell types, CPM
    covariates: Floats  # genes x technical predictors
    bin: Ints  # each gene's bin
    bins: pd.DataFrame  # chromosome, arm, start, end, n_genes

    def select_genes(self, keep: Bools) -> GeneAxis:
        """The same bins with only some of the genes."""
        return GeneAxis(
            self.columns[keep], self.symbols[keep], self.panel[keep], self.covariates[keep], self.bin[keep], self.bins
        )


def _select_located_genes(genes: pd.DataFrame) -> pd.DataFrame:
    return genes[genes["chromosome"].isin(CHROMOSOMES)]


def _compute_covariates(genes: pd.DataFrame, organism: str) -> Floats:
    reference = load_genes(organism)
    coding = np.sort(compute_genome_positions(_select_located_genes(reference[reference["coding"]])))
    positions = compute_genome_positions(genes)
    density = [
        np.log1p(np.searchsorted(coding, positions + w) - np.searchsorted(coding, positions - w))
        for w in DENSITY_WINDOWS
    ]
    length = np.log((genes["end"] - genes["start"]).to_numpy())
    length -= length.mean()
    values = np.column_stack([length, length**2, *density])
    return ((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)).astype(np.float32)


def select_informative_genes(genes: pd.DataFrame, organism: str) -> pd.DataFrame:
    """Detected genes of CHROMOSOMES that the panel knows and no mask covers, in genome order."""
    genes = _select_located_genes(genes.assign(column=np.arange(len(genes))))
    symbol = genes["human_symbol"].astype(str)
    chromosome, start, end = MHC[organism]
    masked = (
        symbol.str.match(MASKED_FAMILIES)
        | ((genes["chromosome"] == chromosome) & genes["start"].between(start, end))
        | ((genes["chromosome"] == "chr19") & symbol.str.startswith("ZNF"))
    )
    genes = genes[(genes["n_cells"] > 0) & (load_normal_panel().index.get_indexer(symbol) >= 0) & ~masked].sort_index()
    genes = genes.iloc[np.argsort(compute_genome_positions(genes), kind="stable")]
    return genes.drop_duplicates("human_symbol")


def build_gene_axis(all_genes: pd.DataFrame, organism: str) -> GeneAxis:
    genes = select_informative_genes(all_genes, organism)
    if len(genes) < MIN_GENES:
        raise InputError(f"Only {len(genes)} detected genes can inform copy number. Give the counts of all genes.")
    arm = pd.factorize(genes["arm"])[0]
    arm_size = np.bincount(arm)
    bins_in_arm = np.maximum(np.rint(arm_size / max(len(genes) / TARGET_BINS, MIN_GENES_PER_BIN)), 1).astype(int)
    rank = np.arange(len(genes)) - (np.cumsum(arm_size) - arm_size)[arm]
    gene_bin = (np.cumsum(bins_in_arm) - bins_in_arm)[arm] + rank * bins_in_arm[arm] // arm_size[arm]
    bins = genes.groupby(gene_bin).agg(
        chromosome=("chromosome", "first"),
        arm=("arm", "first"),
        start=("start", "min"),
        end=("end", "max"),
        n_genes=("column", "size"),
    )
    following = bins.groupby("chromosome")["start"].shift(-1)
    ends = np.fmin(bins["end"], following - 1)  # long genes overlap
    bins["end"] = np.fmax(ends, bins["start"]).astype(np.int64)
    symbols = pd.Index(genes["human_symbol"].to_numpy())
    panel = np.maximum(2 ** load_normal_panel().loc[symbols].to_numpy(np.float32) - PANEL_PSEUDOCOUNT, 0)
    return GeneAxis(genes["column"].to_numpy(), symbols, panel, _compute_covariates(genes, organism), gene_bin, bins)
