"""Typed views of a sample: the AnnData of the cells that passed QC, with cleaned counts under current gene symbols.

`pp.qc.build_sample` creates one, and each later step adds to it.
"""

import zlib
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from sctumor.schema import keys
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.constants import CALLS, LINEAGES
from sctumor.schema.disk_matrix import wrap_matrix
from sctumor.schema.slots import get_owned_entries, get_state, get_user_columns, list_owned_columns
from sctumor.schema.summary import QcRecord, SampleSummary
from sctumor.schema.types import Floats, Ints, Matrix

CHECKSUM_LETTERS = "bcdfghjklmnpqrstvwxz"  # they spell no word, and no number or date to a spreadsheet


def name_clusters(clusters: Ints) -> pd.Categorical:
    """Such as 7_kxq: the number, and a checksum of the members.

    Another seed, CPU or GPU gives the number to other cells, and an override must then fail rather than change those.
    """
    numbers, codes = np.unique(clusters, return_inverse=True)
    checksums = [zlib.crc32(np.flatnonzero(codes == k).tobytes()) for k in range(len(numbers))]
    suffixes = [
        "".join(CHECKSUM_LETTERS[value // len(CHECKSUM_LETTERS) ** k % len(CHECKSUM_LETTERS)] for k in range(3))
        for value in checksums
    ]
    return pd.Categorical.from_codes(
        codes, pd.Index([f"{n}_{suffix}" for n, suffix in zip(numbers, suffixes, strict=True)])
    )


class _SampleView:
    def __init__(self, adata: AnnData) -> None:
        self.adata = adata

    @cached_property
    def counts(self) -> Matrix:
        """Cells x genes, in memory or on disk."""
        return wrap_matrix(self.adata.X)

    @property
    def genes(self) -> pd.DataFrame:
        """By current symbol: chromosome, start, end, human_symbol, n_cells; until written, arm and given_name."""
        return self.adata.var

    @property
    def annotations(self) -> pd.DataFrame:
        """The user's own obs columns. They are copied to the output, and no caller reads them."""
        return get_user_columns(self.adata)

    def get_obsm(self, key: str) -> Any:
        return get_owned_entries(self.adata, keys.OWNED_OBSM).get(key)

    @property
    def positions(self) -> Floats | None:
        """x and y of a slide's spots, in micrometers if it has a scale."""
        positions: Floats | None = self.get_obsm(keys.SPATIAL)
        return positions

    @property
    def image(self) -> Ints | None:
        slides = get_owned_entries(self.adata, keys.OWNED_UNS).get(keys.SPATIAL)
        return None if slides is None else np.asarray(slides["slide"]["images"]["hires"])

    @property
    def all_barcodes(self) -> pd.Index:
        """Every input barcode, with the filtered ones."""
        return get_state(self.adata)[keys.BARCODES].index

    def build_barcode_table(self) -> pd.DataFrame:
        """sctumor's obs columns for every input barcode, in input order. A filtered one has only QC's."""
        barcodes = get_state(self.adata)[keys.BARCODES]
        reasons = barcodes[keys.QC_REASON]
        passed = (reasons == "").to_numpy()
        table = self.adata.obs[list_owned_columns(self.adata)].set_axis(np.flatnonzero(passed))
        table = table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean")).reindex(range(len(barcodes)))
        for name in keys.QC_METRICS:
            table[name] = barcodes[name].to_numpy()
        if keys.CALL in table:
            table[keys.CALL] = table[keys.CALL].cat.set_categories(CALLS).fillna("filtered")
            reason = table[keys.REASON]
            reason = reason.cat.set_categories(reason.cat.categories.union(reasons.cat.categories))
            table[keys.REASON] = reason.where(passed, reasons.to_numpy()).cat.remove_unused_categories()
        return table.assign(**{keys.PASSED_QC: passed, keys.QC_REASON: reasons.array}).set_axis(barcodes.index)


class Sample(_SampleView):
    """A sample after QC. `alleles` has one row for each of its cells."""

    def __init__(self, adata: AnnData, alleles: AlleleCounts | None = None) -> None:
        super().__init__(adata)
        self.alleles = alleles

    @cached_property
    def record(self) -> QcRecord:
        return QcRecord.parse_json(get_state(self.adata)[keys.QC_RECORD])

    @property
    def name(self) -> str:
        return self.record.metadata.name

    @property
    def is_slide(self) -> bool:
        return self.record.slide is not None

    @cached_property
    def cells(self) -> pd.DataFrame:
        """doublet, named_normal and lineage, by barcode."""
        obs = self.adata.obs
        flags = {"doublet": obs[keys.DOUBLET].to_numpy(bool), "named_normal": obs[keys.NAMED_NORMAL].to_numpy(bool)}
        return pd.DataFrame(flags | {"lineage": pd.Categorical(obs[keys.LINEAGE], LINEAGES)}, obs.index)

    @cached_property
    def neighbors(self) -> Ints:
        """For each cell, the rows of a few cells of similar expression."""
        return np.asarray(self.get_obsm(keys.NEIGHBORS))

    @property
    def components(self) -> Floats:
        """Principal components of expression. Only a slide has them."""
        return np.asarray(self.get_obsm(keys.COMPONENTS))

    @cached_property
    def clusters(self) -> Ints:
        return self.adata.obs[keys.CLUSTER_INDEX].to_numpy(np.int32)

    @property
    def cluster_names(self) -> pd.Categorical:
        return pd.Categorical(self.adata.obs[keys.EXPRESSION_CLUSTER])

    @cached_property
    def light_chains(self) -> Ints:
        """For each cell, its code of `algorithms.qc.light_chains`: positive for kappa, negative for lambda, or 0."""
        return self.adata.obs[keys.LIGHT_CHAIN].to_numpy(np.int8)

    @cached_property
    def resemblance(self) -> Floats:
        """The log odds of `algorithms.qc.resemblance`: NaN where it does not apply, and outside a bounded subset."""
        return self.adata.obs[keys.RESEMBLANCE].to_numpy(np.float32)

    @cached_property
    def to_molecules(self) -> Floats:
        """For each cell, the factor that turns its values into approximate molecules."""
        return 1 / self.adata.obs[keys.MOLECULE_UNIT].to_numpy()

    @cached_property
    def totals(self) -> Floats:
        """Each cell's total without mitochondrial genes, whose fraction reflects damage more than cell state."""
        return self.adata.obs[keys.NUCLEAR_COUNTS].to_numpy()


class SampleResults(_SampleView):
    """A sample after the call, in memory or from a result directory."""

    @cached_property
    def summary(self) -> SampleSummary:
        return SampleSummary.parse_json(get_state(self.adata)[keys.SUMMARY])

    @property
    def cells(self) -> pd.DataFrame:
        """sctumor's obs columns: those of cells.tsv, and any that later steps added."""
        return self.adata.obs[list_owned_columns(self.adata)]

    @property
    def annotations(self) -> pd.DataFrame:
        """sctumor's columns and the user's. Where both have a name, it is the user's."""
        user_columns = get_user_columns(self.adata)
        return self.cells.assign(**{str(name): values.array for name, values in user_columns.items()})

    @property
    def totals(self) -> Floats:
        return self.adata.obs[keys.TOTAL_COUNTS].to_numpy(float)

    def build_cell_table(self) -> pd.DataFrame:
        """cells.tsv, indexed by barcode."""
        table = self.build_barcode_table()
        return table.filter([*keys.CELL_COLUMNS, *keys.SLIDE_COLUMNS]).rename_axis("barcode")

    def get_table(self, key: str) -> pd.DataFrame:
        """One of `keys.CLONE_TABLES`."""
        return get_state(self.adata)[key].reset_index(drop=True)
