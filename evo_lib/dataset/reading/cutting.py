"""Cut text into rows of cells."""

import re
from collections import Counter, defaultdict
from statistics import median_low

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as arrow
from pyarrow import csv

from evo_lib.dataset.reading.fields import kind_of
from evo_lib.dataset.reading.sources import MOST_COLUMNS

# On equal evidence the first wins. One space is any run of spaces, and two are two or more.
SEPARATORS = ("\t", "|", ";", ",", " ", "  ")
GAPS = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}
QUOTED = {
    '"': re.compile(r'(?<![^\s,;|:])"[^"]*(?:""[^"]*)*"(?![^\s,;|:])'),
    "'": re.compile(r"(?:^|(?<=[,;|\t])) ?'(?:[^'\n]|'')*'(?=[,;|\t]|$)", re.M),
}
STUCK = re.compile(r"(?<=\d)(?:[\t;|]|,(?! ))|[\t;|,](?=-?\d)|(?<=[\d.]) +(?=-?\d)")
NO_TABLE = re.compile(r'\s*(\[?\s*\{\s*"|\[\s*\[|<\?xml|<!doctype|<html|<table|%PDF)', re.I)
LONGEST_ROW = 2**21  # bytes, which the parser takes at a time
SAMPLE = 100_000  # characters, from which the separator is guessed


def cut(text: str, separator: str | None, skip: int) -> tuple[pd.DataFrame, pd.Series, str]:
    """The cells by line number, how many of them each line has, and the separator."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = "".join(text.removeprefix("\ufeff").split("\n", skip)[skip:])
    if text.endswith("\n\n"):  # asked first, to spare a copy of most files
        text = text.rstrip("\n")
    if NO_TABLE.match(text[:1000]):
        raise ValueError(
            "The file is no table of text. Read it with pandas and pass the DataFrame."
        )
    head = text[: max(SAMPLE, text.find("\n", SAMPLE))]
    quote = _quote(head)
    lines = [line for line in QUOTED[quote].sub("x", head).split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith("#")][:150] or lines[:150]
    if not lines:
        raise ValueError("The file is empty.")
    separator = separator or max(SEPARATORS, key=lambda one: _merit(lines, one))
    width = Counter(len(_split(line, separator)) for line in lines).most_common(1)[0][0]

    text, delimiter = _evenly_spaced(text, separator, quote)
    try:
        cells, widths = _parse(text, delimiter, quote, width)
    except pa.ArrowInvalid:
        _refuse_open_quotes(text, delimiter, quote, skip)
        raise ValueError(f"A line has more than {LONGEST_ROW:,} bytes.") from None
    line_numbers = pd.RangeIndex(len(cells)) + skip + 1
    if quote in text and len(cells) <= text.count("\n", 0, -1):  # some cells span lines
        _refuse_open_quotes(text, delimiter, quote, skip)
        breaks = sum(np.asarray(arrow.count_substring(c, "\n").fill_null(0)) for c in cells.columns)
        line_numbers += np.cumsum(breaks) - breaks
    if " " in text:
        cells = pa.table([_trimmed(column) for column in cells.columns], cells.column_names)
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(line_numbers)
    return frame, pd.Series(widths, line_numbers), separator


def _quote(text: str) -> str:
    """Single quotes count if there are no double ones, and none is an apostrophe."""
    is_single = '"' not in text and "'" in text and "'" not in QUOTED["'"].sub("", text)
    return "'" if is_single else '"'


def _split(line: str, separator: str) -> list[str]:
    if separator in GAPS:
        return re.split(GAPS[separator], line.strip(" "))
    return line.split(separator)


def _merit(lines: list[str], separator: str) -> tuple[bool, bool, float, int]:
    """What decides between separators, in this order.

    It cuts most lines. It cuts most into equally many cells. It leaves few numbers stuck to other
    cells. More lines, such as the header, have that many cells.
    """
    rows = [_split(line, separator) for line in lines]
    lower = rows[len(rows) // 2 :] if len(rows) > 10 else rows  # below any titles
    widths = Counter(len(row) for row in lower if len(row) > 1)
    if widths.total() < len(lower) / 2 or (separator in GAPS and widths.total() == len(lower) / 2):
        return False, separator == ",", 0, 0
    width, count = widths.most_common(1)[0]
    even = [row for row in rows if len(row) == width]
    stuck = median_low(map(_stuck_numbers, even[-10:]))
    if separator == "\t":  # a tab is never part of a cell, so "555 1234" beside it is one cell
        stuck = max(stuck - 1, 0)
    return True, count >= len(lower) / 2, -stuck, len(even)


def _stuck_numbers(row: list[str]) -> int:
    cells = filter(STUCK.search, (cell[:200].strip() for cell in row[:50]))
    return sum(len(STUCK.findall(cell)) for cell in cells if kind_of(cell) == "label")


def _evenly_spaced(text: str, separator: str, quote: str) -> tuple[str, str]:
    """The text with one plain character between cells, as the parser needs, and that character."""
    if separator in GAPS or not separator.isascii():
        delimiter = " " if separator == " " else "\t"
        lines = (delimiter.join(_split(line, separator)) for line in text.split("\n"))
        return "\n".join(lines), delimiter
    # A quote counts only as the first character of its cell.
    if quote in text and f"{separator} {quote}" in text:
        text = re.sub(f"(?<! ) *+({quote}[^{quote}]*+{quote})", r"\1", text)
    return text, separator


def _parse(text: str, delimiter: str, quote: str, width: int) -> tuple[pa.Table, np.ndarray]:
    """All rows, padded to the widest, and each row's own width. Most rows have `width` cells."""
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: csv.InvalidRow) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    def parse(text: str, width: int) -> pa.Table:
        if width > MOST_COLUMNS:
            raise ValueError(f"A line has more than {MOST_COLUMNS:,} columns.")
        names = [str(place) for place in range(width)]
        return csv.read_csv(
            pa.BufferReader(text.encode() or b"\n"),
            csv.ReadOptions(use_threads=False, block_size=LONGEST_ROW, column_names=names),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).combine_chunks()

    usual = parse(text, width)
    widths = np.full(len(usual) + sum(map(len, others.values())), width)
    if not others:
        return usual, widths
    for other, rows in others.items():
        widths[list(rows)] = other
    if len(widths) * widths.max() > 10 * len(text) + 1e6:
        raise ValueError(f"One line has {widths.max():,} cells, where most have {width:,}.")
    # The parser takes one width at a time. Parse each, and then put the rows back in their order.
    parts = {other: parse("\n".join(rows.values()), other) for other, rows in [*others.items()]}
    parts[width] = usual
    by_width = pa.concat_tables([parts[one] for one in sorted(parts)], promote_options="default")
    return by_width.take(np.argsort(np.argsort(widths, kind="stable"))), widths


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = arrow.utf8_trim_whitespace(column)
    return arrow.if_else(arrow.equal(column, ""), None, column)


def _refuse_open_quotes(text: str, delimiter: str, quote: str, skip: int) -> None:
    """A cell may span lines, but not because a stray quote swallowed them."""
    edge = f"[^{re.escape(delimiter)}\n]"
    quoted = f"(?<!{edge}){quote}(?:[^{quote}]|{quote}{quote})*+({quote} *(?!{edge}))?"
    for cell in re.finditer(quoted, text):
        if not cell[1] and "\n" in cell[0]:
            line = skip + 1 + text.count("\n", 0, cell.start())
            raise ValueError(f"Line {line} opens a quote that is not closed.")
