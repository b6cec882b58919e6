"""The journal: an append-only file with a line of JSON for each thing that a search learns."""

import json
import math
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evo_lib.files import PathLike, as_path, check_format
from evo_lib.running import records
from evo_lib.running.history import History
from evo_lib.running.records import Record

OPENING = b'{"format": "evo_lib journal"'
SYNC_SECONDS = 0.5  # the operating system gets each line at once, and the disk at most this often


class Journal:
    def __init__(self, path: PathLike) -> None:
        self.path = as_path(path, "journal").resolve()
        self.header: Record = {}  # the latest in the file
        self._size = 0  # bytes in whole lines that we have read or written
        self._torn = b""  # what followed them when we read the file
        self._pending = b""  # lines that are not in the file yet
        self._file: Any = None
        self._synced = -math.inf

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_file": None}

    def read(self) -> History:
        history = self.load()
        if history is None:
            raise ValueError(f"Cannot open {str(self.path)!r}: it holds no search yet.")
        return history

    def add(self, record: Record) -> None:
        """Add a line. Call this while `writing`."""
        try:
            text = json.dumps(record)
        except TypeError as error:
            raise TypeError(
                f"A journal needs metrics that JSON can hold: {error}. To keep a model, write "
                "objective(params, trial), and save it in trial.folder."
            ) from None
        self._pending += f'{text[:-1]}, "check": {zlib.crc32(text.encode())}}}\n'.encode()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other writers out, and at the end write what was added. Blocks may be nested.

        The lock is held no longer, so that running a cell again can take the journal over.
        """
        if self._file and not self._file.closed:
            yield
            self.flush()
            return
        from filelock import FileLock

        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(f"{self.path}.lock").acquire(timeout=0)
        except TimeoutError:
            raise RuntimeError(
                f"Another search is writing to {str(self.path)!r}. Wait for it or stop it; "
                "Search.open reads a journal at any time."
            ) from None
        with lock, self.path.open("a+b", buffering=0) as self._file:
            self._check_untouched()
            try:
                yield
            finally:
                self.flush()

    def _check_untouched(self) -> None:
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(self._size)
        tail = self._file.read() if self._size else b""
        if size < self._size or not (tail == self._torn or self._pending.startswith(tail)):
            raise RuntimeError(
                f"{str(self.path)!r} was changed by another search or program since this search "
                "used it. Create the Search again to go on from what the file holds now."
            )

    def flush(self) -> None:
        if not self._pending:
            return
        try:
            if self._file.seek(0, os.SEEK_END) != self._size:
                self._file.truncate(self._size)
            written = 0
            while written < len(self._pending):
                written += self._file.write(self._pending[written:])
            self._size, self._pending, self._torn = self._size + written, b"", b""
            if time.monotonic() > self._synced + SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            message = (
                f"Cannot write the journal ({error.strerror}). Its earlier trials are safe, and "
                "this search keeps the latest: mend the cause and call run again"
            )
            raise OSError(error.errno, message, str(self.path)) from None

    def load(self) -> History | None:
        """What the file holds, or None if it has not even a header."""
        content = self.path.read_bytes()
        *lines, torn = content.split(b"\n")
        history, line_number = None, 1
        try:
            if not OPENING.startswith(content[: len(OPENING)]):
                raise ValueError("it is not an evo_lib journal")
            unended = _record(torn) is not None  # a whole line that only lacks its line end
            if unended:
                lines.append(torn)
            for line_number, line in enumerate(lines, 1):  # noqa: B007, for the message below
                if line.startswith(OPENING):
                    check_format(json.loads(line), "journal", records.VERSION)
                if not line.strip():
                    continue
                if (record := _record(line)) is None:
                    raise ValueError("it is damaged. The lines above it are a usable journal")
                if history is None or "format" in record:  # a newer format adds its own header
                    self.header = records.upgraded(record)
                    history = history or records.begin(self.header)
                    history.identity = dict(self.header["objective"])
                else:
                    records.apply(record, history, self.path.parent)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise ValueError(
                f"Cannot open {str(self.path)!r}, at line {line_number}: {error}."
            ) from None
        self._size, self._torn = len(content) - len(torn), torn
        self._pending = torn + b"\n" if unended else b""
        return history


def _record(line: bytes) -> Record | None:
    """The line's contents, if they agree with its checksum."""
    body, _, check = line.rstrip().rpartition(b', "check": ')
    return json.loads(body + b"}") if check == b"%d}" % zlib.crc32(body + b"}") else None
