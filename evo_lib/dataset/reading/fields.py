"""What one column holds, and how its cells are to be read."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evo_lib.dataset.reading import labels, moments, spelling
from evo_lib.dataset.reading.options import Options
from evo_lib.dataset.reading.spelling import clean, distinct, each, key
from evo_lib.text import listing

QUANTITIES = ("number", "date", "duration")
DTYPE_KINDS = {"i": "number", "u": "number", "f": "number", "M": "date", "m": "duration"}
MOST_LABELS = 10_000  # a column with more is text, whose spellings are not compared
# Leading zeros and digits beyond a float's precision mark a code, such as a postcode.
CODE = re.compile(r"0\d{3,}|\d{16,}")
GOLDEN_STEPS = np.arange(120) * 0.618034 % 1
DIGIT = re.compile(r"\d")
NINES = [float("9" * digits + end) for digits in range(2, 11) for end in ("", ".9", ".99", ".999")]
MISSING_CODES = {sign * n for n in (*NINES, 777, 888, 998, 7777, 8888, 9998) for sign in (1, -1)}


@dataclass(frozen=True)
class Field:
    """How to read one column. Reading what has been read changes nothing."""

    name: str
    kind: str  # one of QUANTITIES, "label", or "text", which stays as it is written
    missing: tuple[str, ...] = ()  # words and codes, besides those that are never a quantity
    labels: tuple[Any, ...] = ()
    decimal: str | None = None
    dayfirst: bool | None = None
    years_ahead: int = 0  # how far into the future a year of two digits may lie
    zone: str | None = None

    def read(self, column: pd.Series) -> pd.Series:
        """The column's values, with a blank for each cell that is none."""
        if self.kind == "text":
            if isinstance(column.dtype, pd.ArrowDtype):
                column = spelling.as_text(column).to_pandas().set_axis(column.index)
            return column.mask(column.isin([*self.missing, *map(str.upper, self.missing)]))
        if self.kind == "label":
            found = labels.positions(column, self.labels, self.missing)
            taken = pd.Series(self.labels or [np.nan]).array.take(
                found.clip(labels.BLANK), allow_fill=True
            )
            values = pd.Series(taken, column.index, copy=False)
            if (is_unseen := found == labels.UNSEEN).any():
                values = values.astype(object).mask(is_unseen, each(column, clean, object))
            return values
        values = self._parse(column, self.decimal or ".")
        if self.missing:
            return values.mask(values.isin(self._parse(pd.Series(self.missing), ".")))
        return values

    def _parse(self, column: pd.Series, decimal: str) -> pd.Series:
        if self.kind == "date":
            dates = moments.dates(column, self.dayfirst, self.years_ahead, self.zone)
            return dates.set_axis(column.index)
        if self.kind == "duration":
            return moments.durations(column).set_axis(column.index)
        if column.dtype in (np.float64, np.int64) and np.isfinite(column.to_numpy()).all():
            return column
        values = spelling.numbers(column, decimal)
        if column.dtype.kind != "f" and is_whole(values):
            values = values.astype(np.int64)
        elif np.isinf(values).any():
            values = np.where(np.isinf(values), np.nan, values)
        return pd.Series(values, column.index, copy=False)

    def with_labels(self, found: tuple[Any, ...]) -> "Field":
        """This column as just these labels. What was missing among its numbers still is."""
        usual = spelling.MISSING if self.kind in QUANTITIES else set()
        return Field(self.name, "label", tuple(sorted(usual.union(self.missing))), found)

    def strays(self, column: pd.Series, values: pd.Series) -> list[Any]:
        """The cells that `read` made blank, though they are no known way to say missing."""
        if self.kind not in QUANTITIES or not (is_blank := pd.isna(values.array)).any():
            return []
        lost = column[is_blank & pd.notna(column.array)]
        missing = spelling.MISSING.union(self.missing)
        lost = lost[each(lost, lambda cell: key(cell) not in missing)]
        return list(lost[self._parse(lost, self.decimal or ".").isna()]) if len(lost) else []


def is_whole(values: np.ndarray) -> bool:
    parts = values[:100], values  # the first few usually tell
    return all((part == np.trunc(part)).all() and (abs(part) < 2**53).all() for part in parts)


def kind_of(cell: Any) -> str:
    """One of QUANTITIES, "blank" or "label"."""
    if isinstance(cell, bool) or (isinstance(cell, str) and not DIGIT.search(cell)):
        return "blank" if key(cell) in spelling.MISSING else "label"
    if not math.isnan(spelling.number(cell)):
        return "number"
    if key(cell) in spelling.MISSING:  # such as #DIV/0!
        return "blank"
    if moments.is_date(cell):
        return "date"
    return "label" if math.isnan(moments.seconds(cell)) else "duration"


def _sample(column: pd.Series) -> list[Any]:
    """Steps of the golden ratio spread evenly, and fall in with no pattern in the rows."""
    known = np.flatnonzero(pd.notna(column.array))
    drawn = known if len(known) <= 120 else known[(GOLDEN_STEPS * len(known)).astype(int)]
    return list(column.array.take(drawn).to_numpy(object))


def _is_compact_day(cell: Any) -> bool:
    return bool(moments.COMPACT_DAY.fullmatch(clean(cell)) and moments.day(clean(cell)))


def guess_kind(column: pd.Series, missing: tuple[str, ...]) -> str:
    """A quantity if all cells are such, or four in five with over ten values. Otherwise labels."""
    if column.dtype == "category":
        return "label"
    cells = _sample(column)
    if all(map(_is_compact_day, cells)) and len(set(cells)) > 10:
        return "date"
    if column.dtype.kind in DTYPE_KINDS:
        return DTYPE_KINDS[column.dtype.kind]
    kinds = ["blank" if missing and key(cell) in missing else kind_of(cell) for cell in cells]
    counts = Counter(kind for kind in kinds if kind != "blank")
    kind = max(counts, key=counts.__getitem__, default="label")
    values = {str(cell) for cell, found in zip(cells, kinds, strict=True) if found == kind}
    if kind == "number" and any(map(CODE.fullmatch, values)):
        return "label"
    is_mostly = len(values) > 10 and counts[kind] >= 0.8 * counts.total()
    return kind if is_mostly or len(counts) == 1 else "label"


def guess_field(column: pd.Series, kind: str | None, options: Options) -> tuple[Field, list[str]]:
    """A column's field, but for what depends on the whole table, and a note on merged labels."""
    name, stated = str(column.name), tuple(map(key, options.missing or ()))
    if kind == "text":
        return Field(name, kind), []
    field = Field(name, kind or guess_kind(column, stated), stated)
    if field.kind == "date":
        zone, years_ahead = moments.zone(column), moments.years_ahead(column)
        return replace(field, zone=zone, years_ahead=years_ahead), []
    if field.kind != "label":
        return field, []
    missing = labels.missing_among(column) if options.missing is None else {"", *stated}
    if kind is None and len(distinct(column.iloc[: 3 * MOST_LABELS])[1]) > MOST_LABELS:
        return Field(name, "text", tuple(sorted(missing))), []
    found = labels.learn(column, missing, options.match_case)
    if options.missing is None:  # a word such as "unknown" is missing, unless it is a label
        missing = spelling.MISSING - {key(label) for label in found}
    field = replace(field, missing=tuple(sorted(missing)))
    if {key(label) for label in found} <= {"true", "false"}:
        return replace(field, labels=tuple({key(label) == "true" for label in found})), []
    merged = [f"{other!r} as {label!r}" for label, others in found.items() for other in others]
    note = f"In {name!r}, read {listing(merged)}. To keep them apart, pass match_case=True."
    tidy = tuple(clean(label) if isinstance(label, str) else label for label in found)
    return replace(field, labels=tidy), [note] if merged else []


def missing_codes(values: np.ndarray) -> list[str]:
    """Repeated codes such as -999 that lie far from all other values, or are the only negatives."""
    lowest, highest = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    suspects = MISSING_CODES | {lowest} if lowest <= -9 and lowest % 1 == 0 else MISSING_CODES
    if lowest not in suspects and highest not in suspects:
        return []
    found, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_code = np.isin(found, list(suspects)) & (counts > 1)
    codes, others = found[is_code].tolist(), found[~is_code].tolist()
    if len(others) < 2:
        return []
    low, high = others[0], others[-1]  # without any of the codes, or -888 would hide -999
    far = {code for code in codes if max(low - code, code - high) > 5 * (high - low)}
    negative = {code for code in codes if code < 0}
    if low >= 0 and negative <= {-nines for nines in NINES}:
        far |= negative
    return [clean(code) for code in sorted(far)]
