"""Users' tables that Nextflow must stage: a workbook, and a file beside the one that a parameter names."""

import pandas as pd
import pytest

from sctumor.io.survival_inputs import read_cohort_file

pytestmark = [pytest.mark.integration, pytest.mark.slow]


def test_a_workbook_as_the_sheet_and_the_gdc_follow_up_table(project, root, healthy):
    healthy[::2].copy().write_h5ad(project.directory / "a.h5ad")
    pd.DataFrame({"sample": ["P1"], "path": ["a.h5ad"]}).to_excel(project.directory / "s.xlsx", index=False)
    expression = root / "assets/demo/simulated_cohort.tsv.gz"
    patients = pd.read_csv(expression, sep="\t", index_col=0, nrows=0).columns
    table = pd.DataFrame({"days_to_follow_up": range(100, 100 + len(patients))}, patients.rename("case_id"))
    table.to_csv(project.directory / "follow_up.tsv", sep="\t")
    table = table.set_axis(["days_to_death"], axis=1)[:20].assign(vital_status="Dead").reindex(table.index)
    table.fillna({"vital_status": "Alive"}).to_csv(project.directory / "clinical.tsv", sep="\t")

    options = ["--survival_expression", expression, "--survival_clinical", "clinical.tsv"]
    project.run_pipeline("--input", "s.xlsx", *options)
    assert list(project.read_samples().index) == ["P1"]
    cohort = read_cohort_file(next(project.directory.glob("work/*/*/cohort.h5ad"))).obs.loc[patients]
    assert list((cohort["months"] * 30.4375).round()) == list(range(100, 100 + len(patients)))
    assert cohort["event"].sum() == 20
