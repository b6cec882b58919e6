"""Where the table lies among a file's rows: titles, names and units above it, totals below."""

import math
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise
from statistics import median_high
from typing import Any

from evo_lib.dataset import cells
from evo_lib.dataset.sources import MOST_COLUMNS, Row

TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\b.{0,12}")


def _filled(row: list[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _kind(cell: Any) -> str:
    if cells.key(cell) in cells.MISSING:
        return "blank"
    return "value" if cells.is_date(cell) or not math.isnan(cells.number(cell)) else "word"


class Layout:
    """Learns from the first rows what a row of data looks like, and picks out those rows."""

    def __init__(self, rows: Iterator[Row], separator: str, notes: list[str]) -> None:
        self.start: list[Row] = []
        for row in rows:
            if len(row[1]) > MOST_COLUMNS:
                raise ValueError(f"Line {row[0]} has more than {MOST_COLUMNS:,} columns.")
            self.start += [row] if _filled(row[1]) else []
            if len(self.start) >= min(300, max(30, 10_000 // (len(row[1]) + 1))):
                break
        if not self.start:
            raise ValueError("The file is empty.")
        self.rest, self.separator, self.notes = rows, separator, notes
        plain = [row for _, row in self.start if not str(row[0]).startswith("# ")]
        sample = plain or [row for _, row in self.start]
        self.width = Counter(map(len, sample[::-1][: max(2, len(sample) * 3 // 4)])).most_common(1)[
            0
        ][0]
        self.sample = [row for row in sample if len(row) == self.width]
        self.usual = median_high(map(_filled, self.sample))
        lower = self.sample[len(self.sample) // 2 :][-40:]
        kinds = [Counter(map(_kind, column)) for column in zip(*lower, strict=True)]
        self.valued = [count["value"] > count["word"] for count in kinds]
        self.skipped: list[int] = []

    def _count(self, row: list[Any]) -> Counter[str]:
        """What the row holds in the columns that usually hold numbers or dates."""
        return Counter(
            _kind(cell) for cell, valued in zip(row, self.valued, strict=False) if valued
        )

    def _is_full(self, row: list[Any]) -> bool:
        if str(row[0]).startswith("# ") and len(row) != self.width:
            return False
        unnamed_index = len(row) > 1 and row[0] == "" and row[1] != ""
        return _filled(row) + unnamed_index >= max(0.7 * self.usual, min(2, self.usual))

    def _is_names(self, row: list[Any]) -> bool:
        """Names are words above numbers, or words that their column never holds again."""
        others = [other for other in self.sample if other != row]
        again = never = 0
        for cell, valued, *column in zip(row, self.valued, *others, strict=False):
            if not valued and _kind(cell) == "word":
                keys = set(map(cells.key, column))
                again += cells.key(cell) in keys
                never += cells.key(cell) not in keys and len(keys) <= len(column) / 2
        count = self._count(row)
        if count["word"]:
            return count["word"] + never > again + (count["value"] > 2 * count["word"] and again)
        if count["value"]:
            return (
                self._is_series(row) and not any(map(self._is_series, others[:5])) and bool(others)
            )
        return never >= again and not any(self.valued) or never > again

    def _is_series(self, row: list[Any]) -> bool:
        """Columns may be named 0, 1, 2, or after years or wavelengths."""
        values = [
            cells.number(cell) for cell, valued in zip(row, self.valued, strict=False) if valued
        ]
        steps = {round(after - before, 6) for before, after in pairwise(values)}
        years = all(1900 <= value <= 2100 and value % 1 == 0 for value in values)
        if years and steps and min(steps) > 0:
            return True
        return len(steps) == 1 and min(steps) > 0 and (len(values) > 3 or values[:3] == [0, 1, 2])

    def take_names(self, header: bool | None, expected: Collection[str]) -> list[Any] | None:
        """Find the header, if there is one, and drop all that lies above the first row of data."""
        top = [row for _, row in self.start[:60]]
        full = [place for place, row in enumerate(top) if self._is_full(row)] or [0]
        # Details of an export, such as "Rows: 200", end at an empty line.
        for before, place in pairwise(full[:12]):
            after_gap = self.start[place][0] > self.start[place - 1][0] + 1
            if after_gap and max(map(_filled, top[: before + 1])) <= 2:
                is_header = self._count(top[place])["word"] and top[place] != top[full[0]]
                full = full[full.index(place) :] if is_header else full
        above = []
        for place in full[: 5 if any(self.valued) else 1]:
            if header is False or not self._is_names(top[place]):
                break
            if above and self._count(top[place])["value"]:
                break
            above.append(place)
        wanted = set(map(cells.key, expected)) - {""}
        known = [len(wanted & set(map(cells.key, row))) for row in top] if wanted else [0]
        if max(known) > len(wanted) / 2:
            above = [known.index(max(known))]
        if not (above or header):
            first = next(
                place
                for place, row in enumerate(top)
                if place == full[0] or (len(row) == self.width and self._is_sparse_data(row))
            )
            self.skipped, self.start = [line for line, _ in self.start[:first]], self.start[first:]
            return None
        place = max(above or full[:1], key=lambda at: len({*map(cells.key, top[at])} - {""}))
        names, first = top[place], place + 1
        while first < min(place + 3, len(top) - 1) and self._is_units(top[first]):
            first += 1
        self.skipped = [line for at, (line, _) in enumerate(self.start[:first]) if at != place]
        self.start = self.start[first:]
        if str(names[0]).startswith("# ") and not str(names[0]).startswith("# of"):
            names = [names[0][2:], *names[1:]]
        if self.separator == " " and names[0] == "#":
            names = names[1:]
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

    def _is_sparse_data(self, row: list[Any]) -> bool:
        count = self._count(row)
        return not count["word"] and (count["value"] > 0 or not str(row[0]).strip())

    def _is_units(self, row: list[Any]) -> bool:
        count = self._count(row)
        if all(re.fullmatch(r"[-=:+ ]*", str(cell)) for cell in row):
            return "--" in "".join(row)
        return not count["value"] and count["word"] > 0 and self._is_names(row)

    def _is_remark(self, row: list[Any]) -> bool:
        """A comment, a heading or a footnote: one cell of words where a row should be."""
        first = str(row[0])
        if len(row) != self.width and first.startswith(("#", "%", "//", "```", "\x1a")):
            return _kind(first) == "word" or len(row) == 1
        alone = _filled(row) == 1 and _kind(first) == "word" and self.usual > 1
        return (alone and (self.valued[0] or len(row) == 1 or self.usual > 3)) or (
            self.valued[0] and first.startswith("# ")
        )

    def data(self, names: list[Any] | None) -> Iterator[list[Any]]:
        """The rows of data, all of one width."""
        last: deque[Row] = deque()  # held back, because the final rows may be totals
        short, width = [], self.width
        for line, row in chain(self.start, self.rest):
            if len(row) != width or row[-1] == "" or row[0] == "" or str(row[0])[0] in "# ":
                if not any(str(cell).strip() for cell in row):
                    continue
                if self._is_remark(row):
                    self.skipped.append(line)
                    continue
                if _filled(row[width:]) or (len(row) < width and self._is_shifted(row)):
                    raise ValueError(
                        f"Line {line} has {len(row)} cells where the others have {width}, with "
                        f"separator={self.separator!r}. Put quotes around cells that hold the "
                        "separator, fill the gaps, or name another separator."
                    )
                short += [line] if len(row) < width and (not names or names[len(row)] != "") else []
                row = (row + [""] * width)[:width]
            if row == names and any(self.valued):
                self.skipped.append(line)
                continue
            last.append((line, row))
            if len(last) > 3:
                yield last.popleft()[1]
        while last and self._is_total(last[-1][1]):
            self.skipped.append(last.pop()[0])
        yield from (row for _, row in last)
        for lines, fate in (
            (self.skipped, "Passed over as titles, units, remarks or totals"),
            (short, "Short rows, whose last cells count as missing"),
        ):
            if lines:
                shown = ", ".join(map(str, islice(sorted(lines), 8))) + ", ..." * (len(lines) > 8)
                self.notes.append(f"{fate}: line {shown} ({len(lines):,} in all).")

    def _is_shifted(self, row: list[Any]) -> bool:
        """Some programs leave off empty cells at the end, but a cell lost earlier moves the rest."""
        return self.separator == " " or self._count(row)["word"] > 0

    def _is_total(self, row: list[Any]) -> bool:
        words = [(at, cell) for at, cell in enumerate(row) if _kind(cell) == "word"]
        if len(words) != 1 or not any(self.valued) or not TOTAL.fullmatch(cells.key(words[0][1])):
            return False
        place, word = words[0]
        elsewhere = any(other[place : place + 1] == [word] for other in self.sample if other != row)
        return not elsewhere and _filled(row[:place]) == 0
