"""When a run stops, and why."""

import math
import time
from dataclasses import dataclass
from typing import Any

from evo_lib import checks
from evo_lib.running.history import History


def reaches(error: Any, target: float) -> Any:
    """Whether an error, or each of an array, is that low. 1 - 0.955 is a hair above 0.045."""
    return error <= target + 1e-9 * abs(target)


@dataclass
class Limits:
    budget: int | None
    generations: int | None
    seconds: float | None
    target: float | None
    stall: int | None

    def __post_init__(self) -> None:
        if all(limit is None for limit in vars(self).values()):
            raise ValueError("Say when to stop: budget, generations, seconds, target or stall.")
        for name, lowest in {"budget": 1, "generations": 0, "stall": 1}.items():
            if getattr(self, name) is not None:
                checks.whole(name, getattr(self, name), lowest)
        if self.target is not None:
            checks.number("target", self.target)
        allowed = math.inf if self.seconds is None else checks.number("seconds", self.seconds, 0)
        self.deadline = time.monotonic() + allowed

    def trials(self, search: History) -> int | None:
        """The most trials that the search can have when it stops, if a limit says so."""
        totals = [] if self.budget is None else [self.budget]
        if self.generations is not None:
            totals.append(search.trials_after(self.generations))
        return min(*totals, search.space.size) if totals else None

    def reached(self, search: History) -> str:
        """The reason to stop now, or nothing."""
        if search.used_up:
            return "the space is used up"
        # Inside a generation, which trials have finished depends on the workers' luck.
        if search.history and search.history[-1].generation < search.generation:
            if self.target is not None and reaches(search.lowest_error, self.target):
                return f"the target of {self.target:g} was reached"
            if self.stall is not None and search.trials_since_best >= self.stall:
                return f"it stalled, with no improvement in {search.trials_since_best:,} trials"
        if self.budget is not None and len(search.history) >= self.budget:
            return f"the budget of {self.budget:,} was reached"
        if self.generations is not None and search.generation > self.generations:
            return f"generation {self.generations:,} was the last"
        if time.monotonic() >= self.deadline:
            return f"the time limit of {self.seconds:g} s was reached"
        return ""
