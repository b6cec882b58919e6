"""From a text file or a workbook to rows of cells."""

import csv
import io
import math
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from evo_lib import checks
from evo_lib.dataset.options import Options
from evo_lib.dataset.pattern import kind_of

Line = tuple[int, list[Any]]  # a line number and its cells
LARGEST_FILE = 10**9
LARGEST_SHEET = 50_000_000  # cells, the empty ones above and left of the last included
MOST_COLUMNS = 10_000
# On equal evidence the first wins. Two spaces stand for the gaps between aligned columns.
SEPARATORS = ("\t", "|", ";", ",", " ", "  ")
QUOTED = re.compile(r'(?<![^\s,;|:])"[^"]*(?:""[^"]*)*"(?![^\s,;|:])')
SINGLE_QUOTED = re.compile(r"(?:^|(?<=[,;|\t])) ?'(?:[^'\n\\]|''|\\.)*'(?=[,;|\t]|$)", re.M)
UNCUT = re.compile(r"[\t;|]|,(?! )|(?<=[\d.]) +(?=-?\d)")
OTHER_FORMATS = re.compile(r'\s*(\[?\s*\{\s*"|\[\s*\[|<\?xml|<!doctype|<html|<table)', re.I)


def opener(source: Any, argument: str) -> Callable[[], BinaryIO]:
    """A function that opens the source afresh, once its size has been checked."""
    if hasattr(source, "read"):
        source = source.read(LARGEST_FILE + 1)
        source = source.encode() if isinstance(source, str) else source
    if isinstance(source, bytes | bytearray | memoryview):
        size, path = len(source), None
    else:
        checks.instance(argument, source, (str, os.PathLike), "a file path, bytes or a DataFrame")
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (these two never raise)
        if not os.path.isfile(path):  # noqa: PTH113
            raise FileNotFoundError(checks.refusal(argument, "an existing file", os.fspath(source)))
        size = path.stat().st_size
    if size == 0:
        raise ValueError("The file is empty.")
    if size > LARGEST_FILE:
        raise ValueError(f"The file has more than {LARGEST_FILE:,} bytes. Use a sample of it.")
    return lambda: path.open("rb") if path else io.BytesIO(source)


@contextmanager
def open_lines(
    file: BinaryIO, options: Options, notes: list[str]
) -> Iterator[tuple[Iterator[Line], str | None, str | None]]:
    """The file's rows, its separator if it is text, and its encoding if it is plain CSV."""
    is_workbook = file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    file.seek(0)
    if is_workbook:
        rows = _sheet(file, options.sheet, notes)
        yield islice(enumerate(rows, 1), options.skip, None), None, None
        return
    from bs4 import UnicodeDammit

    refuse_sheet(options)
    likely = filter(None, ("utf-8", (options.earlier or options).encoding, "cp1252", "latin-1"))
    encoding = (
        options.encoding or UnicodeDammit(file.read(), user_encodings=[*likely]).original_encoding
    )
    file.seek(0)
    with io.TextIOWrapper(file, encoding or "utf-8") as text:
        yield _text_lines(text, options, notes)


def refuse_sheet(options: Options) -> None:
    if options.sheet is not None:
        raise ValueError(checks.refusal("sheet", "left out, as this is no workbook", options.sheet))


def _text_lines(
    text: TextIO, options: Options, notes: list[str]
) -> tuple[Iterator[Line], str, str | None]:
    encoding = text.encoding
    try:
        start = [line.lstrip("\ufeff") for line in islice(text, options.skip, options.skip + 1)]
        start += text.readlines(200_000) + list(islice(text, 20))
    except UnicodeError:
        raise ValueError(f"The file is not {encoding} text. Name another with encoding=.") from None
    if OTHER_FORMATS.match(whole := "".join(start)) or re.search(r"\0.?\0|[\1-\6]", whole):
        raise ValueError(
            "The file is neither a text table nor a workbook. Unpack it, save it as CSV, name its "
            "encoding=, or read it with pandas and pass the DataFrame."
        )
    marks = filter(None, (*SEPARATORS, (options.earlier or options).separator))
    bare = SINGLE_QUOTED.sub("text", whole)
    is_single = bare != whole and not re.search(r"""(^|[,;|\t]) *['"]""", bare, re.M)
    quote, bare = ("'", bare) if is_single else ('"', QUOTED.sub("text", whole))
    sample = [line for line in bare.split("\n") if line.strip()]
    sample = [line for line in sample if not line.startswith("#")][:300] or sample[:300]
    separator = options.separator or max(marks, key=lambda mark: _merit(sample, mark))
    notes.append(f"Read as {encoding} text with separator={separator!r}.")
    parse = partial(
        csv.reader, delimiter=separator.replace("  ", "\t"), quotechar=quote, skipinitialspace=True
    )
    is_escaped = separator != "\\" and any("\\" + mark in whole for mark in (quote, separator))
    if is_escaped and _faults(parse, start, "\\") < _faults(parse, start, None):
        raise ValueError(
            "The file escapes quotes or separators with a backslash. Pass the DataFrame from "
            f"pandas.read_csv(file, sep={separator!r}, quotechar={quote!r}, escapechar='\\\\')."
        )
    lines = _split(chain(start, text), separator, options.skip, parse)
    return lines, separator, None if is_single else encoding


def _faults(parse: Callable[..., Any], lines: list[str], escape: str | None) -> float:
    """How many rows are not of the usual width, or infinity if the quotes make no sense."""
    try:
        widths = Counter(map(len, parse(lines, escapechar=escape, strict=True)))
    except csv.Error:
        return math.inf
    return widths.total() - max(widths.values())


def _split(
    lines: Iterable[str], separator: str, skipped: int, parse: Callable[..., Any]
) -> Iterator[Line]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    elif separator == "  ":
        lines = (re.sub(r"\s{2,}", "\t", line.strip()) + "\n" for line in lines)
    lines, again = tee(lines)
    reader, line = parse(lines), 1
    try:
        for row in reader:
            if reader.line_num == line:
                next(again)
            else:  # a cell may span lines, but not because a stray quote swallowed them
                list(parse(islice(again, reader.line_num - line + 1), strict=True))
            yield line + skipped, row
            line = reader.line_num + 1
    except csv.Error:
        cause = "opens a quote that is not closed, or holds an endless cell"
        raise ValueError(f"Line {line + skipped} {cause}.") from None
    except UnicodeError:
        raise ValueError(f"The text after line {line} is in another encoding=.") from None


def _merit(lines: list[str], separator: str) -> tuple[bool, float]:
    """The right separator cuts the lines into equally many cells, and leaves nothing to be cut."""
    cut = {" ": r"\s+", "  ": r"\s{2,}|\t"}.get(separator, re.escape(separator))
    rows = [re.split(cut, line.strip(" ")) for line in lines]
    lower = rows[len(rows) // 2 :] if len(rows) > 10 else rows  # below any titles
    widths = Counter(len(row) for row in lower if len(row) > 1)
    if widths.total() <= len(lower) / (2 if " " in separator else 4):
        return False, separator == ","
    width = widths.most_common(1)[0][0]
    even = [row[:50] for row in rows if len(row) == width]
    words = [cell[:200].strip() for row in even[-20:] for cell in row if kind_of(cell) == "word"]
    uncut = sum(len(UNCUT.findall(cell)) for cell in words) / len(even[-20:])
    evenness = widths[width] / len(lower) + 0.01 * len(even) / len(rows)  # the header breaks a tie
    return True, evenness - 0.2 * min(uncut, 10) + 0.3 * (separator == "\t")


def _sheet(file: BinaryIO, wanted: str | int | None, notes: list[str]) -> list[list[Any]]:
    from python_calamine import CalamineWorkbook

    try:
        _check_extent(file)
        book = CalamineWorkbook.from_filelike(file)
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
        name = max(sheets, key=lambda name: sheets[name].height * sheets[name].width)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in the reader's Rust code is no Exception
        raise ValueError(f"The file cannot be opened as a workbook: {error}.") from None
    if isinstance(wanted, int):
        wanted = book.sheet_names[checks.whole("sheet", wanted, 0, len(sheets) - 1)]
    name = name if wanted is None else checks.choice("sheet", wanted, sheets)
    if math.prod(sheets[name].end or [0]) > LARGEST_SHEET or sheets[name].width > MOST_COLUMNS:
        raise ValueError(f"The sheet {name!r} is too large, or damaged.")
    others = [other for other in sheets if other != name and sheets[other].height]
    notes.append(f"Read sheet={name!r}" + (f", and not {others}." if others else "."))
    return sheets[name].to_python(skip_empty_area=False)


def _check_extent(file: BinaryIO) -> None:
    """Sheets are read as full rectangles, which one stray cell in a far corner makes huge."""
    if file.read(2) == b"PK":
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_FILE:
                raise ValueError(f"it unpacks to more than {LARGEST_FILE:,} bytes")
            for content in map(archive.read, archive.namelist()):
                letters = {b"", *re.findall(rb' r="([A-Z]+)', content)}
                width = max(reduce(lambda n, c: 26 * n + c - 64, name, 0) for name in letters)
                height = max(map(int, {0, *re.findall(rb' r="[A-Z]+(\d+)', content)}))
                if width * height > LARGEST_SHEET:
                    raise ValueError(f"a sheet spans more than {LARGEST_SHEET:,} cells")
    file.seek(0)
