"""A sample's sex, and signs that it holds the cells of several individuals."""

import numpy as np
import pandas as pd
from scipy import special

from sctumor.schema.types import Floats, Ints

Y_GENES = ("RPS4Y1", "DDX3Y", "EIF1AY", "EIF2S3Y", "KDM5D", "UTY")
MIN_SEX_MOLECULES = 2
MIN_SEX_CPM, MAX_OTHER_SEX_RATIO = 10.0, 0.1
MIN_SEX_CELLS, MIN_SEX_FRACTION = 10, 0.05  # of the cells that show a sex
MAX_ODDS_RATIO = 0.25  # of detecting both XIST and Y in a cell. It is 1 or more in one individual
# Y genes are detected together 1 / (male fraction) times as often as they would be if independent. Loss of Y in old
# age raises that too, rarely above this.
MAX_Y_ASSOCIATION, Y_P_VALUE = 1.3, 0.01
DEPTH_STRATA = 4
DONOR_COLUMN = r"(patient|donor|subject|individual|participant)[ ._-]?(id|name)?"


def has_both_sexes(xist_molecules: Floats, y_molecules: Floats) -> bool:
    has_xist, has_y = xist_molecules >= MIN_SEX_MOLECULES, y_molecules >= MIN_SEX_MOLECULES
    female, male = int((has_xist & ~has_y).sum()), int((has_y & ~has_xist).sum())
    if min(female, male) < max(MIN_SEX_CELLS, MIN_SEX_FRACTION * (female + male)):
        return False
    return bool((has_xist & has_y).sum() <= MAX_ODDS_RATIO * has_xist.sum() * has_y.mean())


def infer_sex(molecules: pd.Series, has_normal_cells: bool) -> str | None:
    """From summed molecules by upper-case symbol. Tumors lose Y, so its absence counts only with normal cells."""
    cpm = 1e6 * molecules / molecules.sum()
    y_cpm, xist_cpm = cpm[cpm.index.isin(Y_GENES)].sum(), cpm[cpm.index == "XIST"].sum()
    if max(y_cpm, xist_cpm) >= MIN_SEX_CPM:
        is_mixed = min(y_cpm, xist_cpm) >= max(MIN_SEX_CPM, MAX_OTHER_SEX_RATIO * max(y_cpm, xist_cpm))
        return None if is_mixed else "male" if y_cpm > xist_cpm else "female"
    return "female" if has_normal_cells and "RPS4Y1" in cpm.index else None


def has_mixed_y_status(molecules: Floats, clusters: Ints, depth: Floats) -> bool:
    """For files without XIST. `molecules`: cells x Y genes, of lineages that are not tumor, which may lose Y."""
    stratum = np.ceil(pd.Series(depth).groupby(clusters).rank(pct=True) * DEPTH_STRATA)
    detected = pd.DataFrame(molecules > 0, dtype=float)
    rates = detected.groupby([clusters, stratum]).transform("mean")
    observed, expected = ((table.sum(axis=1) ** 2 - (table**2).sum(axis=1)).sum() / 2 for table in (detected, rates))
    return bool(observed > 0 and special.pdtrc(observed - 1, MAX_Y_ASSOCIATION * expected) <= Y_P_VALUE)


def find_donor_column(annotations: pd.DataFrame) -> str | None:
    """The first annotation that is named for the patient and has several values."""
    names = pd.Series([str(name).strip().lower() for name in annotations.columns], dtype=object)
    for index in np.flatnonzero(names.str.fullmatch(DONOR_COLUMN)):
        if (annotations.iloc[:, index].value_counts() > 0).sum() > 1:
            return str(annotations.columns[index])
    return None
