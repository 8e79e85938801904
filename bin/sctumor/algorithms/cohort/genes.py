"""One list of genes for samples that measured different ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sctumor.algorithms.qc.genes import update_symbols
from sctumor.schema.types import Bools, Ints

MIN_SAMPLE_FRACTION = 0.9  # files omit genes that they never detect, so requiring every sample would lose many genes
MIN_COMMON_GENES = 1000


@dataclass(frozen=True)
class GeneUnion:
    genes: pd.DataFrame  # by symbol: chromosome, human_symbol and n_samples
    columns: list[Ints]  # for each sample, the index of each of its genes
    measured: Bools  # genes x samples


def build_gene_union(tables: Sequence[pd.DataFrame], organisms: Sequence[str]) -> GeneUnion:
    """`tables` are the samples' var. Beside human samples, a mouse gene is named after its ortholog if it has one."""
    is_mixed, renamed = len(set(organisms)) > 1, []
    for table, organism in zip(tables, organisms, strict=True):
        # Stored results may have earlier symbols.
        symbols = update_symbols(table.index, organism)
        orthologs = update_symbols(pd.Index(table["human_symbol"].astype(str)), "human")
        names = orthologs.where(orthologs != "", symbols) if is_mixed else symbols
        renamed.append(pd.DataFrame({"chromosome": table["chromosome"].to_numpy(object), "human_symbol": orthologs}))
        renamed[-1].index = pd.Index(names, dtype=object)
    human_first = pd.concat([renamed[index] for index in np.argsort(organisms, kind="stable")])
    genes = human_first[~human_first.index.duplicated()].sort_index()
    columns = [genes.index.get_indexer(table.index) for table in renamed]
    measured = np.zeros((len(genes), len(tables)), bool)
    for index, sample_columns in enumerate(columns):
        measured[sample_columns, index] = True
    return GeneUnion(genes.assign(n_samples=measured.sum(axis=1)), columns, measured)


def find_common_genes(measured: Bools) -> Bools:
    """The genes that nearly all samples have or, if those are few, the MIN_COMMON_GENES that most samples have."""
    sample_counts = measured.sum(axis=1)
    fallback = np.sort(sample_counts)[-min(MIN_COMMON_GENES, len(sample_counts))]
    return np.asarray(sample_counts >= min(MIN_SAMPLE_FRACTION * measured.shape[1], fallback))
