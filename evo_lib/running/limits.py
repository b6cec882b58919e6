"""When a run stops, and why."""

import math
import time
from bisect import bisect_left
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

    @property
    def most_trials(self) -> int | None:
        """The most trials that the search can have when it stops, if a limit says so."""
        if self.generations is not None:
            most = self.search.trials_after(self.generations)
            return min(most, self.budget or most)
        if self.budget is not None and not self.search.strategy.continues:
            return min(self.budget, self.search.space.size)
        return self.budget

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
        if broods.used_up:
            return USED_UP
        generations, trials = broods.known(broods.generation)
        if generations:
            lowest = broods.best_of(trials).error
            if self.target is not None and reaches(lowest, self.search.traits.shown(self.target)):
                return f"the target of {self.target:g} was reached"
            if self.stall is not None:
                idle = trials - 1 - _first_to_reach(lowest, broods.records).number
                if idle >= self.stall:
                    return f"it stalled, with no improvement in {idle:,} trials"
            if self.search.converged_after(generations):
                return CONVERGED
        return self.against_starting(broods.trials_bred, broods.generation)


def _first_to_reach(error: float, records: list[Trial]) -> Trial:
    """A later record that is better only by rounding is no improvement."""
    return records[bisect_left(records, True, key=lambda trial: reaches(trial.error, error))]
