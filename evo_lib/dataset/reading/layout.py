"""Where the table lies among a file's rows: titles, names and units above it, totals below."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as arrow

from evo_lib.dataset.reading.fields import kind_of
from evo_lib.dataset.reading.header import find_header, names_in
from evo_lib.dataset.reading.options import OptionError, Options
from evo_lib.dataset.reading.rows import MARGIN, Columns, Row
from evo_lib.dataset.reading.spelling import as_text, each, key, number, numbers

TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average)\b.{0,12}")


def find_table(
    grid: pd.DataFrame, widths: pd.Series, options: Options, expected: Sequence[str]
) -> tuple[pd.DataFrame, list[Any], list[int]]:
    """The records, their names if a row gives them, and the lines that were passed over."""
    filled = grid[grid.notna().to_numpy(bool).any(axis=1)]
    if filled.empty:
        raise ValueError("The file is empty.")
    columns = Columns(filled, widths)
    top = _top(filled, columns)
    header = None
    if options.header is not False:
        header = find_header(top, bool(options.header), expected)
    if header:
        names, start = names_in(header, columns), header.line
        body = _without_units(filled.loc[start + 1 :], columns)
    else:
        names, start = [], next((row for row in top if _may_start(row, columns)), top[0]).line
        body = filled.loc[start:]
    body = _without_totals(_without_footnotes(body, columns), columns)
    body = body.drop(list(_remarks(body, columns, names, options.separator, filled.index)))
    if body.empty:
        raise ValueError("The table has no rows of data.")
    below_header = grid.loc[start + 1 if header else start :].index
    passed = [*filled.loc[: start - 1].index, *below_header.difference(body.index)]
    return body.iloc[:, : max(len(names), columns.width)], names, passed


def _top(grid: pd.DataFrame, columns: Columns) -> list[Row]:
    """The rows down to the tenth record in a row."""
    top = []
    for row in columns.judge(grid.iloc[:MARGIN]):
        top.append(row)
        if sum(one.is_record for one in top[-10:]) == 10:
            break
    return top


def _may_start(row: Row, columns: Columns) -> bool:
    """Whether a table without a header can start with this row, which may have many blanks."""
    return row.is_full or (len(row.cells) == columns.width and row.fitting > row.odd)


def _without_units(body: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Up to three rows of words below the header are units or descriptions."""
    for row in columns.judge(body.iloc[:-1].iloc[:3]):
        has_no_units = set(row.filled) == {"-"} and "" in row.cells
        if row.odd <= row.fitting and not has_no_units:
            break
        body = body.iloc[1:]
    return body


def _without_footnotes(body: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """At the end, rows of words, lone cells and totals with gaps are no records."""
    for row in columns.judge(body.iloc[:0:-1].iloc[:MARGIN]):
        has_gaps = row.odd or len(row.filled) < columns.usually_filled
        is_total = has_gaps and _says_total(row, columns)
        if not (row.odd > row.fitting or _is_lone(row, columns) or is_total):
            break
        body = body.iloc[:-1]
    return body


def _is_lone(row: Row, columns: Columns) -> bool:
    """One cell that fits no column. In a table of two columns, "Bob," is a record with a blank."""
    if columns.usually_filled <= 2 and len(row.cells) == columns.width and row.cells[0] != "":
        return False
    return len(row.filled) == 1 and not row.fitting


def _without_totals(body: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Less subtotals, a total in the first row, and a total near the end with all that follows."""
    is_subtotal = arrow.match_substring_regex(as_text(body.iloc[:, 0]), r"(?i)^sub-?total\b")
    if arrow.any(is_subtotal).as_py():
        body = body[~np.asarray(is_subtotal.fill_null(False))]
    for row in columns.judge(body.iloc[1:].iloc[-8:]):
        if _is_total(row, body.loc[: row.line - 1], columns):
            return body.loc[: row.line - 1]
    for row in columns.judge(body.iloc[:1]):
        if _says_total(row, columns) and _is_total(row, body.iloc[1:], columns):
            return body.iloc[1:]
    return body


def _says_total(row: Row, columns: Columns) -> bool:
    is_label = any(row.filled[0] in labels for labels in columns.labels)
    return bool(TOTAL.fullmatch(key(row.filled[0]))) and not is_label


def _is_total(row: Row, others: pd.DataFrame, columns: Columns) -> bool:
    """Most of its numbers are sums. If it says so, one sum is enough, or mostly means."""
    values = {place: number(cell) for place, cell in enumerate(row.cells[:50])}
    values = {place: value for place, value in values.items() if not math.isnan(value)}
    is_named, sums, means = _says_total(row, columns), 0, 0
    for place, value in values.items():
        if not is_named and any(number(cell) > value for cell in columns.sample[:20, place]):
            continue  # it is no sum, which spares reading the whole column
        column = pd.Series(numbers(others.iloc[:, place])).dropna()
        if column.ne(0).sum() >= (2 if is_named else 5):  # fewer may add up by chance
            sums += math.isclose(value, column.sum(), rel_tol=0.001)
            means += math.isclose(value, column.mean(), rel_tol=0.01)
    if is_named:
        return sums > 0 or means > len(values) / 2
    is_doubling = len(values) == 1 and 0 in values  # 1, 2, 4, 8 and so on end with their sum
    return sums > len(values) / 2 and not is_doubling


def _remarks(
    body: pd.DataFrame, columns: Columns, names: list[Any], separator: str | None, lines: pd.Index
) -> Iterator[int]:
    """Comments, headings and the header again, among the records. `lines` are those not empty."""
    is_doubtful = (columns.widths[body.index] != columns.width).to_numpy(copy=True)
    if "number" in columns.kinds:  # one column of numbers is enough to show words up
        probe = body.iloc[:, columns.kinds.index("number")]
        unread = np.isnan(numbers(probe))
        is_doubtful[unread] |= each(probe[unread], kind_of) == "label"
    for row in columns.judge(body[is_doubtful]):
        is_heading = row.odd and not row.fitting and len(row.filled) <= columns.usually_filled / 2
        is_after_gap = row.line > body.index[0] and row.line - 1 not in lines
        # Some programs leave off empty cells at the end. A cell lost earlier moves the rest.
        is_shifted = len(row.cells) < columns.width and (row.odd or separator in (" ", "  "))
        if is_heading or row.is_comment or row.cells == names:
            yield row.line
        elif is_after_gap and row.odd > row.fitting:
            problem = f"A second table seems to start at line {row.line}."
            raise OptionError(problem, "skip", "Remove it, or pass over the first with skip=.")
        elif is_shifted or any(row.cells[max(len(names), columns.width) :]):
            problem = f"Line {row.line} has {len(row.cells)} cells, and not {columns.width}."
            raise OptionError(problem, "separator", "Mend it, or name another separator=.")
