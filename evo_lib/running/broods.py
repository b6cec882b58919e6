"""The loop as a `Search` drives it: several generations may be open, and results come any time."""

import math
import zlib
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain

from numpy.random import Generator

from evo_lib.evolution.loop import Evolution
from evo_lib.evolution.strategy import Strategy
from evo_lib.evolution.trial import Child, Trial
from evo_lib.running.history import History


class Broods(Evolution):
    """An evolution that goes on from a record. A brood is the new trials of one generation.

    With `lag`, a generation is bred from what was known a fixed number of generations before it,
    even if more is known by now. So the result does not depend on which worker is quickest.
    """

    def __init__(self, record: History, strategy: Strategy, given: Sequence[Child]) -> None:
        super().__init__(record.space, strategy, record.seed)
        self.given = given
        self.behind = math.ceil(strategy.lag / strategy.brood_size)  # the lag, in generations
        self.open: deque[list[Trial]] = deque()  # the broods that have not advanced yet
        self.waiting: dict[int, Trial] = {}  # their trials that have no result, by number
        self._bred_nothing = False

        self.populations, self.repeats = list(record.populations), dict(record.repeats)
        self.generation = len(self.populations)
        for trial in record.history:
            if trial.generation < self.generation:
                self.remember(trial)
        self.trials_bred = len(self.history)
        self.seen = {self.space.setting(trial.genome): trial.number for trial in self.history}
        finished = record.history[len(self.history) :]
        while finished and self.generation <= finished[-1].generation and not self._bred_nothing:
            self.open_next([trial for trial in finished if trial.generation == self.generation])

    @property
    def can_breed(self) -> bool:
        return len(self.open) <= self.behind

    @property
    def used_up(self) -> bool:
        """The size of a large space with constraints is not known, so breeding has to find out."""
        bred_all = len(self.seen) >= self.space.size and not self.strategy.continues
        return bred_all or self._bred_nothing

    def known(self, generation: int) -> tuple[int, int]:
        """How many generations, and how many trials, that generation is bred from."""
        generations = max(generation - self.behind, 0)
        if generations == len(self.populations):
            return generations, len(self.history)
        trials = bisect_left(self.history, generations, key=lambda trial: trial.generation)
        return generations, trials

    def candidates(self, rng: Generator) -> tuple[Iterator[Child], int]:
        if self.generation == 0:
            starts, count = super().candidates(rng)
            return chain(self.given, starts), max(count, len(self.given))
        if not self.behind:
            return super().candidates(rng)
        generations, trials = self.known(self.generation)
        state = copy(self)
        state.history, state.populations = self.history[:trials], self.populations[:generations]
        state.pending = [trial.genome for trial in chain(self.history[trials:], *self.open)]
        propose = self.strategy.breed if generations else self.strategy.start
        return propose(state, rng), self.strategy.brood_size

    def open_next(self, finished: Sequence[Trial] = ()) -> list[Trial]:
        """Breed a generation, of which some trials may have `finished` in an earlier run."""
        first = self.trials_bred
        brood = self.breed()
        if finished:
            brood = self._with_finished(brood, finished, first)
        if not brood and self.generation - 1 not in self.repeats:
            self.generation -= 1
            self._bred_nothing = True
            return []
        self.open.append(brood)
        new = [trial for trial in brood if not trial.metrics]
        for trial in new:
            trial.seed = seed_from(self.seed, trial.number)
            self.waiting[trial.number] = trial
        return new

    def advance_next(self) -> bool:
        """Advance by the oldest open generation, if all its trials have their results."""
        oldest_waiting = next(iter(self.waiting.values()), None)
        if not self.open or (oldest_waiting and oldest_waiting.generation == len(self.populations)):
            return False
        self.advance(self.open.popleft())
        return True

    def _with_finished(
        self, bred: list[Trial], finished: Sequence[Trial], first: int
    ) -> list[Trial]:
        """The brood, with the finished trials in their places.

        As a rule they are among the trials just bred. But another release or processor can breed
        others, and then those fill the places that are left.
        """
        done = {trial.number: trial for trial in finished}
        genomes = {trial.number: trial.genome for trial in bred}
        if all(genomes.get(trial.number) == trial.genome for trial in finished):
            return [done.get(trial.number, trial) for trial in bred]

        # Forget what this generation bred, and keep those of its trials that are still new.
        setting, generation = self.space.setting, self.generation - 1
        self.repeats.pop(generation, None)
        self.seen = {known: number for known, number in self.seen.items() if number < first}
        self.seen |= {setting(trial.genome): trial.number for trial in finished}
        spare = [trial for trial in bred if self.strategy.continues or self.is_new(trial.genome)]
        size = min(len(bred), len(finished) + len(spare))
        self.trials_bred = max(first + size, finished[-1].number + 1)
        brood = []
        for number in range(first, self.trials_bred):
            if number in done:
                trial = done[number]
            elif spare:
                trial = replace(spare.pop(0), number=number)
            elif child := self.fill_in(self._generators[generation]):
                trial = Trial(number, generation, self.space.decode(child.genome), *child)
            else:
                raise ValueError("The journal holds more trials than the space has settings.")
            self.seen[setting(trial.genome)] = number
            brood.append(trial)
        return brood


def seed_from(*numbers: int) -> int:
    """A seed below 2**31, which every library accepts."""
    return zlib.crc32(repr(numbers).encode()) >> 1
