import anndata
import numpy as np
import pandas as pd
import pytest

from sctumor.io import read_bulk_cohort
from sctumor.io.clinical import create_clinical_table
from sctumor.reference.genome import load_normal_panel
from sctumor.schema.errors import InputError

IDS = np.arange(1, 41)
DAYS, DIED = 2500 - 55 * IDS, IDS % 2
OUTCOMES = pd.DataFrame({"patient": IDS, "time_days": DAYS, "event": DIED})
ENDPOINTS = {"PATIENT_ID": IDS, "OS_STATUS": DIED, "OS_MONTHS": DAYS / 30.4375}
GDC = pd.DataFrame(
    {
        "cases.submitter_id": IDS,
        "demographic.vital_status": np.where(DIED, "Dead", "Alive"),
        "demographic.days_to_death": np.where(DIED, DAYS, "'--"),
        "diagnoses.days_to_last_follow_up": np.where(IDS == 2, DAYS, "'--"),
    }
)


def create_expression(obs=None):
    obs = pd.DataFrame(index=IDS.astype(str)) if obs is None else obs
    return anndata.AnnData(np.outer(IDS, np.arange(200.0)), obs, pd.DataFrame(index=load_normal_panel().index[:200]))


def check_outcomes(clinical, days=DAYS, events=DIED, **options):
    patients = read_bulk_cohort(create_expression(), clinical, **options).obs.loc[IDS.astype(str)]
    np.testing.assert_allclose(patients["months"] * 30.4375, days)
    np.testing.assert_array_equal(patients["event"], events)


def write_table(tmp_path, table, name="clinical.csv", *, index=False, **options):
    pd.DataFrame(table).to_csv(tmp_path / name, index=index, **options)
    return tmp_path / name


@pytest.mark.parametrize("label", ["", False, "X", "Unnamed: 0", "No."])
@pytest.mark.parametrize("id_column", ["patient", "Pt"])
def test_row_numbers_are_not_taken_for_patient_numbers(label, id_column, tmp_path):
    table = OUTCOMES[::-1].set_axis(IDS).rename(columns={"patient": id_column})
    check_outcomes(write_table(tmp_path, table, index=True, index_label=label))


def test_the_index_of_a_sorted_data_frame_is_not_taken_for_patient_numbers():
    check_outcomes(OUTCOMES.set_axis(IDS[::-1]))


def test_outcomes_in_obs_stay_with_their_rows():
    obs = OUTCOMES.set_axis(IDS[::-1].astype(str))
    patients = read_bulk_cohort(create_expression(obs)).obs.loc[obs.index]
    np.testing.assert_allclose(patients["months"] * 30.4375, DAYS)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sample_id": IDS[::-1]}, "both 'patient' and 'sample_id' could be the identifiers"),
        ({"patient": [f"P{k}" for k in IDS], "": IDS}, "only the row numbers match"),
    ],
)
def test_an_ambiguous_key_is_refused(columns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        check_outcomes(write_table(tmp_path, OUTCOMES.assign(**columns)))


def parse_numbers(values, unit):
    return list(create_clinical_table(pd.DataFrame({"time": values}), "c.csv").parse_numbers("time", unit))


@pytest.mark.parametrize(
    ("values", "unit", "expected"),
    [
        (["2.285", "512"], "days", [2285, 512]),
        (["2,285", "712"], None, [2285, 712]),
        (["2 285", "2'285", "2\N{NO-BREAK SPACE}285"], None, [2285] * 3),
        (["2.285,5", "1.000"], None, [2285.5, 1000]),
        (["2.285", "12,5"], "months", [2285, 12.5]),
        (["2,285", "12,5"], "days", [2.285, 12.5]),
        (["2.285", "0.512", "7"], "days", [2.285, 0.512, 7]),
        (["2,285", "12,500"], "months", [2.285, 12.5]),
        (["512.000", "2.000"], "days", [512, 2]),
    ],
)
def test_thousands_separators_and_decimal_marks(values, unit, expected):
    assert parse_numbers(values, unit) == expected


def test_a_mark_that_reads_both_ways_is_refused():
    with pytest.raises(InputError, match=r"'2\.285' in column 'time' could have a decimal mark or a thousands"):
        parse_numbers(["2.285", "51", "7"], None)


def test_days_with_thousands_points(tmp_path):
    check_outcomes(
        write_table(tmp_path, OUTCOMES.assign(time_days=[f"{d:,}".replace(",", ".") for d in DAYS]), sep=";")
    )


def test_a_covariate_level_is_one_in_any_spelling():
    stages = ["Stage I", "stage\N{NO-BREAK SPACE}i", "Stage II", "STAGE  II"] * 10
    cohort = read_bulk_cohort(create_expression(), OUTCOMES.assign(stage=stages), survival_covariates="stage")
    assert list(cohort[IDS.astype(str)].obsm["covariates"].ravel() > 0) == [False, False, True, True] * 10


def test_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "clinical.xlsx") as writer:
        pd.DataFrame({"column": OUTCOMES.columns}).to_excel(writer, sheet_name="Dictionary")
        OUTCOMES.to_excel(writer, sheet_name="Patients")
    check_outcomes(tmp_path / "clinical.xlsx")


def test_the_gdc_follow_up_table_gives_the_times_of_the_living(tmp_path):
    clinical = write_table(tmp_path, GDC, "clinical.tsv", sep="\t")
    with pytest.raises(InputError, match=r"no time for 19 of the 20 patients without an event.*follow_up\.tsv"):
        check_outcomes(clinical)
    visits = pd.concat(
        pd.DataFrame({"cases.submitter_id": IDS, "follow_ups.days_to_follow_up": days})
        for days in (DAYS // 2, np.where(IDS < 3, 1, DAYS), "'--")
    )
    check_outcomes(clinical, follow_up=write_table(tmp_path, visits, "visits.tsv", sep="\t"))
    (tmp_path / "visits.tsv").rename(tmp_path / "follow_up.tsv")
    check_outcomes(clinical)


@pytest.mark.parametrize(
    ("event", "time"),
    [
        ("PFS_STATUS", "PFS_MONTHS"),
        ("PFI", "PFI.time"),
        ("Progression Free Status", "Progress Free Survival (Months)"),
        ("Disease-specific Survival status", "Months of disease-specific survival"),
        ("relapse", "time_to_relapse"),
        ("LRCstatus", "LRCmonths"),
    ],
)
def test_an_event_and_its_time_belong_to_one_endpoint(event, time, tmp_path):
    table = pd.DataFrame(ENDPOINTS | {event: 1 - DIED, time: DAYS / 2 / 30.4375})
    for options in ({"survival_event": event}, {"survival_time": time}):
        check_outcomes(table, DAYS / 2, 1 - DIED, survival_time_unit="months", **options)
    with pytest.raises(InputError, match="Set survival_time too"):
        check_outcomes(table.drop(columns=time), survival_event=event)
