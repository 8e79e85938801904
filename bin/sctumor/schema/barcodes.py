"""Joining a table to cells by barcode."""

import numpy as np
import pandas as pd

from sctumor.schema.types import Ints

LIBRARY_SUFFIX = r"\.\d+$"  # of a barcode with dots for hyphens


def _normalize_barcodes(barcodes: pd.Index) -> pd.Index:
    """Upper case, with dots as R's make.names writes them, and without the X that it puts before a digit."""
    return barcodes.str.upper().str.replace(r"[- :]", ".", regex=True).str.replace(r"^X(\d)", r"\1", regex=True)


def _compute_keys(barcodes: pd.Index, *, without_suffix: bool) -> pd.Index:
    """A normalized form of each of the distinct `barcodes`, or NaN where another has the same."""
    keys = _normalize_barcodes(barcodes)
    if not without_suffix:
        return keys.where(~keys.duplicated(keep=False))
    stems = keys.str.replace(LIBRARY_SUFFIX, "", regex=True)
    return stems.where(~stems.duplicated(keep=False) & (stems == keys.str.removesuffix(".1")))


def _strip_barcodes(barcodes: pd.Index) -> pd.Index:
    return barcodes.astype(str).fillna("").str.strip()


def match_barcodes(barcodes: pd.Index, table_barcodes: pd.Index) -> Ints:
    """For each of `barcodes`, the index of its first occurrence in `table_barcodes`, or -1.

    Equal barcodes match. The rest may differ in letter case, by R's dots for hyphens, or by the -1 that tools drop from
    a 10x barcode, if no other barcode on either side differs from them only in that way. So `barcodes` must include
    the filtered cells.
    """
    codes, left = pd.factorize(_strip_barcodes(barcodes))
    table_barcodes = _strip_barcodes(table_barcodes)
    first_rows = np.flatnonzero(~table_barcodes.duplicated())
    right = table_barcodes[first_rows]
    matches = right.get_indexer(left)
    for without_suffix in (False, True):
        if (matches >= 0).sum() == min(len(left), len(right)):
            break
        left_keys, right_keys = (_compute_keys(side, without_suffix=without_suffix) for side in (left, right))
        is_available = right_keys.notna()
        is_available[matches[matches >= 0]] = False
        available = np.r_[np.flatnonzero(is_available), -1]
        matches = np.where(matches >= 0, matches, available[right_keys[is_available].get_indexer(left_keys)])
    return np.r_[first_rows, -1][matches][codes]


def count_barcodes(barcodes: pd.Index, columns: list[pd.Index]) -> Ints:
    """How many distinct values of each column resemble one of `barcodes`. It is for finding a table's key column."""

    def compute_stems(names: pd.Index) -> pd.Index:
        keys = _normalize_barcodes(_strip_barcodes(names.unique()))
        return keys.str.removesuffix(".1").unique()

    expected = compute_stems(barcodes)
    return np.array([(expected.get_indexer(compute_stems(column)) >= 0).sum() for column in columns])
