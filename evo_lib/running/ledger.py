"""A search's bookkeeping: which trials are open, and writing each result down as it comes."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from evo_lib.evolution.space import Space
from evo_lib.evolution.strategy import Strategy
from evo_lib.evolution.trial import Child, Trial
from evo_lib.running import records, rules
from evo_lib.running.broods import Broods
from evo_lib.running.evaluation import Outcome
from evo_lib.running.folders import Folders
from evo_lib.running.history import History
from evo_lib.running.journal import Journal
from evo_lib.running.limits import Limits


class Ledger(History):
    """A history that grows. It is the truth, and the loop is rebuilt from it after any exception.

    So Ctrl-C may land anywhere, and going on after it is the same as going on from a journal.
    """

    def __init__(
        self, space: Space, strategy: Strategy, seed: int, objective: Any, journal: Journal | None
    ) -> None:
        super().__init__(space, strategy, seed, objective)
        self._journal = journal
        self.folders = Folders(journal.path if journal else None)
        self._given: list[Child] = []  # what generation 0 must hold
        self._broods: Broods | None = None
        self._clock_zero = time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_broods": None}

    def _writing(self) -> AbstractContextManager[object]:
        return self._journal.writing() if self._journal else nullcontext()

    @contextmanager
    def _evolving(self) -> Iterator[Broods]:
        """The loop, in step with the history."""
        with self._writing():
            broods, self._broods = self._broods, None
            if broods is None:
                broods = Broods(self, rules.checked(self.strategy, self.space), self._given)
                self._advance(broods)
            yield broods
            self._broods = broods

    def _wind_clock(self) -> None:
        """Let the search's clock go on from its last result, so that pauses do not count."""
        self._clock_zero = time.monotonic() - self.elapsed

    def _carry_over(
        self, broods: Broods, carried: Mapping[Any, Trial], retests: dict[int, dict[int, float]]
    ) -> None:
        if not broods.open:
            broods.open_next()
        for trial in list(broods.waiting.values()):
            if earlier := carried.get(trial.genome):
                trial.take_result(earlier)
                self._keep_finished(broods, trial)
                for repeat, error in retests.get(earlier.number, {}).items():
                    self._keep_retest(trial.number, repeat, error)

    def _open_generations(self, broods: Broods) -> None:
        no_limits = Limits(self)
        while broods.can_breed and not no_limits.against_breeding(broods):
            broods.open_next()
            self._advance(broods)

    def _next_trial(self, broods: Broods, limits: Limits, unstarted: deque[Trial]) -> Trial | None:
        """The trial to start now. None if a limit is reached, or if results must come first."""
        while not unstarted:
            if not broods.can_breed:
                return None
            if reason := limits.against_breeding(broods):
                limits.reason = reason
                return None
            unstarted.extend(broods.open_next())
            self._advance(broods)  # a generation of repeats alone is finished at once
        if reason := limits.against_starting(unstarted[0].number, unstarted[0].generation):
            limits.reason = reason
            return None
        return unstarted.popleft()

    def _finish(self, broods: Broods, trial: Trial, outcome: Outcome) -> None:
        result, trial.seconds, trial.curve, trial.stopped, trial.message = outcome
        trial.finish(result)
        trial.ended = time.monotonic() - self._clock_zero
        trial.started = max(trial.ended - trial.seconds, 0.0)
        self._keep_finished(broods, trial)

    def _keep_finished(self, broods: Broods, trial: Trial) -> None:
        if self._journal:
            self._journal.add(records.of_trial(trial, self._journal.path.parent))
        self.keep(trial)
        del broods.waiting[trial.number]
        self._advance(broods)

    def _keep_retest(self, number: int, repeat: int, error: float) -> None:
        with self._writing():
            if self._journal:
                self._journal.add({"retest": number, "repeat": repeat, "error": error})
            self.retests.setdefault(number, {})[repeat] = error

    def _advance(self, broods: Broods) -> None:
        """Close each generation whose trials have all finished, and send the journal to disk."""
        while broods.advance_next():
            generation, survivors = self.generation, broods.populations[-1]
            kept = broods.repeats.get(generation, [])
            if self._journal:
                trials = len(broods.history)
                self._journal.add(records.of_generation(generation, trials, survivors, kept))
            if kept:
                self.repeats[generation] = kept
            self.populations.append(survivors)
            if self.strategy.continues:
                self._remove_old_folders(broods)
        if self._journal:
            self._journal.flush()

    def _remove_old_folders(self, broods: Broods) -> None:
        """Keep the folders of the best trial and of every trial that can still become a parent."""
        if self._journal:
            self._journal.flush()  # or a resumed search could need what is removed here
        parents = self.populations[-1 - broods.behind :]
        needed = {member.number for population in parents for member in population}
        if self._lowest:
            needed.add(self._lowest.number)
        closed = {number for number in self.folders.numbers() if number < len(broods.history)}
        self.folders.remove(closed - needed)
