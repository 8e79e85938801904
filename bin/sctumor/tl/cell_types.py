"""Adding `predicted_cell_type` to a called sample."""

import msgspec
import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.algorithms.cell_types.classifier import classify_cells
from sctumor.reference.cell_states import get_comparable_symbols, load_cell_type_profiles
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.cell_types import MALIGNANT, CellTypeProfiles
from sctumor.schema.sample import SampleResults
from sctumor.schema.slots import add_columns, get_state, update_state


@limit_blas_threads()
def add_cell_types(adata: AnnData, seed: int, reference: CellTypeProfiles | None = None) -> None:
    """`adata` is a called sample, of any release. Its summary is updated, and its cells' signaling removed."""
    results = SampleResults(adata)
    cells, summary = results.cells, results.summary
    is_malignant = (cells[keys.CALL] == "malignant").to_numpy()
    if summary.slide is None:
        profiles = reference or load_cell_type_profiles(summary.organism)
        clusters = pd.factorize(cells[keys.EXPRESSION_CLUSTER])[0]
        symbols = get_comparable_symbols(results.genes)
        types = classify_cells(results.counts, symbols, clusters, is_malignant, profiles, seed)
        adata.uns[keys.STATE] = {key: value for key, value in get_state(adata).items() if key != keys.SIGNALING}
    else:  # a spot is a mixture, which tl.deconvolve_spots resolves
        types, reference = cells[keys.LINEAGE].to_numpy(), None
    types = pd.Categorical(np.where(is_malignant, MALIGNANT, types))
    add_columns(adata, pd.DataFrame({keys.PREDICTED_CELL_TYPE: types}))
    by_type = pd.crosstab(types, cells[keys.CALL].array)
    summary = msgspec.structs.replace(
        summary,
        cell_types={name: {call: int(n) for call, n in row.items() if n} for name, row in by_type.iterrows()},
        cell_type_reference=reference.name if reference else None,
    )
    update_state(adata, {keys.SUMMARY: summary.to_json()})
