"""What the plots, the microscope and the gallery all read from a search's record."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History
from evo_lib.text import format_number


def trials_of(search: History) -> list[Trial]:
    allowed = "one Search, or one from Search.open(journal) (plots.comparison draws several)"
    checks.instance("search", search, History, allowed)
    return list(search.history)


def last_finished(search: History) -> int:
    """The latest generation that has finished, or else 0."""
    return max(search.generation - 1, 0)


def checked_generation(generation: int, last: int) -> int:
    """A generation from 0 to `last`. Negative numbers count from the end, as in a list."""
    return checks.whole("generation", generation, -1 - last, last) % (last + 1)


def after(search: History, generation: int) -> History:
    """The search as it was after a generation. -1 means now."""
    trials_of(search)
    finished = checked_generation(generation, last_finished(search))
    return search if generation == -1 else search.until(finished)


def result_of(search: History, trial: Trial) -> str:
    if trial.failed:
        return "failed"
    if trial.stopped:  # its error is only a forecast
        return "stopped"
    return format_number(search.traits.shown(trial.error))


def shades(space: Space, genome: Genome) -> np.ndarray:
    """For each gene, from 0 at its first value to 1 at its last. NaN if it is absent."""
    last_positions = np.maximum(np.array(space.sizes) - 1, 1)
    return np.where(space.present(genome), genome / last_positions, np.nan)


class Turnover(NamedTuple):
    """Who came and who went in one generation."""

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
