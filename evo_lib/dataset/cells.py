"""What cells mean: the many spellings of a number, a date, a label and a missing value."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

# No category is called any of these ...
BLANKS = {"", "?", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n", "#n/a", "#na", "#nv"}
BLANKS |= {"#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!"}
# ... but these are surely missing only among numbers and dates.
MISSING = BLANKS | {"na", "none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", ".."}

NUMBER = {
    mark: re.compile(
        rf"(?P<sign>[-+(]?)(?=[{mark}]?\d)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}}|,\d\d(?=,))+)"
        rf"(?:[{mark}](?P<rest>\d*))?(?P<power>[eE][-+]?\d+)? ?(?P<percent>%?)(?P<end>[-)]?)"
    )
    for mark, other in (".,", ",.")
}
PLAIN_SIGNS = {ord("−"): "-"} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF1A)}
CURRENCY = re.compile(r" ?[$€£¥₹] ?")
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
CLOCK = r"(?P<clock>(?:,? |T)\d\d?:\d\d.*)?"
TWELVE_HOURS = re.compile(r",? (\d\d?)(:[\d:]+) ?([aApP])[mM]")
DAY_AND_MONTH = re.compile(rf"(?!\d\.\d\d?\.\d\d$)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){CLOCK}")
OTHER_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|(?:19|20)\d\d-(?:0\d|1[0-2])|(?:[a-z]{{3,9}}, )?"
    rf"(?:(?:\d\d?[-. ]+)?{MONTH}|{MONTH} \d\d?),?[- ](?:\d\d)?\d\d(?<![a-z][- ]\d\d)"
    rf"|\d\d?[- ]{MONTH}[- ]\d\d){CLOCK}",
    re.IGNORECASE,
)


def clean(value: object) -> str:
    """The text of a cell without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def key(value: object) -> str:
    """The form in which names and labels are compared: ' Yes.' is 'yes', and 7.0 is '07'."""
    text = unicodedata.normalize("NFKC", clean(value)).casefold()
    if digits := re.fullmatch(r"(-?)(\d+)(?:\.(\d*))?", text):
        sign, whole, rest = digits.groups("")
        return f"{sign}{whole.lstrip('0') or 0}.{rest}".rstrip("0").rstrip(".")
    text = text.removesuffix(" 00:00:00").rstrip(".") or text
    return {"true": "1", "false": "0"}.get(text, text)


def as_text(value: object) -> str:
    """A cell as text, in which a workbook's 7.0 is 7."""
    return key(value) if isinstance(value, float) else clean(value)


def name_key(name: object) -> str:
    return re.sub(r"[ _]", "", key(name))


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position among the distinct values, and those values. The last is a blank."""
    try:
        codes, values = pd.factorize(np.asarray(column) if column.dtype == "str" else column)
    except TypeError:  # cells that hold lists or dicts
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    codes[codes < 0] = len(values)
    return codes, [*values.tolist(), ""]


def _spelt(text: str, decimal: str) -> float | None:
    """The value of a number such as `1,234.5`, `12 %` or `($40)`, if it has this decimal mark."""
    text = CURRENCY.sub("", clean(text).translate(PLAIN_SIGNS), count=1)
    found = NUMBER[decimal].fullmatch(text)
    if not found or found["sign"] + found["end"] not in ("", "+", "-", "()"):
        return None
    whole = re.sub(r"\D", "", found["whole"])
    value = float(f"0{whole}.{found['rest'] or 0}{found['power'] or ''}")
    negative = found["end"] or found["sign"] == "-"
    return (-value if negative else value) / (100 if found["percent"] else 1)


def number(value: Any, decimal: str = ".") -> float:
    """A cell's number, or NaN. The decimal mark matters only where both would make sense."""
    if not isinstance(value, str):
        if type(value) is int and abs(value) > 1e308:
            return math.inf
        return float(value) if isinstance(value, float | Real | Decimal | np.bool_) else math.nan
    if not value:
        return math.nan
    if "_" not in value and (decimal == "." or "." not in value):
        try:
            return float(value.replace(decimal, "."))
        except ValueError:
            pass
    readings = (_spelt(value, mark) for mark in (decimal, ".,".replace(decimal, "")))
    return next((reading for reading in readings if reading is not None), math.nan)


def is_date(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, date)
    return bool(DAY_AND_MONTH.fullmatch(value.strip()) or OTHER_DATE.fullmatch(value.strip()))


def decimal_clue(values: Iterable[Any]) -> str | None:
    """The decimal mark of the first number that makes sense with only one."""
    for value in values:
        if isinstance(value, str) and ("." in value or "," in value):
            marks = [mark for mark in ".," if _spelt(value, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def dayfirst_clue(values: Iterable[Any]) -> bool | None:
    """Whether the day comes first, going by the first date that makes sense in only one order."""
    dotted = None  # nobody writes the month first with dots
    for found in filter(None, (DAY_AND_MONTH.fullmatch(str(value).strip()) for value in values)):
        if (int(found[1]) > 12) != (int(found[3]) > 12):
            return int(found[1]) > 12
        dotted = found[2] == "." or None
    return dotted


def numbers(column: pd.Series, decimal: str | None = None) -> np.ndarray:
    """A column as floats, with NaN for whatever is no number."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    codes, values = distinct(column)
    mark = decimal_clue(values) or decimal or "."
    return np.array([number(value, mark) for value in values])[codes]


def dates(column: pd.Series, dayfirst: bool | None = None) -> np.ndarray:
    """A column as moments in UTC, with NaT for whatever is no date."""
    if column.dtype.kind == "M":
        return column.to_numpy("datetime64[us]")
    codes, values = distinct(column)
    clue = dayfirst_clue(values)

    def year_first(value: Any) -> str | None:
        if not (found := DAY_AND_MONTH.fullmatch(text := str(value).strip())):
            return text if is_date(value) else None
        first, _, second, year, clock = found.groups("")
        day, month = (first, second) if (dayfirst if clue is None else clue) else (second, first)
        if half := TWELVE_HOURS.fullmatch(clock):  # pandas reads these ten times more slowly
            clock = f" {int(half[1]) % 12 + 12 * (half[3] in 'pP'):02}{half[2]}"
        century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
        return f"{century}{year}-{month:0>2}-{day:0>2}{clock}" if int(month) <= 12 else None

    texts = [year_first(value) for value in values]
    moments = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    return moments.to_numpy("datetime64[us]")[codes]


def commonest(
    codes: np.ndarray, values: list[Any], missing: set[str], match_case: bool
) -> np.ndarray:
    """For each distinct value, the position of its label's commonest spelling; -1 if missing."""
    keys = [key(value) for value in values]
    labels, counts = set(keys) - missing, np.bincount(codes, minlength=len(values))
    # Case counts where it is no slip: in genotypes such as Aa, or if aBc and abC both recur.
    usual = {clean(value) for value, count in zip(values, counts, strict=True) if count > 2}
    mixed = Counter(key(t) for t in usual if t not in (t.lower(), t.upper()))
    odd = Counter(
        key(t) for t in usual if t not in (t.lower(), t.upper(), t.title(), t.capitalize())
    )
    has_genes = any(re.fullmatch(r"((\D)\2)+", k) for k in (labels if len(labels) == 1 else mixed))
    if match_case or has_genes or max(odd.values(), default=0) > 1:
        keys = [k if k in missing else clean(value) for k, value in zip(keys, values, strict=True)]
    by_count = np.argsort(-counts, kind="stable")
    best = {keys[code]: code for code in by_count[::-1].tolist()}
    return np.array([-1 if k in missing else best[k] for k in keys])
