"""What a file's rows of data look like, and so what any other row must be."""

import math
import re
from collections import Counter
from itertools import pairwise
from statistics import fmean, median_high
from typing import Any

from evo_lib.dataset import cells

Row = list[Any]
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\b.{0,12}")
NAME = re.compile(r"[^\W\d](?!.*\b\d)")  # such as "x1", but not "<5" or "about 5"


def filled(row: Row) -> list[Any]:
    return [cell for cell in row if str(cell).strip()]


def is_blank(row: Row) -> bool:
    return not any(str(cell).strip() for cell in row)


def kind_of(cell: Any) -> str:
    if not math.isnan(cells.number(cell)):
        return "number"
    if cells.key(cell) in cells.MISSING:
        return "blank"
    return "date" if cells.is_date(cell) else "word"


def _outline(cell: Any) -> str:
    return re.sub(r"\d+", "0", str(cell))


class Pattern:
    """Learnt from the lower half of a file's first rows, which is below any titles."""

    def __init__(self, rows: list[Row]) -> None:
        widths = Counter(map(len, reversed(rows[(len(rows) - 1) // 2 :])))
        self.width = max(widths, key=lambda width: widths[width] * min(width, 2))
        self.sample = [row for row in rows if len(row) == self.width]
        self.usual = median_high(len(filled(row)) for row in self.sample)
        columns = zip(*self.sample[len(self.sample) // 2 :][-40:], strict=True)
        counts = [Counter(map(kind_of, column)) for column in columns]
        self.kinds = [max(("word", "number", "date"), key=count.__getitem__) for count in counts]
        self.spaces = median_high(str(row[0]).count(" ") for row in self.sample)
        self.only_words = set(self.kinds) == {"word"}
        self.reach = self.width  # without the empty cells that stray separators leave at the end
        while all(is_blank(row[self.reach - 1 :]) for row in self.sample):
            self.reach -= 1

    def fit(self, row: Row) -> tuple[int, int]:
        """In the columns of numbers and dates, how many cells are such, and how many are odd."""
        pairs = [(kind_of(cell), kind) for cell, kind in zip(row, self.kinds, strict=False)]
        fits = [found == kind for found, kind in pairs if kind != "word" and found != "blank"]
        return sum(fits), len(fits) - sum(fits)

    def is_full(self, row: Row) -> bool:
        """Whether the row has enough cells to be the header or the first row of data."""
        if str(row[0]).startswith("#") and len(row) - self.width not in (0, row[0] == "#"):
            return False
        unnamed_index = not is_blank(row[1:2]) and (row[0] == "" or len(row) == self.width - 1)
        return len(filled(row)) + unnamed_index >= max(0.7 * self.usual, min(2, self.usual))

    def is_names(self, row: Row) -> bool:
        """Names are words above numbers, or words that their column never holds again."""
        others = [other for other in self.sample if other != row]
        again = never = new_values = labels = 0
        for cell, kind, *column in zip(row, self.kinds, *others, strict=False):
            keys = set(map(cells.key, column))
            is_new = cells.key(cell) not in keys
            new_values += is_new and kind != "word"
            labels += is_new and kind != kind_of(cell) == "word" and bool(NAME.match(str(cell)))
            if kind == kind_of(cell) == "word":
                repeats = len(keys) <= len(column) / 2
                is_like = not repeats and _outline(cell) in map(_outline, column)
                again += not is_new or is_like
                never += is_new and repeats
        fitting, odd = self.fit(row)
        if odd >= fitting:
            return (labels > 0 and not fitting) or odd + never + self.only_words / 2 > again
        # Columns may also be named 0, 1, 2, or after years or wavelengths.
        hinted = odd + never > again and (odd > 0 or never > 1)
        rising = [self._rises(some, hinted) for some in (row, *others[:3])]
        is_series = rising[0] and not any(rising[1:]) and (hinted or not again)
        return bool(others and new_values) and (is_series or (odd > 1 and hinted))

    def _rises(self, row: Row, loosely: bool) -> bool:
        numbers = [cells.number(c) for c, k in zip(row, self.kinds, strict=False) if k == "number"]
        values = [value for value in numbers if not math.isnan(value)]
        steps = {round(after - before, 6) for before, after in pairwise(values)}
        years = all(1900 <= value <= 2100 and value % 1 == 0 for value in values)
        even = len(steps) == 1 and (len(values) > 3 or values == [0, 1, 2])
        return min(steps, default=0) > 0 and (loosely or years or even or len(values) > 15)

    def is_heading(self, row: Row, fewest_odd: int = 1) -> bool:
        """Surely names, wherever in the file the row may be."""
        fitting, odd = self.fit(row)
        return odd >= max(fitting + 1, fewest_odd) and self.is_full(row) and self.is_names(row)

    def is_detail(self, row: Row) -> bool:
        """A title, or a detail of an export such as "Rows,200"."""
        is_odd = len(filled(row)) <= 2 or len(row) != self.width or self.fit(row)[1] > 0
        return is_odd and kind_of(filled(row)[0]) == "word"

    def is_data(self, row: Row) -> bool:
        fitting, odd = self.fit(row)
        return len(row) == self.width and not odd and (fitting > 0 or len(filled(row)) > 1)

    def is_units(self, row: Row) -> bool:
        fitting, odd = self.fit(row)
        is_rule = all(re.fullmatch(r"[-=:+ ]*", str(cell)) for cell in row)
        is_rule &= set(map(kind_of, row)) != {"blank"}
        return is_rule or (not fitting and odd >= min(2, len(filled(row))) and self.is_names(row))

    def is_remark(self, row: Row) -> bool:
        """A comment, a heading or a footnote: words where a row should be."""
        first = str(row[0]).strip()
        is_odd = self.kinds[0] != "word" or len(row) != self.width
        if first.startswith(("#", "%", "//", "```")):
            is_comment = first.startswith("# ") and (is_blank(row[1:]) or self.fit(row)[1] > 0)
            return is_comment or (is_odd and kind_of(first) == "word")
        is_prose = (
            is_odd or first.count(" ") > 2 + 2 * self.spaces or first.count(": ") > self.spaces
        )
        is_alone = (self.usual > 1 and is_blank(row[1:])) or (
            len(row) < self.reach and ":" in first
        )
        return is_prose and is_alone and kind_of(first) == "word"

    def is_total(self, row: Row) -> bool:
        """Named like a total, and either unlike a record or made of sums and means."""
        first, *rest = filled(row) or [""]
        if not TOTAL.fullmatch(cells.key(first)) or "word" in map(kind_of, rest):
            return False
        fitting, odd = self.fit(row)
        if not fitting or any(first in other for other in self.sample if other != row):
            return False
        records = [other for other in self.sample if not TOTAL.match(cells.key(filled(other)[0]))]
        sums = sum(_sums_up(*column) for column in zip(row, *records, strict=False))
        return odd > 0 or len(rest) + 1 < self.usual or sums > fitting / 2


def _sums_up(cell: Any, *column: Any) -> bool:
    """Whether the cell could be the sum or mean of a column, of which these are the first cells."""
    value, known = cells.number(cell), [v for v in map(cells.number, column) if abs(v) < 1e300]
    if math.isnan(value) or not known:
        return False
    is_near = (
        min(abs(value - fmean(known)), abs(value - sum(known))) <= (max(known) - min(known)) / 20
    )
    is_fraction = value % 1 > 0 and not any(other % 1 for other in known)
    return is_near or is_fraction or not min(known) <= value <= max(known)
