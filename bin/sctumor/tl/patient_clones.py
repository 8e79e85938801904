"""Clone identities that a patient's samples share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from anndata import AnnData
from msgspec import UNSET

from sctumor.algorithms.clones.patients import match_patient_clones
from sctumor.io.results import read_sample_failure, read_summary
from sctumor.io.tables import read_result_table
from sctumor.pp.in_place import select_results
from sctumor.schema import keys
from sctumor.schema.summary import SampleSummary
from sctumor.schema.types import FilePath
from sctumor.tl.integration import name_cohort_samples, read_sheet_argument
from sctumor.tl.sample_sources import NamedSources, SampleSource

SUMMARY_FIELDS = ["cells", "support", "fraction_genome_altered", "aneuploidy_score"]
COLUMNS = [keys.PATIENT, "patient_clone", keys.SAMPLE, keys.CLONE, *SUMMARY_FIELDS]


class PatientClones(NamedTuple):
    clones: pd.DataFrame  # cohort/clones.tsv
    trees: dict[str, str]  # Newick, by patient


def _read_arms(source: AnnData | Path) -> tuple[SampleSummary, pd.DataFrame]:
    if isinstance(source, Path):
        return read_summary(source), read_result_table(source / f"{keys.ARMS}.tsv")
    results = select_results(source)
    return results.summary, results.get_table(keys.ARMS)


def build_patient_clones(sources: NamedSources, patients: pd.Series) -> PatientClones:
    """`patients`: by sample. A clone without arm-level copy number of this release has no identity."""
    rows, arm_tables = [], []
    for name, source in sources:
        if isinstance(source, Path) and read_sample_failure(source):
            continue
        summary, arms = _read_arms(source)
        arm_tables.append(arms.astype({keys.CLONE: str, "arm": str}).assign(sample=name))
        for clone in summary.clones:
            row = {keys.PATIENT: patients[name], keys.SAMPLE: name, keys.CLONE: clone.name} | clone.to_dict()
            rows.append(row | {"is_comparable": clone.aneuploidy_score is not UNSET})
    table = pd.DataFrame(rows, columns=[*COLUMNS, "is_comparable"]).astype({"patient_clone": object})
    table, trees = table.sort_values("cells", ascending=False, kind="stable"), {}
    for patient, clones in table[table["is_comparable"].astype(bool)].groupby(keys.PATIENT):
        arms = clones[[keys.SAMPLE, keys.CLONE]].merge(pd.concat(arm_tables))
        table.loc[clones.index, "patient_clone"], trees[str(patient)] = match_patient_clones(clones, arms)
    table = table.sort_index().astype({"aneuploidy_score": "Int64"})
    return PatientClones(table.sort_values(keys.PATIENT, kind="stable", ignore_index=True)[COLUMNS], trees)


def match_clones(
    samples: SampleSource | Sequence[SampleSource] | Mapping[str, SampleSource],
    *,
    sheet: pd.DataFrame | FilePath | None = None,
) -> PatientClones:
    """Give the same identity to clones that have the same arm-level copy number in a patient's samples.

    Parameters
    ----------
    samples
        As for `integrate_samples`. Slides will do.
    sheet
        As for `integrate_samples`. Without a `patient` column, each sample is its own patient.

    Returns
    -------
    `clones`, the table `cohort/clones.tsv`, and `trees`, each patient's tree as Newick text.
    """
    sources = name_cohort_samples(samples)
    return build_patient_clones(sources, read_sheet_argument(sheet, [name for name, _ in sources])[keys.PATIENT])
