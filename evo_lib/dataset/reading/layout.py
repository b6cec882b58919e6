"""Where the table lies among a file's rows: titles, names and units above it, totals below."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evo_lib.dataset.reading.fields import kind_of
from evo_lib.dataset.reading.options import OptionError, Options
from evo_lib.dataset.reading.spelling import each, key, name_key, number, numbers

MARGIN = 2000  # rows at the top and at the bottom, within which the table must start and end
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\b.{0,12}")


class Row(NamedTuple):
    line: int
    cells: list[Any]  # as many as the line has
    filled: list[Any]
    fitting: int  # cells that are what their column holds: a number, a date or a recurring label
    odd: int  # other cells in columns of numbers and dates
    is_full: bool

    @property
    def is_comment(self) -> bool:
        return bool(re.match("#|%|//|```", str(self.cells[0]))) and self.fitting <= self.odd

    @property
    def is_record(self) -> bool:
        return self.is_full and not self.is_comment and (self.fitting > self.odd or not self.odd)


class Layout:
    """Judges a file's rows by a sample from its lower half, which is below any titles."""

    def __init__(self, grid: pd.DataFrame, widths: pd.Series) -> None:
        filled = grid.notna().to_numpy(bool).sum(axis=1, dtype=np.int16)
        self.grid, self.widths = grid[filled > 0], widths
        if self.grid.empty:
            raise ValueError("The file is empty.")
        is_plain = filled > 1
        is_plain[:MARGIN] &= each(grid.iloc[:MARGIN, 0], lambda cell: str(cell)[:1] != "#")
        lines = grid.index[is_plain] if is_plain.sum() > 1 else self.grid.index
        lines = lines[np.unique(np.linspace(len(lines) // 2, len(lines) - 1, 30).astype(int))]
        self.sample = grid.loc[lines].to_numpy(object, na_value="")
        self.width = int(widths[lines].mode().max())
        self.usual = np.median((self.sample != "").sum(axis=1))  # filled cells in a row
        self.kinds, self.labels = [], []
        for column in self.sample.T:
            kinds = Counter(map(kind_of, column))
            self.kinds.append(max(("label", "number", "date", "duration"), key=kinds.__getitem__))
            self.labels.append({cell for cell, n in Counter(column).items() if cell and n > 1})

    def rows(self, grid: pd.DataFrame) -> Iterator[Row]:
        for start in range(0, len(grid), 15):  # in parts, because most callers need only a few
            part = grid.iloc[start : start + 15]
            for line, cells in zip(part.index, part.to_numpy(object, na_value=""), strict=True):
                fitting = odd = 0
                for cell, kind, labels in zip(cells, self.kinds, self.labels, strict=True):
                    if kind == "label":
                        fitting += cell in labels
                    elif (found := kind_of(cell)) != "blank":
                        fitting, odd = fitting + (found == kind), odd + (found != kind)
                filled = [cell for cell in cells if cell != ""]
                # The corner above a column of row names is blank, or left out.
                lacks_corner = cells[0] == "" or (not fitting and 1 < len(filled) == self.width - 1)
                is_full = len(filled) + lacks_corner >= 0.7 * self.usual
                yield Row(line, list(cells[: self.widths[line]]), filled, fitting, odd, is_full)

    def top(self) -> list[Row]:
        """The rows down to the tenth record. Details such as "Rows,200" end at an empty line."""
        top: list[Row] = []
        for row in self.rows(self.grid.iloc[:MARGIN]):
            is_anew = top and row.line > top[-1].line + 1 and row.is_full and not row.is_record
            if is_anew and not row.is_comment and all(_is_detail(one, row) for one in top):
                top = []
            top.append(row)
            if sum(one.is_record for one in top[-10:]) == 10:
                break
        return top

    def header(self, top: list[Row], is_stated: bool, expected: Sequence[str]) -> Row | None:
        """The row with the expected names, or else the fullest row above the records."""
        first = next((row for row in top if row.is_record), top[-1])
        above = [row for row in top if row.line < first.line and row.is_full]
        # Group names above the header repeat, and so do units below it.
        guess = max(above, key=lambda row: (not row.is_comment, len(set(row.filled))), default=None)
        if guess is None:
            others = [row for row in top if row.line > first.line][:3]
            is_scale = _as_scale(first) > max(map(_as_scale, others), default=2)
            are_words = {kind_of(cell) for cell in first.filled} == {"label"}
            if is_stated or is_scale or (are_words and first.fitting < len(first.filled) / 2):
                guess = first
            else:  # several words right above the records name some of their columns
                nearest = (row for row in top if row.line == first.line - 1 and not row.is_comment)
                guess = next((row for row in nearest if row.odd > 1 and not row.fitting), None)
        wanted = [name_key(name) for name in expected]
        words = {name for name in wanted if not name.isdigit()}
        for row in filter(None, [guess, *top]):
            names = [name_key(cell) for cell in row.filled]
            shared = len(words.intersection(names))
            is_named = names == wanted or 0 < shared >= len(words) / 2
            if is_named and (shared > 1 or (row.is_full and row.line <= first.line)):
                return row
        return guess

    def may_start(self, row: Row) -> bool:
        """Whether a table without a header can start with this row, which may have many blanks."""
        return row.is_full or (len(row.cells) == self.width and row.fitting > row.odd)

    def names(self, header: Row) -> list[Any]:
        """One name for each column."""
        names = header.cells
        if names[0] == "#" and len(names) > self.width:
            names = names[1:]
        elif re.match(r"# (?!of )", str(names[0])):
            names = [names[0][2:], *names[1:]]
        is_unnamed = (self.sample[:, len(names) : self.width] != "").any()
        if is_unnamed and 1 < len(names) == self.width - 1 and not self.labels[0]:
            return ["", *names]  # R writes no name above its row names
        if is_unnamed:
            problem = f"The header names {len(names)} columns, but the rows have {self.width}."
            raise OptionError(problem, "skip", "Mend it, or pass over a title with skip=.")
        return names

    def records(self, start: int) -> pd.DataFrame:
        """The rows from the line `start`, less units at the top and totals or notes at the end."""
        body = self.grid.loc[start:]
        for row in self.rows(body.iloc[:3]):
            has_no_units = set(row.filled) == {"-"} and "" in row.cells
            if (row.odd <= row.fitting and not has_no_units) or len(body) == 1:
                break
            body = body.iloc[1:]
        for row in self.rows(body.iloc[:0:-1].iloc[:MARGIN]):
            is_whole = len(row.cells) == self.width and self.usual <= 2 and row.cells[0] != ""
            is_note = len(row.filled) == 1 and not is_whole
            is_words = row.odd > row.fitting or (is_note and not row.fitting)
            if not is_words and not self._is_total(row, body):
                break
            body = body.iloc[:-1]
        return body

    def _is_total(self, row: Row, body: pd.DataFrame) -> bool:
        """Named like a total and unlike a record, or with the sum of the column above it."""
        is_named = bool(TOTAL.fullmatch(key(row.filled[0]))) and row.filled[0] not in self.labels[0]
        if is_named and (row.odd or len(row.filled) < self.usual):
            return True
        for place, value in enumerate(map(number, row.cells)):
            if place and not math.isnan(value) and kind_of(row.cells[0]) in ("label", "blank"):
                above = pd.Series(numbers(body.iloc[:-1, place])).dropna()
                is_large = abs(value) > above.abs().max() and above.ne(0).sum() >= 5
                is_mean = is_named and math.isclose(value, above.mean(), rel_tol=0.01)
                return is_mean or (is_large and math.isclose(value, above.sum(), rel_tol=0.001))
        return False

    def remarks(self, body: pd.DataFrame, names: list[Any], separator: str | None) -> Iterator[int]:
        """The lines among the records that are comments, headings or the header again."""
        width = max(len(names), self.width)
        is_doubtful = (self.widths[body.index] != self.width).to_numpy(copy=True)
        if "number" in self.kinds:  # one column of numbers is enough to show words up
            probe = body.iloc[:, self.kinds.index("number")]
            unread = np.isnan(numbers(probe))
            is_doubtful[unread] |= each(probe[unread], kind_of) == "label"
        for row in self.rows(body[is_doubtful]):
            # Some programs leave off empty cells at the end. A cell lost earlier moves the rest.
            is_shifted = len(row.cells) < self.width and (row.odd or separator in (" ", "  "))
            is_heading = row.odd and not row.fitting and len(row.filled) <= self.usual / 2
            is_after_gap = row.line > body.index[0] and row.line - 1 not in self.grid.index
            if is_heading or row.is_comment or row.cells == names:
                yield row.line
            elif row.odd > max(1, row.fitting) and is_after_gap:
                raise ValueError(f"A second table seems to start at line {row.line}. Remove it.")
            elif is_shifted or any(row.cells[width:]):
                problem = f"Line {row.line} has {len(row.cells)} cells, and not {self.width}."
                raise OptionError(problem, "separator", "Mend it, or name another separator=.")


def _is_detail(row: Row, names: Row) -> bool:
    is_sparse = len(row.filled) <= 2 or not row.is_record
    return is_sparse and kind_of(row.filled[0]) == "label" and row.cells != names.cells


def _as_scale(row: Row) -> int:
    """How well a row's numbers could name columns: 2 for years or equal steps, 1 if many rise."""
    values = [value for value in map(number, row.filled) if not math.isnan(value)]
    steps = {round(after - before, 6) for before, after in pairwise(values)}
    if min(steps, default=0) <= 0:
        return 0
    are_years = all(1900 <= value <= 2100 and value % 1 == 0 for value in values)
    is_even = len(steps) == 1 and (len(values) > 3 or values == [0, 1, 2])
    return 2 if are_years or is_even else int(len(values) > 15)


def find_table(
    grid: pd.DataFrame, widths: pd.Series, options: Options, expected: Sequence[str]
) -> tuple[pd.DataFrame, list[Any], list[int]]:
    """The records, their names if a row gives them, and the lines that were passed over."""
    layout = Layout(grid, widths)
    top = layout.top()
    header = None if options.header is False else layout.header(top, bool(options.header), expected)
    if header:
        names, start = layout.names(header), header.line + 1
        body = layout.records(start)
    else:
        names, start = [], next((row.line for row in top if layout.may_start(row)), top[0].line)
        body = layout.grid.loc[start : layout.records(start).index[-1]]
    body = body.drop(list(layout.remarks(body, names, options.separator)))
    if body.empty:
        raise ValueError("The table has no rows of data.")
    above = layout.grid.loc[: start - 2 if names else start - 1].index
    passed = [*above, *grid.loc[start:].index.difference(body.index)]
    return body.iloc[:, : max(len(names), layout.width)], names, passed
