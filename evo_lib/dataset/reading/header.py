"""Which row names the columns."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from evo_lib.dataset.reading.fields import kind_of
from evo_lib.dataset.reading.options import OptionError
from evo_lib.dataset.reading.rows import Grid, Row
from evo_lib.dataset.reading.spelling import name_key, number


def find_header(top: list[Row], is_stated: bool, expected: Sequence[str]) -> Row | None:
    """The row with the expected names, or else the row that looks most like a header."""
    first = next((row for row in top if row.is_record), top[-1])
    above = [row for row in top if row.line < first.line]
    guess = _fullest(above)
    if not guess and (is_stated or _reads_as_names(first, top)):
        guess = first
    if not guess and above and _names_some_columns(above[-1], first):
        guess = above[-1]
    named = (row for row in [guess, *top] if row and _has_names(row, expected, first))
    return next(named, guess)


def _fullest(rows: list[Row]) -> Row | None:
    """The row with the most different cells: group names above it repeat, and so do units below.

    Of equals it is the first below the last empty line, which ends the titles.
    """
    gaps = {row.line: row.line - place for place, row in enumerate(rows)}  # empty lines above
    full = [row for row in rows if row.is_full]
    full = [row for row in full if not row.is_comment] or full[-1:]
    return max(full, key=lambda row: (len(set(row.filled)), gaps[row.line]), default=None)


def _reads_as_names(first: Row, top: list[Row]) -> bool:
    """Whether a row that could be a record is new words, or numbers that name columns."""
    words = [cell for cell in first.filled if kind_of(cell) == "label"]
    if words == first.filled:
        return first.fitting < len(words) / 2
    below = [row for row in top if row.line > first.line]
    return bool(below) and _regularity(first) > max(map(_regularity, below))


def _regularity(row: Row) -> int:
    """Of numbers in order: 2 for years or equal steps, and 1 for very many, such as wavelengths."""
    values = [value for value in map(number, row.filled) if math.isfinite(value)]
    steps = np.diff(values)
    if len(values) < 2 or not (all(steps > 0) or all(steps < 0)):
        return 0
    are_years = all(1900 <= value <= 2100 and value % 1 == 0 for value in values)
    is_even = (len(values) > 3 and np.ptp(steps) < 1e-6) or values == [0, 1, 2]
    return 2 if are_years or is_even else int(len(values) > 15)


def _names_some_columns(row: Row, first: Row) -> bool:
    """Several words right above the records are a header with gaps, and no title."""
    return row.line == first.line - 1 and row.odd > 1 and not (row.fitting or row.is_comment)


def _has_names(row: Row, expected: Sequence[str], first: Row) -> bool:
    """Whether a row has half of the expected names. One name in a record is only a value."""
    wanted = [name_key(name) for name in expected]
    names = [name_key(cell) for cell in row.filled]
    words = {name for name in wanted if not name.isdigit()}  # a number may be there by chance
    shared = len(words.intersection(names))
    is_named = names == wanted or shared >= max(1, len(words) / 2)
    may_be_header = row.is_full and (row.line <= first.line or row.odd > row.fitting)
    return is_named and (shared > 1 or may_be_header)


def names_in(header: Row, grid: Grid) -> list[Any]:
    """One name for each column."""
    names = header.cells
    if names[0] == "#" and len(names) > grid.width:  # as NumPy writes a header
        names = names[1:]
    elif re.match(r"# (?!of )", str(names[0])):
        names = [names[0][2:], *names[1:]]
    if (grid.sample[:, len(names) : grid.width] == "").all():
        return names
    if 1 < len(names) == grid.width - 1 and not grid.labels[0]:
        return ["", *names]  # R writes no name above its row names
    problem = f"The header names {len(names)} columns, but the rows have {grid.width}."
    raise OptionError(problem, "skip", "Mend it, or pass over a title with skip=.")
