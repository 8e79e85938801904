"""Matching ligand-receptor pairs to a sample's genes."""

import numpy as np
import pandas as pd

from sctumor.algorithms.qc.genes import update_symbols
from sctumor.schema.types import Floats, Ints


class PairGenes:
    """The distinct pairs whose subunits are all among `symbols`, and the indices of those subunits."""

    def __init__(self, pairs: pd.DataFrame, symbols: pd.Index, organism: str) -> None:
        pairs = pairs.drop_duplicates(["ligand", "receptor"])
        subunits = {name: name.split("_") for name in (*pairs["ligand"], *pairs["receptor"])}
        names = pd.Index(sorted({gene for genes in subunits.values() for gene in genes}))
        column_of = dict(zip(names, symbols.get_indexer(update_symbols(names, organism)), strict=True))
        found = [name for name, genes in subunits.items() if all(column_of[gene] >= 0 for gene in genes)]
        self.pairs = pairs[pairs["ligand"].isin(found) & pairs["receptor"].isin(found)].reset_index(drop=True)
        width = max((len(subunits[name]) for name in found), default=1)
        padded = {name: np.resize([column_of[gene] for gene in subunits[name]], width) for name in found}
        columns = np.array([[padded[name] for name in self.pairs[side]] for side in ("ligand", "receptor")], int)
        self.columns: Ints  # of `symbols`
        self.columns, indices = np.unique(columns, return_inverse=True)
        ligands, receptors = indices.reshape(2, len(self.pairs), width)
        # Subunits x pairs, as indices of `columns`. A smaller complex repeats its subunits.
        self.subunits = {"ligand": ligands.T, "receptor": receptors.T}

    def compute_levels(self, values: Floats) -> tuple[Floats, Floats]:
        """From rows x `columns` to rows x pairs, for ligands and receptors. A complex has its subunits' minimum."""
        return values[:, self.subunits["ligand"]].min(axis=1), values[:, self.subunits["receptor"]].min(axis=1)
