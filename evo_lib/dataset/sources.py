"""From a text file or a workbook to rows of cells."""

import csv
import io
import math
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import chain, islice
from typing import Any, BinaryIO, TextIO

from evo_lib import checks, files
from evo_lib.dataset import cells
from evo_lib.dataset.options import Options

Row = tuple[int, list[Any]]  # a line number and its cells
LARGEST_FILE = 10**9
LARGEST_SHEET = 50_000_000  # cells, the empty ones above and left of the last included
MOST_COLUMNS = 10_000
SEPARATORS = "\t;|, "  # on equal evidence, the rarer in ordinary text goes first
UNSPLIT = re.compile(r"[\t;|]|,(?! )|(?:^| )[-\d.,]*\d +-?\d[-\d.,]*(?: |$)")
OTHER_FORMATS = re.compile(r'\s*(\[?\s*\{\s*"|\[\s*\[|<\?xml|<!doctype|<html|<table)', re.I)


def _open(source: Any, argument: str) -> BinaryIO:
    if isinstance(source, io.IOBase):
        source = source.read(LARGEST_FILE + 1)
        source = source.encode() if isinstance(source, str) else source
    if isinstance(source, bytes | bytearray | memoryview):
        size = len(source)
    else:
        checks.instance(argument, source, (str, os.PathLike), "a file path, bytes or a DataFrame")
        if not os.path.isfile(os.path.expanduser(source)):  # noqa: PTH111, PTH113 (never raises)
            raise FileNotFoundError(checks.refusal(argument, "an existing file", os.fspath(source)))
        source = files.as_path(source, argument)
        size = source.stat().st_size
    if size > LARGEST_FILE:
        raise ValueError(f"The file has more than {LARGEST_FILE:,} bytes. Use a sample of it.")
    return source.open("rb") if isinstance(source, os.PathLike) else io.BytesIO(source)


@contextmanager
def open_rows(
    source: Any, argument: str, options: Options, notes: list[str]
) -> Iterator[tuple[Iterator[Row], str]]:
    """The file's rows and their separator, which is empty for a workbook."""
    with _open(source, argument) as file:
        is_workbook = file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
        file.seek(0)
        if is_workbook:
            yield islice(enumerate(_sheet(file, options.sheet, notes), 1), options.skip, None), ""
            return
        from bs4 import UnicodeDammit

        encoding = options.encoding or (
            UnicodeDammit(file.read(), user_encodings=["utf-8", "cp1252"]).original_encoding
        )
        file.seek(0)
        with io.TextIOWrapper(file, encoding or "utf-8") as text:
            yield _text_rows(text, options, notes)


def _text_rows(text: TextIO, options: Options, notes: list[str]) -> tuple[Iterator[Row], str]:
    encoding = text.encoding
    try:
        start = [line.lstrip("\ufeff") for line in islice(text, options.skip, options.skip + 1)]
        start += text.readlines(100_000) + list(islice(text, 20))
    except UnicodeError:
        raise ValueError(f"The file is not {encoding} text. Name another with encoding=.") from None
    if OTHER_FORMATS.match(whole := "".join(start)) or re.search(r"\0.?\0|[\1-\6]", whole):
        raise ValueError(
            "The file is neither a text table nor a workbook. Unpack it, save it as CSV, name its "
            "encoding=, or read it with pandas and pass the DataFrame."
        )
    separator = options.separator or max(SEPARATORS, key=lambda mark: _merit(start, mark))
    notes.append(f"Read as {encoding} text with separator={separator!r}.")
    return _split(chain(start, text), separator, options.skip), separator


def _split(lines: Iterable[str], separator: str, skipped: int = 0) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            # A cell may span lines, but one that holds whole rows has swallowed them.
            if reader.line_num > line and separator != " ":
                inner = [part for cell in row for part in cell.split("\n")[1:]]
                if max(part.count(separator) for part in inner or [""]) >= max(len(row) - 1, 1):
                    raise csv.Error
            yield line + skipped, row
            line = reader.line_num + 1
    except csv.Error:
        cause = "opens a quote that is not closed, or holds an endless cell"
        raise ValueError(f"Line {line + skipped} {cause}.") from None
    except UnicodeError:
        raise ValueError(f"The text after line {line} is in another encoding=.") from None


def _merit(lines: list[str], separator: str) -> tuple[float, ...]:
    """The right separator cuts the lines into equally many cells, and leaves none to be cut."""
    lines = [line for line in lines if line.strip() and not line.startswith("# ")][:200]
    rows: list[list[str]] = []
    with suppress(ValueError):
        rows += (row for _, row in _split(lines, separator))
    split = Counter(len(row) for row in rows if len(row) > 1)
    if split.total() <= len(rows) / (2 if separator == " " else 4):
        return (0, separator == ",")
    width, count = split.most_common(1)[0]
    even = [row[:50] for row in rows if len(row) == width][-20:]
    unsplit = sum(
        bool(UNSPLIT.search(cell[:200])) and math.isnan(cells.number(cell))
        for cell in chain(*even)
        if not cells.is_date(cell)
    )
    # Spaces also stand between words, so they must cut more evenly than anything else to win.
    evenness = count / len(rows) - (0.2 if separator == " " else 0)
    return (1, evenness - 0.3 * min(unsplit / len(even), 3))


def _sheet(file: BinaryIO, wanted: str | int | None, notes: list[str]) -> list[list[Any]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        _check_extent(file)
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        largest = max(shown or sheets, key=lambda name: sheets[name].height * sheets[name].width)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in the reader's Rust code is no Exception
        raise ValueError(f"The file cannot be opened as a workbook: {error}.") from None
    if isinstance(wanted, int):
        wanted = book.sheet_names[checks.whole("sheet", wanted, 0, len(sheets) - 1)]
    name = largest if wanted is None else checks.choice("sheet", wanted, sheets)
    others = [other for other in sheets if other != name and sheets[other].height]
    notes.append(f"Read sheet={name!r}" + (f", and not {others}." if others else "."))
    return sheets[name].to_python(skip_empty_area=False)


def _check_extent(file: BinaryIO) -> None:
    """One stray cell in a far corner would make the reader ask for all the memory there is."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_FILE:
                raise ValueError(f"it unpacks to more than {LARGEST_FILE:,} bytes")
            for content in map(archive.read, archive.namelist()):
                columns = set(re.findall(rb' r="([A-Z]+)', content))
                width = max(
                    (reduce(lambda n, c: 26 * n + c - 64, a, 0) for a in columns), default=0
                )
                height = max(map(int, set(re.findall(rb' r="[A-Z]+(\d+)', content))), default=0)
                if width * height > LARGEST_SHEET:
                    raise ValueError(f"a sheet spans more than {LARGEST_SHEET:,} cells")
    file.seek(0)
