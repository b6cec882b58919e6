"""Who came and who went in one generation, for the gallery and the microscope."""

from collections import Counter
from typing import NamedTuple

from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History


class Turnover(NamedTuple):
    before: list[Trial]  # the population that bred
    children: list[Trial]
    after: list[Trial]  # best first; in an unfinished generation, nobody has left yet
    finished: bool

    @classmethod
    def of(cls, search: History, generation: int) -> "Turnover":
        before = search.populations[generation - 1] if generation else []
        children = search.brood(generation)
        if generation < len(search.populations):
            return cls(before, children, search.populations[generation], True)
        return cls(before, children, search.strategy.rank(before + children), False)

    def with_fates(self, trials: list[Trial]) -> list[tuple[Trial, bool]]:
        """Each trial, and whether it is in the next population."""
        # Repeats share their original's number, so the places have to be counted.
        places = Counter((member.number, member.generation) for member in self.after)
        fates = []
        for trial in trials:
            fates.append((trial, places[trial.number, trial.generation] > 0))
            places[trial.number, trial.generation] -= 1
        return fates

    @property
    def leavers(self) -> list[Trial]:
        """The members that leave, and then the children that do not join."""
        return [trial for trial, stays in self.with_fates(self.before + self.children) if not stays]
