"""Where the table lies among a file's rows: titles, names and units above it, totals below."""

import math
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, pairwise
from statistics import median_high
from typing import Any

from evo_lib.dataset import cells
from evo_lib.dataset.options import Options
from evo_lib.dataset.sources import MOST_COLUMNS, Line

Row = list[Any]
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\b.{0,12}")


def _filled(row: Row) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _kind(cell: Any) -> str:
    if not math.isnan(cells.number(cell)):
        return "number"
    return (
        "blank" if cells.key(cell) in cells.MISSING else "date" if cells.is_date(cell) else "word"
    )


class Layout:
    """Learns from the first lines what a row of data looks like, and picks out those rows."""

    def __init__(self, lines: Iterator[Line], options: Options) -> None:
        self.start: list[Line] = []
        for number, row in lines:
            if len(row) > MOST_COLUMNS:
                raise ValueError(f"Line {number} has more than {MOST_COLUMNS:,} columns.")
            self.start += [(number, row)] if _filled(row) else []
            if len(self.start) >= min(300, max(30, 10_000 // (len(row) + 1))):
                break
        if not self.start:
            raise ValueError("The file is empty.")
        self.rest, self.separator = lines, options.separator
        self.skipped: list[int] = []
        self.short: list[int] = []
        rows = [row for _, row in self.start]
        rows = [row for row in rows if not str(row[0]).startswith("# ")] or rows
        self.width = Counter(map(len, reversed(rows[len(rows) // 4 :]))).most_common(1)[0][0]
        self.sample = [row for row in rows if len(row) == self.width]
        self.filled = median_high(map(_filled, self.sample))
        lower = self.sample[len(self.sample) // 2 :][-40:]
        counts = [Counter(map(_kind, column)) for column in zip(*lower, strict=True)]
        self.kinds = [max(("word", "number", "date"), key=count.__getitem__) for count in counts]
        self.names = self._take_names(options)

    def _fits(self, row: Row) -> tuple[int, int]:
        """In the columns of numbers and dates, how many cells are such, and how many are not."""
        pairs = [(_kind(cell), kind) for cell, kind in zip(row, self.kinds, strict=False)]
        fits = [found == kind for found, kind in pairs if kind != "word" and found != "blank"]
        return sum(fits), len(fits) - sum(fits)

    def _is_full(self, row: Row) -> bool:
        if str(row[0]).startswith("# ") and len(row) != self.width + (self.separator == " "):
            return False
        unnamed_index = (
            len(row) > 1 and row[1] != "" and (row[0] == "" or len(row) == self.width - 1)
        )
        return _filled(row) + unnamed_index >= max(0.7 * self.filled, min(2, self.filled))

    def _is_names(self, row: Row) -> bool:
        """Names are words above numbers, or words that their column never holds again."""
        others = [other for other in self.sample if other != row]
        again = never = 0
        for cell, kind, *column in zip(row, self.kinds, *others, strict=False):
            if kind == _kind(cell) == "word":
                keys = set(map(cells.key, column))
                again += cells.key(cell) in keys
                never += cells.key(cell) not in keys and len(keys) <= len(column) / 2
        fitting, odd = self._fits(row)
        if odd >= fitting:
            return odd + never + (set(self.kinds) == {"word"}) / 2 > again
        # Columns may also be named 0, 1, 2, or after years or wavelengths.
        hinted = odd + never > again and (odd > 0 or never > 1)
        if not others or any(self._is_series(other, hinted) for other in others[:3]):
            return False
        return self._is_series(row, hinted) or (odd > 1 and hinted)

    def _is_series(self, row: Row, loosely: bool) -> bool:
        numbers = [cells.number(c) for c, k in zip(row, self.kinds, strict=False) if k == "number"]
        values = [value for value in numbers if not math.isnan(value)]
        steps = {round(after - before, 6) for before, after in pairwise(values)}
        years = all(1900 <= value <= 2100 and value % 1 == 0 for value in values)
        even = len(steps) == 1 and (len(values) > 3 or values[0] == 0 == values[1] - 1)
        return min(steps, default=0) > 0 and (loosely or years or even or len(values) > 15)

    def _find_header(self, top: list[Row], full: list[int], options: Options) -> int | None:
        known = set(map(cells.name_key, options.expected))
        shared = [len(known.intersection(map(cells.name_key, row))) for row in top if known]
        if shared and max(shared) > len(known) / 2:
            return shared.index(max(shared))
        only_words = set(self.kinds) == {"word"}
        is_bare = known and only_words and (len(top) == 1 or options.expected[0] == "column 0")
        if options.header is False or is_bare:
            return None
        above: list[int] = []
        for place in full[: 1 if only_words else 5]:
            if (above and self._fits(top[place])[0]) or not self._is_names(top[place]):
                break
            above.append(place)
        above = [at for at in above if not str(top[at][0]).startswith("# ")] or above
        above = above or (full[:1] if options.header else [])
        return max(above, key=lambda at: len({*map(cells.key, top[at])} - {""}), default=None)

    def _take_names(self, options: Options) -> Row | None:
        """Find the header, if there is one, and drop all that lies above the first row of data."""
        numbers, top = map(list, zip(*self.start[:200], strict=True))
        full = [place for place, row in enumerate(top) if self._is_full(row)] or [0]
        for place in full[1:12]:  # details of an export, such as "Rows,200", end at an empty line
            after_gap = numbers[place] > numbers[place - 1] + 1
            details = max(map(_filled, top[:place])) <= 2 and top[place] not in top[:place]
            if after_gap and details and self._fits(top[place])[1] and self._is_names(top[place]):
                full = full[full.index(place) :]
        place = self._find_header(top, full, options)
        if place is None:
            sparse = (at for at, row in enumerate(top[: full[0]]) if self._is_sparse_data(row))
            first = next(sparse, full[0])
        else:
            first = place + 1
            while first < min(place + 3, len(top) - 1) and self._is_units(top[first]):
                first += 1
        self.skipped = [number for at, number in enumerate(numbers[:first]) if at != place]
        self.start = self.start[first:]
        return None if place is None else self._complete(top[place])

    def _complete(self, names: Row) -> Row:
        if self.separator == " " and names[0] == "#" and len(names) > self.width:
            names = names[1:]
        elif re.match(r"# (?!of )", str(names[0])):
            names = [names[0][2:], *names[1:]]
        if len(names) == self.width - 1 and any(str(row[-1]).strip() for row in self.sample):
            if len({row[0] for row in self.sample}) < len(self.sample):
                raise ValueError(f"The header names {len(names)} columns, but the rows have more.")
            names = ["", *names]  # R writes no name above its row names
        if self.separator == " " and len(names) > self.width:
            raise ValueError(
                f"The header has {len(names)} words for {self.width} columns. Put quotes around "
                "names that hold spaces, or pass over it with skip=."
            )
        self.width = max(self.width, len(names))
        return names + [""] * (self.width - len(names))

    def _is_sparse_data(self, row: Row) -> bool:
        fitting, odd = self._fits(row)
        return len(row) == self.width and fitting > 0 and not odd

    def _is_units(self, row: Row) -> bool:
        fitting, odd = self._fits(row)
        is_rule = all(re.fullmatch(r"[-=:+ ]*", str(cell)) for cell in row)
        return is_rule or (not fitting and odd >= min(2, _filled(row)) and self._is_names(row))

    def _is_remark(self, row: Row) -> bool:
        """A comment, a heading or a footnote: words where a row should be."""
        first = str(row[0]).strip()
        is_odd = self.kinds[0] != "word" or len(row) != self.width
        if first.startswith(("#", "%", "//", "```")):
            return first.startswith("# ") or (is_odd and _kind(first) == "word")
        is_prose = is_odd or ":" in first or first.count(" ") > 2
        return is_prose and _filled(row) == 1 < self.filled and _kind(first) == "word"

    def _is_total(self, row: Row) -> bool:
        words = [place for place, cell in enumerate(row) if _kind(cell) == "word"]
        if len(words) != 1 or _filled(row[: words[0]]) or not self._fits(row)[0]:
            return False
        word = row[words[0]]
        elsewhere = any(word in other for other in self.sample if other != row)
        return bool(TOTAL.fullmatch(cells.key(word))) and not elsewhere

    def data(self) -> Iterator[Row]:
        """The rows of data, all of one width."""
        last: deque[Line] = deque()  # held back, because the final rows may be totals
        width, names = self.width, self.names
        for number, row in chain(self.start, self.rest):
            if len(row) != width or row[-1] == "" or str(row[0])[:1] in "# " or row == names:
                if not any(str(cell).strip() for cell in row):
                    continue
                if row == names or self._is_remark(row):
                    self.skipped.append(number)
                    continue
                row = row if len(row) == width else self._resized(number, row)
            last.append((number, row))
            if len(last) > 3:
                yield last.popleft()[1]
        while len(last) > 1 and self._is_total(last[-1][1]):
            self.skipped.append(last.pop()[0])
        yield from (row for _, row in last)

    def _resized(self, number: int, row: Row) -> Row:
        """Some programs leave off empty cells at the end, but a cell lost earlier moves the rest."""
        lacks_cells = len(row) < self.width and any(
            other[len(row)] != "" for other in self.sample if len(other) > len(row)
        )
        if _filled(row[self.width :]) or (
            lacks_cells and (self.separator == " " or self._fits(row)[1])
        ):
            raise ValueError(
                f"Line {number} has {len(row)} cells where the others have {self.width}, with "
                f"separator={self.separator!r}. Put quotes around cells that hold the separator, "
                "fill the gaps, or name another separator."
            )
        self.short += [number] * lacks_cells
        return (row + [""] * self.width)[: self.width]

    def notes(self) -> Iterator[str]:
        if self.names is None:
            yield "No row names the columns, so they are numbered (header=False)."
        for numbers, fate in (
            (sorted(self.skipped), "Passed over as titles, units, remarks or totals"),
            (self.short, "Too short, so that the last cells count as missing"),
        ):
            if numbers:
                rest = f" and {len(numbers) - 8:,} more" * (len(numbers) > 8)
                yield f"{fate}: line {', '.join(map(str, numbers[:8]))}{rest}."
