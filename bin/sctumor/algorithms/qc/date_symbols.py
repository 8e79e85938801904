"""Gene symbols that a spreadsheet took for dates."""

import re
from datetime import date, timedelta

import pandas as pd

FAMILIES = {3: "MARCH", 9: "SEPT", 12: "DEC"}
MONTHS = {"mar": 3, "mär": 3, "mrz": 3, "sep": 9, "dec": 12, "dez": 12}
SERIAL_START = date(1899, 12, 30)
DATE_PATTERN = r"(?i)\d+$|\d+[-./ ]|(?:mar|mär|mrz|sep|dec|dez)[a-z]*[-. ]\d"


def _parse_month_and_number(text: str) -> tuple[int, int] | None:
    numbers = [int(number) for number in re.findall(r"\d+", text.split(" 00:")[0])]
    if word := re.search(r"[^\W\d]{3}", text):  # 1-Mar, Mar-01, 01-Mar-20
        return MONTHS.get(word[0].lower(), 0), numbers[0]
    if len(numbers) == 1 and 36_526 <= numbers[0] <= 55_000:  # the day's number, from 2000 on
        day = SERIAL_START + timedelta(numbers[0])
        return day.month, day.day
    if len(numbers) == 3:  # the year is first or last; the month is whichever of the others can be one
        first, second = numbers[1:] if numbers[0] > 31 else numbers[:2]
        return (first, second) if first in FAMILIES and "." not in text else (second, first)
    return None


def restore_date_gene_symbols(names: pd.Series) -> pd.Series:
    """MARC1 and MARCH1 give the same date, as MARC2 and MARCH2 do. Where it occurs twice, the first is MARC."""
    dates = {row: _parse_month_and_number(name) for row, name in names[names.str.match(DATE_PATTERN)].items()}
    genes = pd.Series(
        {row: f"{FAMILIES[day[0]]}{day[1]}" for row, day in dates.items() if day and day[0] in FAMILIES}, dtype=object
    )
    is_marc = genes.duplicated(keep="last") & genes.isin(["MARCH1", "MARCH2"])
    genes = genes.where(~is_marc, genes.str.replace("MARCH", "MARC")).replace("SEPT15", "SEP15")
    return genes.reindex(names.index).fillna(names) if len(genes) else names
