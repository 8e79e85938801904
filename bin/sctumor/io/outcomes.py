"""Outcomes from a clinical table, as the GDC, cBioPortal and Xena write them or with columns that the user names."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sctumor.io.clinical import MAX_MONTHS, ClinicalTable, create_clinical_table
from sctumor.io.tables import MissingHeaderError, read_table
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label
from sctumor.schema.options import Options
from sctumor.schema.survival import ClinicalColumns

EVENT_COLUMNS = (
    "OS_STATUS", "Overall Survival Status", "OS", "OS.status", "OS.event", "event", "vital_status",
    "demographic.vital_status", "status",
)  # fmt: skip
TIME_COLUMNS = (
    "OS_MONTHS", "Overall Survival (Months)", "OS.time", "OS_days", "OS_years", "time", "survival_time", "futime",
    "time_days", "time_months", "time_years",
)  # fmt: skip
# The GDC gives the time of a death and of the last contact in two columns, and of each visit in another file.
DEATH_COLUMNS = ("days_to_death", "demographic.days_to_death")
VISIT_COLUMNS = ("follow_ups.days_to_follow_up", "days_to_follow_up")
FOLLOW_UP_COLUMNS = (
    "days_to_last_follow_up", "days_to_last_followup", "diagnoses.days_to_last_follow_up", *VISIT_COLUMNS,
)  # fmt: skip
CASE_COLUMNS = ("cases.case_id", "case_id", "cases.submitter_id", "case_submitter_id", "submitter_id")
FOLLOW_UP_FILE = "follow_up.tsv"

# The spellings of each endpoint, in a header of lower-case words.
ENDPOINTS = {
    "os": "overall",
    "pfs": "progress(ion)? free",
    "dfs": "disease free",
    "dss": "(disease|cancer) specific|css",
    "rfs": "(relapse|recurrence) free",
    "efs": "event free",
    "mfs": "(distant )?metastasis free|dmfs",
}
OTHER_ENDPOINT = re.compile(r"\b(pfs|dfs|dss|d?rfs|efs|mfs|pfi|dfi|tt[pr]|bcr|(progress|relaps|recur|metasta)\w*)\b")
TIME_WORDS = frozenset(("time", "day", "days", "month", "months", "year", "years"))
ROLE_WORDS = TIME_WORDS | {"status", "event", "survival", "of", "in", "to"}

EVENT_PATTERN = re.compile(
    r"1([.,]0+)?(:.*)?|true|yes|dead|died|death|deceased|event|progress(ed|ion)|relapsed?|recurre(d|nce)(/progressed)?"
)
CENSORED_PATTERN = re.compile(r"0([.,]0+)?(:.*)?|false|no|alive|living|censored|disease[ -]?free")
UNITS_PER_MONTH = {"days": 30.4375, "months": 1.0, "years": 1 / 12}


def _add_visits(clinical: ClinicalTable, path: Path) -> ClinicalTable:
    """`clinical` with the day of each patient's last visit in `path`, which is the GDC's follow_up.tsv."""
    visits = create_clinical_table(read_table(path, VISIT_COLUMNS), path.name)
    days = visits.parse_times(visits.require_column("for the time", *VISIT_COLUMNS), "days")
    shared_columns = [name for name in CASE_COLUMNS if clinical.find_column(name) and visits.find_column(name)]
    if not shared_columns:
        raise InputError(f"{clinical.name} and {path.name} share none of the columns {', '.join(CASE_COLUMNS)}.")
    patients, visitors = (side.table[side.find_column(shared_columns[0])] for side in (clinical, visits))
    last_days = patients.map(days[visitors != ""].groupby(visitors).max().dropna().map("{:.1f}".format)).fillna("")
    return replace(clinical, table=clinical.table.assign(**{VISIT_COLUMNS[0]: last_days}))


def read_clinical_table(path: Path, follow_up: Path | None, options: Options) -> ClinicalTable:
    """`follow_up` defaults to the file that the GDC puts beside its clinical table."""
    names = [name for name in (options.survival_event, options.survival_time) if name]
    try:
        table = read_table(path, names or [*EVENT_COLUMNS, *TIME_COLUMNS])
    except MissingHeaderError as error:
        raise InputError(f"{error} Name the outcome's columns with survival_event and survival_time.") from error
    if table.empty:
        raise InputError(f"{path.name} has a header but no patients.")
    clinical = create_clinical_table(table, path.name)
    follow_up = follow_up or path.with_name(FOLLOW_UP_FILE)
    if clinical.find_column(*DEATH_COLUMNS) and follow_up.is_file():
        with suppress(MissingHeaderError):  # it is empty for a project without visits
            return _add_visits(clinical, follow_up)
    return clinical


def _split_header(column: str) -> list[str]:
    text = " ".join(re.findall(r"[^\W_]+", normalize_label(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column))))
    text = re.sub(r"(status|event|time|days|months|years)$", r" \1", text)
    for abbreviation, pattern in ENDPOINTS.items():
        text = re.sub(rf"\b({pattern})\b", abbreviation, text)
    return text.split()


def _get_endpoint(column: str) -> str:
    """What an event column and its time column have in common: 'pfs' for PFS_STATUS, and '' for time_days."""
    return " ".join(word for word in _split_header(column) if word not in ROLE_WORDS)


def _find_partner(clinical: ClinicalTable, column: str, *, is_time: bool) -> str:
    """The time column (`is_time`) or the event column of the same endpoint as `column`."""
    endpoint, option = _get_endpoint(column), "survival_time" if is_time else "survival_event"
    usual_names = (*TIME_COLUMNS, *DEATH_COLUMNS) if is_time else EVENT_COLUMNS
    usual_columns = [found for name in usual_names if (found := clinical.find_column(name))]
    for other in [*usual_columns, *(clinical.table.columns if endpoint else ())]:
        has_role = other in usual_columns or TIME_WORDS.isdisjoint(_split_header(other)) != is_time
        if other != column and has_role and _get_endpoint(other) == endpoint:
            return other
    # A column that is chosen over the usual one for its role may well be another endpoint's.
    own_names = EVENT_COLUMNS if is_time else (*TIME_COLUMNS, *DEATH_COLUMNS, *FOLLOW_UP_COLUMNS)
    own_columns = set(filter(None, map(clinical.find_column, own_names)))
    if OTHER_ENDPOINT.search(endpoint) or (own_columns and column not in own_columns):
        raise InputError(
            f"{clinical.name} has no {'time' if is_time else 'event'} column that is named like '{column}', and that "
            f"of overall survival could be another endpoint's. Set {option} too."
        )
    return clinical.require_column(f"for the {'time' if is_time else 'event'} (set {option})", *usual_names)


def _choose_columns(clinical: ClinicalTable, options: Options) -> tuple[str, str]:
    """The event column and the time column."""
    time = options.survival_time and clinical.require_column("for the time", options.survival_time)
    if options.survival_event:
        event = clinical.require_column("for the event", options.survival_event)
    elif time:
        event = _find_partner(clinical, time, is_time=False)
    else:
        event = clinical.require_column("for the event (set survival_event)", *EVENT_COLUMNS)
    if "censor" in event.lower():
        raise InputError(f"In '{event}', 1 could mean censored or dead. Give a column in which 1 means dead.")
    return event, time or _find_partner(clinical, event, is_time=True)


def _parse_events(clinical: ClinicalTable, column: str) -> pd.Series:
    text = clinical.table[column].map(normalize_label)
    has_event, is_censored = text.str.fullmatch(EVENT_PATTERN), text.str.fullmatch(CENSORED_PATTERN)
    if (is_invalid := ~has_event & ~is_censored & (text != "")).any():
        raise clinical.create_value_error(column, is_invalid, "1 or Dead for a death, and 0 or Alive otherwise")
    return has_event.astype(float).where(text != "")


def parse_outcomes(
    clinical: ClinicalTable, options: Options, stated_unit: str | None
) -> tuple[pd.DataFrame, ClinicalColumns]:
    """Each row's months and event, NaN where missing; and their columns and unit, without the patient column."""
    event_column, time_column = _choose_columns(clinical, options)
    event = _parse_events(clinical, event_column)
    header_unit = next((unit for unit in UNITS_PER_MONTH if unit[:-1] in time_column.lower()), None)
    unit = options.survival_time_unit or header_unit or (stated_unit if stated_unit in UNITS_PER_MONTH else None)
    time, death = clinical.parse_times(time_column, unit), clinical.find_column(*DEATH_COLUMNS)
    contacts = list(dict.fromkeys(filter(None, map(clinical.find_column, FOLLOW_UP_COLUMNS))))
    is_overall = not OTHER_ENDPOINT.search(_get_endpoint(event_column))
    if death and contacts and time_column in (death, *contacts) and is_overall:
        last_contact = pd.concat([clinical.parse_times(column, unit) for column in contacts], axis=1).max(axis=1)
        time = clinical.parse_times(death, unit).where(event == 1, last_contact)
        time_column = ", ".join([death, *contacts])
    inferred_unit = "days" if time.max() > MAX_MONTHS else "months" if time.max() > 30 else "years"
    record = ClinicalColumns(event_column, time_column, unit or f"{inferred_unit} (judged from the values)", patient="")
    months = time.where(time > 0) / UNITS_PER_MONTH[unit or inferred_unit]
    return pd.DataFrame({"months": months, "event": event}), record
