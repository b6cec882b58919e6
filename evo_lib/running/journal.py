"""The journal: an append-only file with a line of JSON for each thing that a search learns."""

import json
import math
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from types import SimpleNamespace
from typing import Any

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial, as_metrics
from evo_lib.files import PathLike, as_path, check_format
from evo_lib.running import rules
from evo_lib.running.history import History
from evo_lib.running.identity import Identity, differences
from evo_lib.strategies.genetic import Strategy

VERSION = 1
OPENING = b'{"format": "evo_lib journal"'
SYNC_SECONDS = 0.5  # the operating system gets each line at once, and the disk at most this often


@dataclass(frozen=True)
class Recorded(Strategy):
    """Stands in for the strategy of a journal that is opened without its code."""

    name: str = ""
    goals: Sequence[str] | None = None


class Journal:
    def __init__(self, path: PathLike) -> None:
        self.path = as_path(path, "journal").resolve()
        self._header: dict[str, Any] = {}
        self._size = 0  # bytes in whole lines that we have read or written
        self._torn = b""  # what followed them when we read the file
        self._pending = b""  # lines that are not in the file yet
        self._file: Any = None
        self._synced = -math.inf

    def read(self) -> History:
        history = self._load()
        if history is None:
            raise ValueError(f"Cannot open {str(self.path)!r}: it holds no search yet.")
        return history

    def attach(self, search: History, start: list[Genome], check_objective: bool) -> History | None:
        """Read the file if it is this search's, or begin it. Call this while `writing`."""
        strategy = search.strategy
        settings = {"seed": str(search.seed), "strategy": type(strategy).__name__}
        for name, value in {"strategy's code": type(strategy), **vars(strategy)}.items():
            settings |= Identity([] if value is None else value, name).parts
        settings |= Identity(start, "start").parts
        for name, values in search.space.genes.items():
            if any(map(callable, values)):  # the header's text for them does not show their code
                settings |= Identity(values, f"code of gene {name!r}").parts
        header: dict[str, Any] = {
            "format": "evo_lib journal",
            "version": VERSION,
            "space": search.space.describe(),
            "seed": search.seed,
            "population_size": int(strategy.population_size),
            "children": int(strategy.brood_size),
            "goals": getattr(strategy, "goals", None),
            "label": str(getattr(search.objective, "label", "error")),
            "settings": settings,
            "objective": search.identity.parts,
        }
        recorded = self._load()
        if recorded is None:
            self._add(header)
            return None
        changed = differences(_conditions(self._header), _conditions(header))
        advice = "To carry its results into a new search, pass it as start= with a new journal."
        if not changed and check_objective:
            changed = differences(self._header["objective"], header["objective"])
            advice = (
                "Give this search a new journal or, if the change cannot alter any result (another "
                "version of Python counts as a change of source), pass check_objective=False."
            )
        if changed:
            raise ValueError(f"{str(self.path)!r} is another search's journal: {changed}. {advice}")
        return recorded

    def add_trial(self, trial: Trial) -> None:
        names = [field.name for field in fields(Trial) if field.name not in ("params", "error")]
        try:
            self._add({name: getattr(trial, name) for name in names})
        except TypeError as error:
            raise TypeError(f"A journal needs metrics that JSON can hold: {error}.") from None

    def add_survivors(self, generation: int, trials: int, survivors: list[Trial]) -> None:
        numbers = [trial.number for trial in survivors]
        self._add({"generation": generation, "trials": trials, "survivors": numbers})

    def add_retest(self, number: int, repeat: int, error: float) -> None:
        self._add({"retest": number, "repeat": repeat, "error": error})

    def _add(self, record: dict[str, Any]) -> None:
        text = json.dumps(record)
        self._pending += f'{text[:-1]}, "check": {zlib.crc32(text.encode())}}}\n'.encode()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other writers out, and at the end write what was added. Blocks may be nested.

        The lock is held no longer, so that running a cell again can take the journal over.
        """
        if self._file and not self._file.closed:
            yield
            self._flush()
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
                self._flush()

    def _check_untouched(self) -> None:
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(self._size)
        tail = self._file.read() if self._size else b""
        if size < self._size or not (tail == self._torn or self._pending.startswith(tail)):
            raise RuntimeError(
                f"{str(self.path)!r} was changed by another search or program since this search "
                "used it. Create the Search again to go on from what the file holds now."
            )

    def _flush(self) -> None:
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

    def _load(self) -> History | None:
        content = self.path.read_bytes()
        *lines, torn = content.split(b"\n")
        history, line_number = None, 1
        try:
            if not OPENING.startswith(content[: len(OPENING)]):
                raise ValueError("it is not an evo_lib journal")
            unended = _record(torn) is not None  # a whole line that only lacks its line end
            for line_number, line in enumerate(lines + [torn] * unended, 1):
                if line_number == 1:
                    check_format(json.loads(line), "journal", VERSION)
                if not line.strip():
                    continue
                if (record := _record(line)) is None:
                    raise ValueError("it is damaged. The lines above it are a usable journal")
                if history is None:
                    self._header, history = record, _begin(record)
                else:
                    _apply(record, history)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise ValueError(
                f"Cannot open {str(self.path)!r}, at line {line_number}: {error}."
            ) from None
        self._size, self._torn = len(content) - len(torn), torn
        self._pending = (torn + b"\n") * unended
        return history


def _record(line: bytes) -> dict[str, Any] | None:
    """The line's contents, if they agree with its checksum."""
    body, _, check = line.rstrip().rpartition(b', "check": ')
    return json.loads(body + b"}") if check == b"%d}" % zlib.crc32(body + b"}") else None


def _conditions(header: dict[str, Any]) -> dict[str, str]:
    genes = {"the list of genes": str(list(header["space"]))}
    for name, values in header["space"].items():
        genes |= Identity(values, f"gene {name!r}").parts
    return genes | header["settings"]


def _begin(header: dict[str, Any]) -> History:
    name, size = header["settings"]["strategy"], header["population_size"]
    strategy = Recorded(size, name, header["goals"], children=header["children"])
    history = History(Space(header["space"]), strategy, header["seed"], Identity(None))
    history.identity.parts = dict(header["objective"])
    history.objective = SimpleNamespace(label=header["label"])
    return history


def _apply(record: dict[str, Any], history: History) -> None:
    """Add one line to the history. An interrupt can leave a line twice, which does no harm."""
    trials = history.history
    if "retest" in record:
        if not any(trial.number == record["retest"] for trial in trials):
            raise ValueError("a line above it is missing")
        history.retests.setdefault(record["retest"], {})[record["repeat"]] = float(record["error"])
    elif checks.whole("generation", record["generation"]) > history.generation:
        raise ValueError("a line above it is missing")
    elif "survivors" not in record:
        trial = Trial(params={}, **record)
        trial.genome = rules.genome("The trial", trial.genome, history.space)
        trial.params = history.space.decode(trial.genome)
        trial.parents, trial.crossed = tuple(trial.parents), tuple(trial.crossed)
        trial.donors, trial.refused = tuple(trial.donors), tuple(map(tuple, trial.refused))
        trial.finish(as_metrics(trial.metrics), trial.seconds)
        history.keep(trial)
    elif record["generation"] == history.generation:
        if len(trials) != record["trials"] or trials[-1].number != len(trials) - 1:
            raise ValueError("a line above it is missing")
        history.populations.append([trials[number] for number in record["survivors"]])
