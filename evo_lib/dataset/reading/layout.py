"""Where the table lies among a file's rows: titles, names and units above it, totals below."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as arrow

from evo_lib.dataset.reading.fields import kind_of
from evo_lib.dataset.reading.header import find_header, names_in
from evo_lib.dataset.reading.options import OptionError, Options
from evo_lib.dataset.reading.rows import MARGIN, Grid, Row
from evo_lib.dataset.reading.spelling import as_text, each, key, number, numbers

TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average)\b.{0,12}")


def find_table(
    grid: Grid, options: Options, expected: Sequence[str]
) -> tuple[list[Any], pd.Index, list[int]]:
    """The names if a row gives them, the lines of the records, and the lines passed over."""
    top = _top(grid)
    header = None
    if options.header is not False:
        header = find_header(top, bool(options.header), expected)
    if header:
        names, start = names_in(header, grid), header.line
        below = [row for row in top[:-1] if row.line > start]
        units = list(takewhile(_is_units, below[:3]))
        body = grid.lines[grid.lines > start][len(units) :]
    else:
        names, start = [], next((row for row in top if _may_start(row, grid)), top[0]).line
        body = grid.lines[grid.lines >= start]
    body = _without_totals(body, top, grid)
    body = body.drop(list(_remarks(body, grid, names, options.separator)))
    if not len(body):
        raise ValueError("The table has no rows of data.")
    below_header = grid.cells.loc[start + 1 if header else start :].index
    return names, body, [*grid.lines[grid.lines < start], *below_header.difference(body)]


def _top(grid: Grid) -> list[Row]:
    """The rows down to the tenth record in a row."""
    top = []
    for row in grid.rows(grid.lines[:MARGIN]):
        top.append(row)
        if sum(one.is_record for one in top[-10:]) == 10:
            break
    return top


def _may_start(row: Row, grid: Grid) -> bool:
    """Whether a table without a header can start with this row, which may have many blanks."""
    return row.is_full or (len(row.cells) == grid.width and row.fitting > row.odd)


def _is_units(row: Row) -> bool:
    return row.odd > row.fitting or set(row.filled) == {"-"}


def _is_footnote(row: Row, grid: Grid) -> bool:
    """Words, a few cells that fit no column, or a total with gaps."""
    is_sparse = len(row.cells) < grid.width or len(row.filled) == 1 < grid.usually_filled - 1
    if row.odd > row.fitting or (is_sparse and not row.fitting):
        return True
    has_gaps = row.odd > 0 or len(row.filled) < grid.usually_filled
    return has_gaps and _says_total(row, grid)


def _without_totals(body: pd.Index, top: list[Row], grid: Grid) -> pd.Index:
    """Less subtotals, footnotes, and a total: in the first row, or near the end with all below."""
    is_subtotal = arrow.match_substring_regex(as_text(grid.part(body, 0)), r"(?i)^sub-?total\b")
    body = body[~np.asarray(is_subtotal.fill_null(False))]
    from_below = dropwhile(lambda row: _is_footnote(row, grid), grid.rows(body[:0:-1]))
    last = list(islice(from_below, 8))
    body = body[body <= last[0].line] if last else body[:1]
    for row in reversed(last):
        if _is_total(row, body[body < row.line], grid):
            return body[body < row.line]
    for row in top:
        if row.line in body[:1] and _says_total(row, grid) and _is_total(row, body[1:], grid):
            return body[1:]
    return body


def _says_total(row: Row, grid: Grid) -> bool:
    is_label = any(row.filled[0] in labels for labels in grid.labels)
    return bool(TOTAL.fullmatch(key(row.filled[0]))) and not is_label


def _is_total(row: Row, others: pd.Index, grid: Grid) -> bool:
    """Most of its numbers are sums. If it says so, one sum is enough, or mostly means."""
    values = {place: number(cell) for place, cell in enumerate(row.cells[:50])}
    values = {place: value for place, value in values.items() if not math.isnan(value)}
    is_named, sums, means = _says_total(row, grid), 0, 0
    is_small = [any(number(c) > values[place] for c in grid.sample[:20, place]) for place in values]
    if not is_named and sum(is_small) >= len(values) / 2:
        return False  # which spares reading whole columns
    for place, value in values.items():
        column = numbers(grid.part(others, place))
        column = column[np.isfinite(column)]
        # A few numbers may add up by chance, and so may those that cancel each other.
        count = np.count_nonzero(column)
        if (is_named and count >= 2) or (count >= 5 and value > column.max()):
            sums += math.isclose(value, column.sum(), rel_tol=0.001)
            means += math.isclose(value, column.mean(), rel_tol=0.01)
    if is_named:
        return sums > 0 or means > len(values) / 2
    is_doubling = len(values) == 1 and 0 in values  # 1, 2, 4, 8 and so on end with their sum
    return sums > len(values) / 2 and not is_doubling


def _remarks(body: pd.Index, grid: Grid, names: list[Any], separator: str | None) -> Iterator[int]:
    """Comments, headings and the header again, among the records."""
    is_doubtful = (grid.widths[body] != grid.width).to_numpy(copy=True)
    if "number" in grid.kinds:  # one column of numbers is enough to show words up
        probe = grid.part(body, grid.kinds.index("number"))
        unread = np.isnan(numbers(probe))
        is_doubtful[unread] |= each(probe[unread], kind_of) == "label"
    for row in grid.rows(body[is_doubtful]):
        is_heading = row.odd and not row.fitting and len(row.filled) <= grid.usually_filled / 2
        is_after_gap = row.line > body[0] and row.line - 1 not in grid.lines
        # Some programs leave off empty cells at the end. A cell lost earlier moves the rest.
        is_shifted = len(row.cells) < grid.width and (row.odd or separator in (" ", "  "))
        if is_heading or row.is_comment or row.cells == names:
            yield row.line
        elif is_after_gap and row.odd > row.fitting:
            problem = f"A second table seems to start at line {row.line}."
            raise OptionError(problem, "skip", "Remove it, or pass over the first with skip=.")
        elif is_shifted or any(row.cells[max(len(names), grid.width) :]):
            problem = f"Line {row.line} has {len(row.cells)} cells, and not {grid.width}."
            raise OptionError(problem, "separator", "Mend it, or name another separator=.")
