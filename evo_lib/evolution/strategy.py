"""What a strategy is, and what it can see of the search."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import KW_ONLY, MISSING, dataclass, field, fields
from typing import Any

from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Child, Trial

LARGEST_POPULATION = 100_000


@dataclass
class State:
    """The `search` that a strategy is given. A strategy reads it, and changes only `scratch`."""

    space: Space
    generation: int = 0  # the one to breed next; the random start is generation 0
    history: list[Trial] = field(default_factory=list)  # every finished trial, by number
    populations: list[list[Trial]] = field(default_factory=list)  # one for each generation
    seen: dict[Hashable, int] = field(default_factory=dict)  # each setting bred, and its trial
    pending: list[Genome] = field(default_factory=list)  # bred, but with no result yet: see `lag`
    scratch: dict[Any, Any] = field(default_factory=dict)  # a cache, which may be lost at any time
    records: list[Trial] = field(default_factory=list)  # each trial that beat all before it

    @property
    def population(self) -> list[Trial]:
        """The trials that may breed, best first."""
        return list(self.populations[-1]) if self.populations else []

    @property
    def best(self) -> Trial:
        """The trial with the lowest error so far. It may have left the population."""
        return self.best_of(len(self.history))

    def best_of(self, count: int) -> Trial:
        """The best of the first `count` trials."""
        records_by_then = bisect_left(self.records, count, key=lambda trial: trial.number)
        return self.records[records_by_then - 1]

    def is_new(self, genome: Genome) -> bool:
        """Whether the space allows the genome, and no trial has its setting yet."""
        return self.space.setting(genome) not in self.seen and self.space.allows(genome)


@dataclass(frozen=True)
class Strategy:
    """The base of every strategy. Write `breed`, and `survive` unless the best should survive.

        @dataclass(frozen=True)
        class Nudge(Strategy):
            population_size: int = 1
            rate: float = 0.2

            def breed(self, search, rng):
                while True:
                    best = search.population[0]
                    yield Child(operators.redraw(best.genome, search.space, self.rate, rng))

    A strategy is only settings. It remembers nothing, and takes all its randomness from `rng`, so
    an interrupted search can go on. Work out anything that changes, such as a temperature, from
    `search.generation` in `breed`, or from `children[0].generation` in `survive`.

    population_size: how many trials the search starts from, and then keeps.
    children: how many it breeds in each generation. None means a whole population.
    lag: breed without waiting for the results of this many of the latest children, so that
        workers need not wait for a generation's slowest trial.
    """

    population_size: int = 10
    _: KW_ONLY
    children: int | None = 1
    lag: int = 0

    # A child whose setting was tried before is a repeat. The loop can "refuse" it and ask for
    # another child, or "keep" it with the error that is already known.
    repeats = "refuse"
    # True if a child trains on from its first parent's weights. Then no child is a repeat.
    continues = False

    def __post_init__(self) -> None:
        for setting in fields(self):
            written = getattr(type(self), setting.name, MISSING)
            if written is not setting.default and written != getattr(self, setting.name):
                raise TypeError(
                    f"{type(self).__name__} sets {setting.name} in a way that Python ignores. Put "
                    f"@dataclass(frozen=True) above the class, and give {setting.name} a type."
                )
        checks.whole("population_size", self.population_size, 1, LARGEST_POPULATION)
        checks.whole("lag", self.lag, 0, LARGEST_POPULATION)
        checks.choice("repeats", self.repeats, ("refuse", "keep"))
        if self.children is not None:
            checks.whole("children", self.children, 1, LARGEST_POPULATION)

    @property
    def brood_size(self) -> int:
        """How many children each generation has."""
        return self.children or self.population_size

    def start(self, search: State, rng: Generator) -> Iterator[Child]:
        """Yield candidates for generation 0 without end."""
        while True:
            yield Child(search.space.sample(rng), origin="start")

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        """Yield children without end. The loop takes as many as it needs."""
        raise NotImplementedError(f"{type(self).__name__} needs a method breed(self, search, rng).")

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        """The next population, from the present one and its evaluated children."""
        return self.rank(population + children)[: self.population_size]

    def rank(self, trials: Iterable[Trial]) -> list[Trial]:
        """The trials best first; among equals, the oldest first."""
        return sorted(trials, key=lambda trial: (trial.error, trial.number))
