import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sctumor.io import read_bulk_cohort
from sctumor.schema.errors import InputError
from sctumor.schema.survival_data import BulkCohort

PATIENT_COUNT = 40
PATIENTS = [f"TCGA-AB-{k:04d}" for k in range(PATIENT_COUNT)]
DAYS, DIED = 100.0 + 50 * np.arange(PATIENT_COUNT), np.arange(PATIENT_COUNT) % 2
STATUS = np.where(DIED, "Dead", "Alive")


@pytest.fixture
def counts(demo):
    values = np.random.default_rng(0).poisson(500, (PATIENT_COUNT, 300))
    return pd.DataFrame(values, [f"{name}-01A-11R" for name in PATIENTS], demo.var_names[:300])


def write_and_read_cohort(tmp_path, counts, clinical, preamble="", **options):
    counts.T.to_csv(tmp_path / "e.tsv", sep="\t")
    (tmp_path / "c.txt").write_text(preamble + pd.DataFrame(clinical).to_csv(sep=options.pop("sep", "\t"), index=False))
    return read_bulk_cohort(tmp_path / "e.tsv", tmp_path / "c.txt", **options)


GDC = {
    "cases.submitter_id": PATIENTS,
    "demographic.vital_status": STATUS,
    "demographic.days_to_death": np.where(DIED, DAYS, "'--"),
    "diagnoses.days_to_last_follow_up": np.where(DIED, 7, DAYS),
}
CBIOPORTAL = {
    "PATIENT_ID": PATIENTS,
    "OS_STATUS": np.where(DIED, "1:DECEASED", "0:LIVING"),
    "OS_MONTHS": DAYS / 30.4375,
}
XENA = {"sample": [f"{name}-01A" for name in PATIENTS], "OS": DIED, "OS.time": DAYS}
OWN = {
    "Died?": np.where(DIED, "yes", "No"),
    "FU": [f"{d / 365.25:.6f}".replace(".", ",") for d in DAYS],
    "ID": PATIENTS,
}


@pytest.mark.parametrize(
    ("clinical", "options"),
    [
        (pd.concat([pd.DataFrame(GDC)] * 2), {}),
        (
            CBIOPORTAL,
            {"preamble": "#Patient\tOverall Survival Status\tOverall Survival (Months)\n#STRING\tSTRING\tNUMBER\n"},
        ),
        (XENA, {}),
        (OWN, {"sep": ";", "survival_time": "fu", "survival_event": "Died?", "survival_time_unit": "years"}),
    ],
)
def test_each_kind_of_table_gives_the_same_outcomes(clinical, options, counts, tmp_path):
    patients = write_and_read_cohort(tmp_path, counts, clinical, **options).obs
    np.testing.assert_allclose(patients["months"], DAYS / 30.4375, rtol=1e-4)
    assert list(patients["event"]) == list(DIED)


def test_dropped_samples_are_counted_by_reason(counts, tmp_path):
    extra = counts[:3].set_axis([f"{PATIENTS[0]}-11A", f"{PATIENTS[1]}-06A", "TCGA-ZZ-9999-01A"])
    table = pd.DataFrame(CBIOPORTAL).astype(str)
    table.loc[2, "OS_MONTHS"], table.loc[3, "OS_STATUS"] = "[Not Available]", ""
    table = pd.concat([table, table[4:5], table[5:6].assign(OS_STATUS="0:LIVING")])
    cohort = write_and_read_cohort(
        tmp_path, pd.concat([extra, counts]).rename(lambda name: name.replace("-", ".")), table
    )
    assert BulkCohort(cohort).summary.dropped == {
        "repeated_clinical_rows": 2, "normal_tissue": 1, "no_clinical_row": 1, "missing_follow_up": 2,
        "conflicting_outcomes": 1, "further_samples_of_a_patient": 1,
    }  # fmt: skip
    assert [name[:16] for name in cohort.obs_names[:3]] == [f"TCGA.AB.000{k}.01A" for k in (0, 1, 4)]


def test_expression_in_any_form_and_scale(counts, tmp_path):
    expected = write_and_read_cohort(tmp_path, counts, XENA)
    per_million = counts.div(counts.sum(axis=1), axis=0) * 1e6
    per_million.to_csv(tmp_path / "across.csv")
    np.log2(per_million + 1).T.assign(Entrez_Gene_Id=7).iloc[::-1, ::-1].to_csv(tmp_path / "log.txt", sep="\t")
    obs = pd.DataFrame({"time": DAYS, "event": DIED == 1}, counts.index)
    anndata.AnnData(counts.to_numpy(), obs, counts[:0].T, {"time_unit": "days"}).write_h5ad(tmp_path / "e.h5ad")
    for name, clinical in (("across.csv", tmp_path / "c.txt"), ("log.txt", tmp_path / "c.txt"), ("e.h5ad", None)):
        cohort = read_bulk_cohort(tmp_path / name, clinical)
        np.testing.assert_allclose(cohort.X, expected.X, rtol=1e-4)
        pd.testing.assert_frame_equal(cohort.obs, expected.obs, check_index_type=False)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"OS.time": [*DAYS[:-1], "Radiation"]}, {}, "Row 41 has 'Radiation'. If the table's columns are shifted"),
        ({"OS": DIED + 1}, {}, "1 or Dead for a death"),
        ({"OS": np.zeros(PATIENT_COUNT)}, {}, "40 patients with 0 deaths"),
        ({"sample": range(PATIENT_COUNT)}, {}, "No column of c.txt names the expression's samples"),
        ({"censored": DIED}, {"survival_event": "censored"}, "could mean censored or dead"),
        ({}, {"survival_covariates": "age"}, "no column 'age'"),
        ({}, {"survival_covariates": 3}, "survival_covariates is 3"),
        ({}, {"survival_time_unit": "weeks"}, "survival_time_unit is 'weeks'"),
    ],
)
def test_bad_outcomes_are_rejected_with_the_reason(change, options, message, counts, tmp_path):
    with pytest.raises(InputError, match=message):
        write_and_read_cohort(tmp_path, counts, XENA | change, **options)


def test_objects_in_memory_give_standardized_covariates(counts):
    clinical = pd.DataFrame(XENA | {"age": 40 + np.arange(PATIENT_COUNT) ** 1.1}).set_index("sample")
    cohort = read_bulk_cohort(anndata.AnnData(counts), clinical, survival_covariates=["age"])
    assert list(cohort.obs["event"]) == list(DIED)
    np.testing.assert_allclose(cohort.obsm["covariates"][:, 0], stats.zscore(clinical["age"], ddof=1))


def test_published_clinical_tables(shared):
    expression, tables = shared / "survival/tcga_brca_rnaseq.h5ad", shared / "survival/raw_clinical"
    expected = read_bulk_cohort(expression).obs
    for pattern in ("cbioportal*", "gdc_TCGA-BRCA*", "xena*"):
        cohort = read_bulk_cohort(expression, next(tables.glob(pattern))).obs
        assert len(cohort) >= 190
        assert (np.abs(cohort - expected).max(axis=1) < 0.1).mean() > 0.95
    with pytest.raises(InputError, match="columns are shifted"):
        read_bulk_cohort(shared / "survival/tcga_gbm_rnaseq.h5ad", next(tables.glob("*SHIFTED*")))
