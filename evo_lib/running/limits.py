"""When a run stops, and why."""

import math
import time
from dataclasses import dataclass

from evo_lib import checks
from evo_lib.evolution.trial import Trial
from evo_lib.rounding import reaches
from evo_lib.running.broods import Broods
from evo_lib.running.history import CONVERGED, USED_UP, History


@dataclass
class Limits:
    """The limits of one call of `run`. Each method gives the reason to stop, or an empty text."""

    search: History
    budget: int | None = None
    generations: int | None = None
    seconds: float | None = None
    target: float | None = None
    stall: int | None = None
    reason: str = ""  # the latest that kept a trial from starting

    def __post_init__(self) -> None:
        if self.budget is not None:
            checks.whole("budget", self.budget, 1)
        if self.generations is not None:
            checks.whole("generations", self.generations)
        if self.stall is not None:
            checks.whole("stall", self.stall, 1)
        if self.target is not None:
            checks.number("target", self.target)
        allowed = math.inf if self.seconds is None else checks.number("seconds", self.seconds, 0)
        self._deadline = time.monotonic() + allowed
        self._lowest, self._improved_at, self._read = math.inf, -1, 0

    @property
    def most_trials(self) -> int | None:
        """The most trials that the search can have when it stops, if a limit says so."""
        if self.generations is None and self.budget is None:
            return None
        generations = self.budget if self.generations is None else self.generations
        most = self.search.trials_after(generations or 0)
        return min(most, self.budget or most)

    def against_starting(self, number: int, generation: int) -> str:
        if self.budget is not None and number >= self.budget:
            return f"the budget of {self.budget:,} was reached"
        if self.generations is not None and generation > self.generations:
            return f"generation {self.generations:,} was the last"
        if time.monotonic() >= self._deadline:
            return f"the time limit of {self.seconds:g} s was reached"
        return ""

    def against_breeding(self, broods: Broods) -> str:
        """This looks only at the trials that the next generation would be bred from.

        Which other trials have finished by now depends on the workers' luck.
        """
        every_setting = len(broods.seen) >= broods.space.size and not broods.strategy.continues
        if every_setting or broods.used_up:
            return USED_UP
        generations, trials = broods.known(broods.generation)
        if generations:
            if self.target is not None or self.stall is not None:
                self._look_for_improvements(broods.history[self._read : trials])
            target = None if self.target is None else self.search.traits.shown(self.target)
            if target is not None and reaches(self._lowest, target):
                return f"the target of {self.target:g} was reached"
            since = trials - 1 - self._improved_at
            if self.stall is not None and since >= self.stall:
                return f"it stalled, with no improvement in {since:,} trials"
            if self.search.converged_after(generations):
                return CONVERGED
        return self.against_starting(broods.trials_bred, broods.generation)

    def _look_for_improvements(self, trials: list[Trial]) -> None:
        for trial in trials:
            if not trial.stopped and not reaches(self._lowest, trial.error):
                self._lowest, self._improved_at = trial.error, trial.number
        self._read += len(trials)
