"""A controller that runs nothing, and only reads a journal."""

import time
from pathlib import Path
from typing import Any

from evo_lib.display.workbench.controller import GAP, Controller, State
from evo_lib.display.workbench.memory import Memory
from evo_lib.display.workbench.problems import Problem
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.display.workbench.source import source
from evo_lib.running.sameness import refuse_other
from evo_lib.running.search import Search
from evo_lib.stopping import checkpoint


class Follower(Controller):
    """Shows a journal that another process is writing."""

    def follow(self, journal: Path, objective: Any) -> None:
        self.journal, self._objective, self._size = journal, objective, 0
        self.awaited = f"a trial in {journal}"
        self._read()
        self._jobs.start(self._watch)

    def code(self) -> str:
        opening = f"search = evo.Search.open({str(self.journal)!r})"
        if self._objective is None:
            return opening
        return f"{opening}\nsearch.objective = {source(self._objective)}"

    def wait(self) -> None:
        """Nobody can tell when another process is done, so this only catches up with it."""
        self._read()

    def stop(self) -> None:
        self.close()

    def _watch(self) -> None:
        while True:
            began = time.monotonic()
            if not self.audience.has_left():
                self._read()
            took = time.monotonic() - began  # reading gets at most a tenth of the time
            self._jobs.rest(max(GAP, 10 * took))

    def _read(self) -> None:
        size = self.journal.stat().st_size if self.journal.exists() else 0
        if size in (0, self._size):
            return
        search = Search.open(self.journal)
        if self._objective is not None:
            if self.search is None:
                refuse_other(self._objective, search.identity, search.history, "The journal")
            search.objective = self._objective
        problem = Problem(self.journal.name, search.space, self._objective, "")
        with self.lock:
            checkpoint()
            if self.search is None:
                self.memory = Memory(problem, reuse=True)
            self.recipe = Recipe(problem, search.strategy, search.generation - 1, search.seed)
            self.search, self.state, self._size = search, State.FOLLOWING, size
            self.show()
