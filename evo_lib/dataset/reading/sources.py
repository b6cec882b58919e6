"""From a path or bytes to text, to a workbook's rows, or to the frame of a Parquet or ARFF file."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
import psutil

from evo_lib import checks
from evo_lib.dataset.reading.options import OptionError

LARGEST_FILE, MOST_CELLS, MOST_COLUMNS = 10**9, 500_000_000, 10_000
UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# With cp1250, Big5 or Thai among them, chardet takes some Western tables for those.
WINDOWS = ["cp1252", "iso-8859-1", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
WINDOWS += ["cp932", "cp949", "gb18030"]
PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def _opening(kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library has its own ways to fail on a damaged file
        raise ValueError(f"The file cannot be opened as {kind}: {error}") from None


def content_of(source: Any, argument: str) -> bytes:
    """The bytes of a path or an open file, unpacked if they are compressed."""
    if hasattr(source, "read"):
        content = _read(source)
    elif isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
    else:
        checks.instance(argument, source, (str, os.PathLike), "a file path, bytes or a DataFrame")
        path = os.path.expanduser(source)  # noqa: PTH111 (unlike Path's, these two never raise)
        if not os.path.isfile(path):  # noqa: PTH113
            problem = checks.refusal(argument, "an existing file", path)
            raise FileNotFoundError(f"{problem} The working folder is {Path.cwd()}.")
        _check_size(Path(path).stat().st_size)
        content = Path(path).read_bytes()
    with _opening("an archive"):
        content = _unpacked(content)
    _check_size(len(content))
    return content


def _read(file: Any) -> bytes:
    """Up to just past the limit. In pieces, because `read` sets aside all that it is asked for."""
    content = io.BytesIO()
    while content.tell() <= LARGEST_FILE and (piece := file.read(2**20)):
        content.write(piece.encode() if isinstance(piece, str) else piece)
    return content.getvalue()


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise ValueError(f"The file has more than {LARGEST_FILE:,} bytes. Use a sample of it.")


def _unpacked(content: bytes) -> bytes:
    for start, unpack in PACKED.items():
        if content.startswith(start):
            return _read(unpack(io.BytesIO(content)))
    if not content.startswith(b"PK\x03\x04"):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    names = [name for name in names if not name.endswith("/")]
    if {"[Content_Types].xml", "mimetype"} & set(names):  # a workbook is a zip file too
        return content
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files. Unpack the one with the table.")
    return _read(archive.open(names[0]))


def decode(content: bytes, encoding: str | None, earlier: str | None) -> tuple[str, str]:
    """The text and its encoding. `earlier` is the one that was named for the training table."""
    likely = UNICODE + ([earlier] if earlier else WINDOWS)
    encoding = encoding or chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=likely
    ).get("encoding")
    try:
        return content.decode(encoding or "utf-8"), encoding or "utf-8"
    except UnicodeError:
        problem = f"The file is neither a workbook nor {encoding or 'readable'} text."
        raise OptionError(problem, "encoding", "If it is text, name its encoding=.") from None


def read_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow import parquet

    with _opening("Parquet"):
        file = parquet.ParquetFile(io.BytesIO(content))
        if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
            raise ValueError(f"it has more than {MOST_CELLS:,} cells. Use a sample of it.")
        return file.read().to_pandas()


def read_arff(text: str) -> pd.DataFrame:
    from scipy.io import arff

    with _opening("ARFF"):
        frame = pd.DataFrame(arff.loadarff(io.StringIO(text))[0])
        labelled = [name for name in frame if frame[name].dtype.kind in "OS"]
        return frame.assign(**{n: pd.Categorical(map(bytes.decode, frame[n])) for n in labelled})


def read_sheet(content: bytes, sheet: Any, earlier: Any) -> tuple[pd.DataFrame, str, list[str]]:
    """A sheet's cells by row number, its name, and the names of all visible sheets."""
    most_memory = 250e6 + 200 * len(content)
    with tempfile.TemporaryDirectory() as folder:
        book, table = Path(folder, "book"), Path(folder, "table")
        book.write_bytes(content)
        program = [sys.executable, "-P", Path(__file__).with_name("sheets.py")]
        arguments = [book, table, json.dumps(sheet), json.dumps(earlier)]
        reader = psutil.Popen([*program, *arguments], stderr=subprocess.DEVNULL)
        try:
            while reader.poll() is None and reader.memory_info().rss < most_memory:
                time.sleep(0.003)
        except psutil.NoSuchProcess:
            pass  # it ended between the two questions
        finally:
            with suppress(psutil.NoSuchProcess):
                reader.kill()
        if reader.wait():
            raise ValueError(
                "The file cannot be opened as a workbook. It is damaged, has a password, or has a "
                "stray cell far from the table."
            )
        name, visible, rows = pickle.loads(table.read_bytes())
    if name is None:
        checks.choice("sheet", sheet, visible)
    if not rows:
        raise ValueError(f"The sheet {name!r} is empty.")
    return pd.DataFrame(list(rows.values()), list(rows), dtype=object), name, visible
