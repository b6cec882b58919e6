"""The loop of evolution: breed children, evaluate them, and choose who survives.

Use it like this:

    evolution = Evolution(space, strategy, seed)
    for _ in range(generations):
        children = evolution.breed()
        for child in children:
            child.finish(objective(child.params))
        evolution.advance(children)

This loop trusts its strategy, and never stops by itself. `evo.Search` runs the same loop, but also
explains a strategy's mistakes, and stops at a limit or when the population has converged.
"""

from collections.abc import Iterator
from itertools import islice

from numpy.random import Generator, default_rng

from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child, Trial

MOST_REFUSED = 12  # repeats in a row before a random genome fills in
MOST_CANDIDATES = 200  # the same, counting also the children that break a constraint
MOST_DRAWS = 100_000  # random genomes that are all old, before the space counts as used up


class Evolution(State):
    """One strategy at work on one space. Call `breed` and `advance` in turn."""

    def __init__(self, space: Space, strategy: Strategy, seed: int = 0) -> None:
        super().__init__(space)
        self.strategy = strategy
        self.seed = seed
        self.trials_bred = 0
        self.repeats: dict[int, list[Trial]] = {}  # the repeats that each generation kept
        self._generators: dict[int, Generator] = {}  # of the generations that are under way

    def breed(self) -> list[Trial]:
        """Turn the strategy's next children into trials, and return those that need evaluating."""
        # Each generation has its own random numbers, so a search can go on from any of them.
        rng = self._generators[self.generation] = default_rng([self.seed, self.generation])
        candidates, count = self.candidates(rng)
        children = []
        for _ in range(count):
            child, refused = self._accept(candidates, rng)
            if child is None:
                break  # the space is used up
            setting = self.space.setting(child.genome)
            params = self.space.decode(child.genome)
            trial = Trial(self.trials_bred, self.generation, params, *child, refused=refused)
            if setting in self.seen and not self.strategy.continues:
                trial.number, trial.origin = self.seen[setting], "repeat"
                self.repeats.setdefault(self.generation, []).append(trial)
            else:
                self.seen[setting] = trial.number
                self.trials_bred += 1
                children.append(trial)
        self.generation += 1
        return children

    def advance(self, children: list[Trial]) -> None:
        """Take the evaluated children, and let the strategy choose the next population."""
        if not all(child.metrics for child in children):
            raise ValueError("Call child.finish(error) for each child, before advance.")
        children = sorted(children, key=lambda child: child.number)
        for child in children:
            self.remember(child)
        generation = len(self.populations)
        rng = self._generators.pop(generation)
        repeats = self.repeats.get(generation, [])
        for repeat in repeats:
            repeat.take_result(self.history[repeat.number])
        if generation == 0:
            survivors = self.strategy.rank(children)[: self.strategy.population_size]
        elif children or repeats:
            survivors = self.strategy.survive(self.population, children + repeats, rng)
        else:
            survivors = self.population
        self.populations.append(self.strategy.rank(survivors))

    def remember(self, trial: Trial) -> None:
        if not self.records or (trial.error < self.records[-1].error and not trial.stopped):
            self.records.append(trial)
        self.history.append(trial)

    def candidates(self, rng: Generator) -> tuple[Iterator[Child], int]:
        """The children that the strategy proposes, and how many of them the generation needs."""
        if self.generation > len(self.populations):
            raise ValueError("Call advance(children) before you breed the next generation.")
        if self.generation == 0:
            return self.strategy.start(self, rng), self.strategy.population_size
        return self.strategy.breed(self, rng), self.strategy.brood_size

    def _accept(
        self, candidates: Iterator[Child], rng: Generator
    ) -> tuple[Child | None, tuple[Genome, ...]]:
        """The first candidate that may join the generation, and the repeats refused before it.

        A repeat is a child whose setting was tried before. The strategy says whether to keep it.
        If too many are refused, a random genome fills in, so that the search always moves on.
        """
        keeps_repeats = self.strategy.repeats == "keep" and self.generation > 0
        may_repeat = keeps_repeats or self.strategy.continues
        if len(self.seen) >= self.space.size and not may_repeat:
            return None, ()
        refused: list[Genome] = []
        for child in islice(candidates, MOST_CANDIDATES):
            if not self.space.allows(child.genome):
                continue
            if may_repeat or self.space.setting(child.genome) not in self.seen:
                return child, tuple(refused)
            refused.append(child.genome)
            if len(refused) == MOST_REFUSED:
                break
        return self.fill_in(rng), tuple(refused)

    def fill_in(self, rng: Generator) -> Child | None:
        """A new random genome, for when the strategy finds nothing new. None if there is none."""
        for _ in range(MOST_DRAWS + 20 * len(self.seen)):
            genome = self.space.draw(rng)
            if self.is_new(genome):
                return Child(genome, origin="fill-in")
        return None
