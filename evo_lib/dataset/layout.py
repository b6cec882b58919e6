"""Where the table lies among a file's rows: titles, names and units above it, totals below."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain

from evo_lib.dataset import cells
from evo_lib.dataset.options import Options
from evo_lib.dataset.pattern import Pattern, Row, filled, is_blank, kind_of
from evo_lib.dataset.sources import MOST_COLUMNS, Line


class Layout:
    """Finds the header among the first lines, then picks out the rows of data.

    Rows to predict need `keep_all`, because dropping one would shift the answers for the rest.
    """

    def __init__(
        self, lines: Iterator[Line], options: Options, target: object, keep_all: bool
    ) -> None:
        self.options, self.rest, self.target, self.keep_all = options, lines, target, keep_all
        self.blank: list[Line] = []
        self.numbers: list[int] = []
        self.top: list[Row] = []
        plain: list[Row] = []  # without the comments
        for number, row in lines:
            if len(row) > MOST_COLUMNS:
                raise ValueError(f"Line {number} has more than {MOST_COLUMNS:,} columns.")
            if not is_blank(row):
                self.numbers.append(number)
                self.top.append(row)
                plain += [] if str(row[0]).startswith("# " if plain else "#") else [row]
            elif keep_all:
                self.blank.append((number, row))
            if len(plain) >= min(300, max(30, 10_000 // (len(row) + 1))) or len(self.top) > 2000:
                break
        if not self.top:
            raise ValueError("The file is empty.")
        self.pattern = Pattern(plain or self.top)
        header, self.first = self._find_start()
        self.names = None if header is None else self._complete(self.top[header])
        self.width = len(self.names or self.pattern.kinds)
        self.skipped = [n for place, n in enumerate(self.numbers[: self.first]) if place != header]
        self.short: list[int] = []

    def _after_gap(self, place: int) -> bool:
        return self.numbers[place] > self.numbers[place - 1] + 1

    def _find_start(self) -> tuple[int | None, int]:
        """The places of the header, if there is one, and of the first row of data."""
        top, pattern = self.top, self.pattern
        full = [place for place, row in enumerate(top) if pattern.is_full(row)] or [0]
        for place in full[1:12]:  # details that are as wide as the table end at an empty line
            above, row = top[:place], top[place]
            is_anew = self._after_gap(place) and row not in above and pattern.is_heading(row)
            if is_anew and all(map(pattern.is_detail, above)):
                full = full[full.index(place) :]
        header = self._find_header(full)
        if header is None:
            fits = [pattern.is_data(row) or self._must_keep(row) for row in top[: full[0]]]
            return None, [*fits, True].index(True)
        first = header + 1
        for place, row in enumerate(top[first : first + 2], first):
            if '{"ImportId":' in str(row):  # Qualtrics ends its questions with such a row
                return header, place + 1
        while first < min(header + 3, len(top) - 1) and pattern.is_units(top[first]):
            first += 1
        return header, first

    def _find_header(self, full: list[int]) -> int | None:
        top, pattern, expected = self.top, self.pattern, self.options.expected
        if known := set(map(cells.name_key, expected)):
            shared = [len(known.intersection(map(cells.name_key, row))) for row in top]
            if max(shared) >= len(known) / 2:
                return shared.index(max(shared))
            if pattern.only_words and (len(top) == 1 or expected[0] == "column 0"):
                return None
        if self.options.header is False:
            return None
        found: list[int] = []  # more than one where groups stand above the names, or units below
        for place in full[: 1 if pattern.only_words else 5]:
            if (found and pattern.fit(top[place])[0]) or not pattern.is_names(top[place]):
                break
            found.append(place)
        if found := [place for place in found if not str(top[place][0]).startswith("# ")] or found:
            return max(found, key=lambda place: len(set(filled(top[place]))))
        if full[0] and not self._after_gap(full[0]) and self.options.separator != " ":
            row = top[full[0] - 1]  # several words right above the data name some of its columns
            are_words = len(filled(row)) > 1 and "number" not in map(kind_of, row)
            is_odd = len(row) != pattern.width or pattern.fit(row)[1] > 0
            if are_words and is_odd and not str(row[0]).startswith("#"):
                return full[0] - 1
        row = top[full[0]]
        is_named = isinstance(self.target, str) and not pattern.fit(row)[0]
        has_target = is_named and cells.name_key(self.target) in map(cells.name_key, row)
        return full[0] if self.options.header or has_target else None

    def _complete(self, names: Row) -> Row:
        """One name for each column."""
        width, sample = self.pattern.width, self.pattern.sample
        if names[0] == "#" and len(names) > width:
            names = names[1:]
        elif re.match(r"# (?!of )", str(names[0])):
            names = [names[0][2:], *names[1:]]
        if 1 < len(names) == self.pattern.reach - 1 and len({r[0] for r in sample}) == len(sample):
            names = ["", *names]  # R writes no name above its row names
        if len(names) < self.pattern.reach or (
            self.options.separator == " " and len(names) > width
        ):
            raise ValueError(
                f"The header names {len(names)} columns, but the rows have {width}. Put quotes "
                "around cells that hold the separator, or pass over a title with skip=."
            )
        return names + [""] * (width - len(names))

    def data(self) -> Iterator[Row]:
        """The rows of data, all of one width."""
        last: deque[Line] = deque()  # held back, because the final rows may be totals
        width, names, pattern = self.width, self.names, self.pattern
        probe = next((at for at, kind in enumerate(pattern.kinds) if kind != "word"), 0)
        start = zip(self.numbers[self.first :], self.top[self.first :], strict=True)
        blank = [line for line in self.blank if line[0] > [0, *self.numbers][self.first]]
        for number, row in chain(sorted([*start, *blank]), self.rest):
            if len(row) != width or row[-1] == "" or str(row[0])[:1] in "# " or row == names:
                if is_blank(row):
                    if not self.keep_all or max(len(row), 1) < pattern.reach:
                        continue
                    row = [""] * width
                elif row == names or (pattern.is_remark(row) and not self._must_keep(row)):
                    self.skipped.append(number)
                    continue
                row = row if len(row) == width else self._resized(number, row)
            after_gap = last and number > last[-1][0] + 1
            if after_gap and kind_of(row[probe]) == "word" and pattern.is_heading(row, 2):
                raise ValueError(f"A second table seems to start at line {number}. Keep only one.")
            last.append((number, row))
            if len(last) > 3:
                yield last.popleft()[1]
        while len(last) > 1 and not self._must_keep(row := last[-1][1]) and pattern.is_total(row):
            self.skipped.append(last.pop()[0])
        yield from (row for _, row in last)

    def _must_keep(self, row: Row) -> bool:
        return self.keep_all and len(row) >= self.pattern.reach and not self.pattern.fit(row)[1]

    def _resized(self, number: int, row: Row) -> Row:
        """Some programs leave off empty cells at the end; a cell lost earlier moves the rest."""
        separator, is_short = self.options.separator, len(row) < self.pattern.reach
        is_shifted = is_short and (separator in (" ", "  ") or self.pattern.fit(row)[1])
        if is_shifted or not is_blank(row[self.width :]):
            raise ValueError(
                f"Line {number} has {len(row)} cells where the others have {self.width}, with "
                f"separator={separator!r}. Put quotes around cells that hold the separator, "
                "fill the gaps, or name another separator."
            )
        self.short += [number] * is_short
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
