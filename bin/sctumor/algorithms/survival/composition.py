"""The subpopulations of each sample, patient and condition."""

import pandas as pd

from sctumor.schema import keys

COLUMNS = [keys.SAMPLE, keys.PATIENT, keys.CONDITION, keys.SUBPOPULATION, "cells", "fraction"]


def count_subpopulations(labels: pd.Categorical, samples: pd.Series, design: pd.DataFrame) -> pd.DataFrame:
    """composition.tsv: a row for each sample and subpopulation, in the order of `design`."""
    counts = pd.crosstab(samples.to_numpy(str), labels).reindex(design.index)
    table = counts.rename_axis(index=keys.SAMPLE, columns=keys.SUBPOPULATION).stack().rename("cells").reset_index()
    table["fraction"] = table["cells"] / table.groupby(keys.SAMPLE)["cells"].transform("sum")
    return table.join(design, keys.SAMPLE)[COLUMNS].astype({keys.SUBPOPULATION: str})


def compute_subpopulation_fractions(composition: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Patients or conditions x subpopulations. Within a condition, each patient has the same weight."""
    table = composition[composition[factor] != ""]
    units = list(dict.fromkeys([factor, keys.PATIENT]))
    counts = table.pivot_table("cells", units, keys.SUBPOPULATION, "sum", sort=False)
    return counts.div(counts.sum(axis=1), axis=0).groupby(factor, sort=False).mean()
