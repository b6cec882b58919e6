"""The folders in which trials keep their files."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path


class Folders:
    """A folder for each trial: beside the journal, or without one until Python exits."""

    def __init__(self, journal: Path | None) -> None:
        self._journal = journal

    @cached_property
    def root(self) -> Path:
        if self._journal:
            return self._journal.with_name(f"{self._journal.name}.trials")
        root = tempfile.mkdtemp(prefix="evo_lib-")
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        return Path(root)

    def of(self, number: int) -> Path:
        return self.root / str(number)

    def remove(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            shutil.rmtree(self.of(number), ignore_errors=True)

    def numbers(self) -> set[int]:
        """The trials that have a folder."""
        return {int(path.name) for path in self.root.glob("*") if path.name.isdecimal()}
