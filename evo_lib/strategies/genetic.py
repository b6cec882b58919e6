"""Strategies: frozen settings that say how children are bred and who survives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution import operators
from evo_lib.evolution.operators import Crossover, Mutation, Selection
from evo_lib.evolution.trial import Child, Trial
from evo_lib.running import rules

if TYPE_CHECKING:
    from evo_lib.running.search import Search

LARGEST_POPULATION = 100_000
NAMED: dict[str, dict[str, Any]] = {
    "selection": operators.SELECTIONS,
    "crossover": operators.CROSSOVERS,
    "mutation": operators.MUTATIONS,
}
Rate = float | Callable[[int], float] | None


def rate_at(rate: Rate, generation: int, genes: int) -> float:
    """Each gene's chance to mutate in that generation."""
    if rate is None:
        return 1 / genes
    return checks.number("mutation_rate", rate(generation) if callable(rate) else rate, 0, 1)


@dataclass(frozen=True)
class Strategy:
    """The base of every strategy. Write `breed`, and `survive` unless the best should survive.

    A search starts from `population_size` trials and adds `children` in each generation. Those are
    evaluated side by side, so `children` is also the most workers that the strategy can keep busy.
    A strategy keeps no state, and takes all its randomness from `rng`.
    """

    population_size: int = 10
    _: KW_ONLY
    children: int | None = 1

    def __post_init__(self) -> None:
        checks.whole("population_size", self.population_size, 1, LARGEST_POPULATION)
        if self.children is not None:
            checks.whole("children", self.children, 1, LARGEST_POPULATION)

    @property
    def brood_size(self) -> int:
        """Children in each generation: `children`, or if that is None a whole population."""
        return self.children or self.population_size

    def start(self, search: "Search", rng: Generator) -> Iterator[Child]:
        """Yield candidates for generation 0 without end."""
        while True:
            yield Child(search.space.sample(rng), origin="start")

    def breed(self, search: "Search", rng: Generator) -> Iterator[Child]:
        """Yield children, or bare genomes, without end; the search takes the first unseen ones."""
        raise NotImplementedError(f"{type(self).__name__} needs a method breed(self, search, rng).")

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        """The next population, from the present one and its evaluated children."""
        return self.rank(population + children)[: self.population_size]

    def rank(self, trials: Iterable[Trial]) -> list[Trial]:
        """The trials best first; among equals, the oldest first."""
        return sorted(trials, key=attrgetter("error", "number"))


@dataclass(frozen=True)
class RandomSearch(Strategy):
    """No evolution, only random genomes: the baseline that any strategy has to beat."""

    _: KW_ONLY
    children: int | None = None

    def breed(self, search: "Search", rng: Generator) -> Iterator[Child]:
        while True:
            yield Child(search.space.sample(rng), origin="random")


@dataclass(frozen=True)
class Genetic(Strategy):
    """Breeding by selection, crossover and mutation, each a function or the name of one.

    `mutation_rate` is each gene's chance to mutate: a number, a function of the generation such as
    `operators.decay(0.5, 0.1, half_life=20)`, or None for one divided by the number of genes.
    """

    mutation_rate: Rate = None
    _: KW_ONLY
    selection: Selection | str = "tournament"
    crossover: Crossover | str = "uniform"
    mutation: Mutation | str = "redraw"

    def __post_init__(self) -> None:
        super().__post_init__()
        rate_at(self.mutation_rate, generation=1, genes=1)
        for kind, named in NAMED.items():
            rules.check_operator(kind, getattr(self, kind), named)

    def breed(self, search: "Search", rng: Generator) -> Iterator[Child]:
        space = search.space
        select, cross, mutate = (self._operator(kind, search) for kind in NAMED)
        rate = rate_at(self.mutation_rate, search.generation, len(space.names))
        lone = cross is operators.no_crossover
        while True:
            parents = select(search.population, 2 * self.brood_size, rng)
            for first, second in zip(parents[::2], parents[1::2], strict=True):
                crossed = cross(first.genome, second.genome, rng)
                numbers = (first.number,) if lone else (first.number, second.number)
                history = numbers, tuple(crossed), getattr(crossed, "donors", ())
                genome = mutate(crossed, space, rate, rng)
                while rate > 0 and genome in search.seen:  # refused, so it is mutated again
                    yield Child(genome, *history)
                    genome = mutate(genome, space, rate, rng)
                yield Child(genome, *history)

    def _operator(self, kind: str, search: "Search") -> Callable[..., Any]:
        given = getattr(self, kind)
        return rules.guarded(kind, given, search.space) if callable(given) else NAMED[kind][given]


@dataclass(frozen=True)
class SteadyState(Genetic):
    """The classic method: one child a generation, which replaces a member of the worse half.

    `selection`, `crossover` and `mutation` are functions or names from `evo_lib.operators`.
    `mutation_rate` is each gene's chance to mutate, or a function from the generation to that.
    """

    mutation_rate: Rate = 0.5
    _: KW_ONLY
    selection: Selection | str = "halves"
    crossover: Crossover | str = "midpoint"

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        for child in children:
            middle = len(population) // 2
            leaver = middle + int(rng.random() * (len(population) - middle))
            population = self.rank([*population[:leaver], child, *population[leaver + 1 :]])
        return population


@dataclass(frozen=True)
class Generational(Genetic):
    """The textbook genetic algorithm: a whole population of children in each generation.

    With `survival="comma"` the children replace their parents, except for the `elites` best.
    With `survival="plus"` the best of parents and children together survive.
    """

    population_size: int = 20
    _: KW_ONLY
    children: int | None = None
    elites: int = 1
    survival: str = "comma"

    def __post_init__(self) -> None:
        super().__post_init__()
        plus = checks.choice("survival", self.survival, ("comma", "plus")) == "plus"
        checks.whole("elites", self.elites, 0, self.population_size - (not plus))
        if not plus:
            places = self.population_size - self.elites
            checks.whole("children, to fill the population,", self.brood_size, places)

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        if self.survival == "plus":
            return super().survive(population, children, rng)
        return population[: self.elites] + self.rank(children)[: self.population_size - self.elites]


@dataclass(frozen=True)
class Regularized(Genetic):
    """Ageing evolution (Real et al., 2019): a tournament's winner is mutated and the oldest dies.

    A lucky trial cannot stay for ever, so only settings whose children also do well persist.
    """

    population_size: int = 20
    _: KW_ONLY
    crossover: Crossover | str = "none"

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        return sorted(population + children, key=attrgetter("number"))[-self.population_size :]


@dataclass(frozen=True)
class HillClimb(Genetic):
    """Step from the best genome to a neighbour, and stay there unless it is worse."""

    population_size: int = 1
    _: KW_ONLY
    selection: Selection | str = "best"
    crossover: Crossover | str = "none"
    mutation: Mutation | str = "neighbour_step"

    def rank(self, trials: Iterable[Trial]) -> list[Trial]:
        """Among equals the newest comes first, which lets the climber cross a plateau."""
        return sorted(trials, key=lambda trial: (trial.error, -trial.number))
