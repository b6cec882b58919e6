"""The spellings of a date, a time of day and a duration."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as arrow

from evo_lib.dataset.reading.spelling import as_text, clean, each, matching, number

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH, YEAR = rf"(?P<month>{'|'.join(MONTHS)})[a-z]{{0,6}}\.?", r"(?P<year>\d{4}|\d\d)"
EITHER_ORDER = r"^\s*(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b"
COMPACT_DAY = re.compile(r"(?P<year>(19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)")
DAYS = [
    re.compile(r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)"),
    re.compile(r"(?P<year>(19|20)\d\d)-(?P<month>\d\d)"),
    # 1.2.10 is a version
    re.compile(rf"(?!\d\.\d\d?\.\d\d$)(?P<month>\d\d?)([-/.]) ?(?P<day>\d\d?)\2 ?{YEAR}"),
    re.compile(rf"(\w+, )?(?P<day>\d\d?)[-. ]*{MONTH},?[- ]?{YEAR}"),
    re.compile(rf"(\w+, )?{MONTH} (?P<day>\d\d?),? {YEAR}"),
    re.compile(rf"{MONTH},?[- ](?P<year>\d{{4}})"),
    re.compile(rf"{MONTH}-(?P<year>\d\d)"),  # as Excel shows a month
    re.compile(r"(?P<month>\d\d)/(?P<year>(19|20)\d\d)"),
    COMPACT_DAY,
]
OFFSET = r"(?:Z|UTC|GMT)?[-+]\d\d(?::?\d\d)?|Z|UTC|GMT"
# A zone such as EST means different things in different countries, so its clock is taken as it is.
PARTS = (
    r"^(?P<day>.*?)(?:(?:,? +|T)(?P<clock>\d\d?:\d\d[\d:.]*(?: ?[aApP][mM])?)"
    rf" ?(?:(?P<offset>{OFFSET})|[A-Z]{{3,4}})?)?\s*$"
)
DURATION = re.compile(
    r"(?:(?P<days>-?\d{1,5}) days?,? ?\+?)?"
    r"(?:(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)?)?"
)


def seconds(cell: Any) -> float:
    """The length of a duration such as `2 days 03:00:00`, or the time since midnight, or NaN."""
    text = clean(cell).lower()
    if stopwatch := re.fullmatch(r"(\d\d?):(\d\d\.\d+)", text):
        return 60 * int(stopwatch[1]) + float(stopwatch[2])
    found = DURATION.fullmatch(text)
    if not text or not found:
        return math.nan
    days, hours, minutes, rest = (float(part) for part in found.groups("0")[:4])
    if found["half"]:
        hours = hours % 12 + (12 if found["half"] == "pm" else 0)
    return ((days * 24 + hours) * 60 + minutes) * 60 + rest


def _lengths(in_seconds: np.ndarray) -> pd.Series:
    return pd.Series(np.round(in_seconds * 1e6).astype("timedelta64[us]"))


def durations(column: pd.Series) -> pd.Series:
    """A column as lengths of time. A bare number counts days, as in a spreadsheet."""
    if column.dtype.kind == "m":
        return column
    days = each(column, number)
    days = np.where(np.abs(days) < 1e5, days, np.nan)
    return _lengths(np.where(np.isnan(days), each(column, seconds), days * 86_400))


def day(text: str, dayfirst: bool | None = None, years_ahead: int = 0) -> date | None:
    """The day that a text names. A year of two digits is at most `years_ahead` from now."""
    text = text.strip().lower()
    found = next(filter(None, (form.fullmatch(text) for form in DAYS)), None)
    if not found:
        return None
    year, month, in_month = int(found["year"]), found["month"], found.groupdict().get("day", "1")
    if dayfirst and re.match(EITHER_ORDER, text):
        month, in_month = in_month, month
    if len(found["year"]) == 2:
        year += 2000 if 2000 + year <= date.today().year + years_ahead else 1900
    with suppress(ValueError):
        return date(year, MONTHS.index(month) + 1 if month in MONTHS else int(month), int(in_month))
    return None


def is_date(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, date)
    found = len(cell) < 60 and re.search(r"\d\d", cell) and re.match(PARTS, cell)
    return bool(found and (day(found["day"], True) or day(found["day"], False)))


def _offset(text: str) -> float:
    """The seconds by which a clock with this suffix is ahead of UTC; NaN for no suffix."""
    if found := re.search(r"([-+])(\d\d):?(\d\d)?", text):
        sign, hours, minutes = found.groups("0")
        return int(sign + hours) * 3600 + int(sign + minutes) * 60
    return 0 if text else math.nan


def zone(column: pd.Series) -> str | None:
    """The name or the offset of the zone in which a column's first time is given."""
    for cell in column.dropna().iloc[:1]:
        if isinstance(cell, datetime) and cell.tzinfo:
            name = getattr(cell.tzinfo, "key", None) or getattr(cell.tzinfo, "zone", None)
            return name or cell.strftime("%z")
        if (found := re.match(PARTS, clean(cell)[:60])) and found["offset"]:
            ahead = int(_offset(found["offset"]))
            hours, minutes = divmod(abs(ahead) // 60, 60)
            return f"{'-' if ahead < 0 else '+'}{hours % 24:02}{minutes:02}"
    return None


def _timezone(zone: str) -> tzinfo | None:
    return datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)


def _clocks(column: pd.Series, dayfirst: bool | None, years_ahead: int) -> tuple[pd.Series, Any]:
    """What each cell's calendar and clock show, and its offset from UTC in seconds, if any."""
    if column.dtype.kind == "M":
        clocks = pd.Series(column.to_numpy("datetime64[us]"))  # in UTC, if it has a zone
        return clocks, np.full(len(column), 0 if column.dt.tz else np.nan)
    text = as_text(column)
    with suppress(pa.ArrowInvalid):
        return pd.Series(np.asarray(text.cast(pa.timestamp("us")))), np.full(len(column), np.nan)
    parts = arrow.extract_regex(text, PARTS)
    days, times, offsets = (arrow.struct_field(parts, [at]).to_pandas() for at in range(3))
    days = each(days, lambda cell: day(cell, dayfirst, years_ahead), "datetime64[us]")
    since_midnight = _lengths(each(times, lambda cell: seconds(cell or "0:00")))
    return days + since_midnight, each(offsets, _offset)


def dates(
    column: pd.Series, dayfirst: bool | None = None, years_ahead: int = 0, zone: str | None = None
) -> pd.Series:
    """A column as moments in `zone`, which is also that of times that name none. NaT for others."""
    clocks, offsets = _clocks(column, dayfirst, years_ahead)
    if zone is None:
        return clocks - _lengths(np.nan_to_num(offsets))
    clocks = clocks.where(clocks.dt.year.between(1678, 2261))  # zones are known for these years
    summer = np.ones(len(clocks), bool)
    local = clocks.dt.tz_localize(_timezone(zone), ambiguous=summer, nonexistent=timedelta(hours=1))
    placed = (clocks - _lengths(offsets)).dt.tz_localize(UTC).dt.tz_convert(_timezone(zone))
    return local.where(np.isnan(offsets), placed)


def years_ahead(column: pd.Series) -> int:
    """Years of two digits are in the past, unless all fit between 2000 and 20 years from now."""
    parts = (re.match(PARTS, str(cell)[:60]) for cell in column.iloc[:: 1 + len(column) // 200])
    texts = {found["day"] for found in parts if found and not re.search(r"\d{4}", found["day"])}
    days = filter(None, (day(text, True, 99) or day(text, False, 99) for text in texts))
    return 20 if all(one.year <= date.today().year + 20 for one in days) else 0


def two_way_days(text: pa.Array) -> list[tuple[int, int, str]]:
    """The first number, second number and text of each distinct day written like 01/02/2024."""
    starts = arrow.replace_substring_regex(matching(text, EITHER_ORDER), r",? +\d+:.*|T.*", "")
    found = (re.match(EITHER_ORDER, start) for start in starts.unique().to_pylist())
    return [(int(one[1]), int(one[2]), one[0]) for one in found if one]


def dayfirst_clue(text: pa.Array) -> bool | None:
    """Whether the day comes first, going by the dates that make sense in only one order."""
    days = two_way_days(text)
    lead = sum((first > 12) - (second > 12) for first, second, _ in days)
    if lead:
        return lead > 0
    return True if days and "." in days[0][2] else None  # nobody puts the month first with dots
