"""How well each row of a file fits the columns of its table."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evo_lib.dataset.reading.fields import kind_of

MARGIN = 2000  # rows at the top, within which the table must start
FULL = 0.7  # a full row has this share of the usual number of filled cells
COMMENT = re.compile("#|%|//|```")


class Row(NamedTuple):
    line: int
    cells: list[Any]  # as many as the line has
    filled: list[Any]
    fitting: int  # cells that are what their column holds: a number, a date or a recurring label
    odd: int  # other cells in columns of numbers and dates
    is_full: bool

    @property
    def is_comment(self) -> bool:
        return bool(COMMENT.match(str(self.cells[0]))) and self.fitting <= self.odd

    @property
    def is_record(self) -> bool:
        fits = self.fitting > self.odd or not self.odd
        return fits and self.is_full and not self.is_comment


class Grid:
    """A file's cells by line, and what each column holds in the lower half, below any titles."""

    def __init__(self, cells: pd.DataFrame, widths: pd.Series) -> None:
        self.cells, self.widths = cells, widths
        counts = cells.notna().to_numpy(bool).sum(axis=1, dtype=np.int16)
        self.lines = cells.index[counts > 0]  # those that are not empty
        if not len(self.lines):
            raise ValueError("The file is empty.")
        is_plain = counts > 1
        is_plain[:MARGIN] &= [str(cell)[:1] != "#" for cell in cells.iloc[:MARGIN, 0].to_numpy()]
        lines = cells.index[is_plain] if is_plain.sum() > 1 else self.lines
        lines = lines[np.unique(np.linspace(len(lines) // 2, len(lines) - 1, 30).astype(int))]
        self.sample = cells.loc[lines].to_numpy(object, na_value="")
        self.width = int(widths[lines].mode().max())
        self.usually_filled = np.median((self.sample != "").sum(axis=1))
        self.kinds, self.labels = [], []
        for column in self.sample.T:
            kinds = Counter(map(kind_of, column))
            self.kinds.append(max(("label", "number", "date", "duration"), key=kinds.__getitem__))
            self.labels.append({cell for cell, n in Counter(column).items() if cell and n > 1})

    def part(self, lines: pd.Index, columns: int | slice) -> Any:
        """The cells of these lines. A run of lines, as most tables are, needs no copy."""
        cells = self.cells.iloc[:, columns]
        is_run = len(lines) and lines[-1] - lines[0] == len(lines) - 1
        return cells.loc[lines[0] : lines[-1]] if is_run else cells.loc[lines]

    def rows(self, lines: pd.Index) -> Iterator[Row]:
        for start in range(0, len(lines), 15):  # in parts, because most callers need only a few
            part = self.cells.loc[lines[start : start + 15]]
            yield from map(self._row, part.index, part.to_numpy(object, na_value=""))

    def _row(self, line: int, cells: np.ndarray) -> Row:
        fitting = odd = 0
        for cell, kind, labels in zip(cells, self.kinds, self.labels, strict=True):
            if kind == "label":
                fitting += cell in labels
            elif (found := kind_of(cell)) == kind:
                fitting += 1
            elif found != "blank":
                odd += 1
        filled = [cell for cell in cells if cell != ""]
        # The corner above a column of row names is blank, or left out.
        lacks_corner = cells[0] == "" or (not fitting and 1 < len(filled) == self.width - 1)
        is_full = len(filled) + lacks_corner >= FULL * self.usually_filled
        return Row(line, list(cells[: self.widths[line]]), filled, fitting, odd, is_full)
