"""The classic and textbook strategies. Each says how children are bred and who survives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution import operators
from evo_lib.evolution.operators import Crossover, Mutation, Selection
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child, Trial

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
    if callable(rate):
        rate = rate(generation)
    return checks.number("mutation_rate", rate, 0, 1)


@dataclass(frozen=True)
class RandomSearch(Strategy):
    """No evolution, only random genomes: the baseline that any strategy has to beat."""

    _: KW_ONLY
    children: int | None = None

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        while True:
            yield Child(search.space.sample(rng), origin="random")


@dataclass(frozen=True)
class Genetic(Strategy):
    """Breeding by selection, crossover and mutation, each a function or the name of one.

    `mutation_rate` is each gene's chance to mutate: a number, a function of the generation such as
    `operators.decay(0.5, 0.1, half_life=20)`, or None for one divided by the number of genes.

    `repeats` is for a child whose setting was tried before. With "refuse" it is mutated again, and
    after 12 tries a random genome fills in. With "keep" it joins its generation with the error
    that is already known, and costs no trial.
    """

    mutation_rate: Rate = None
    _: KW_ONLY
    selection: Selection | str = "tournament"
    crossover: Crossover | str = "uniform"
    mutation: Mutation | str = "redraw"
    repeats: str = "refuse"

    def __post_init__(self) -> None:
        super().__post_init__()
        rate_at(self.mutation_rate, generation=1, genes=1)  # refuses a rate outside 0 to 1
        for kind, named in NAMED.items():
            if not callable(getattr(self, kind)):
                checks.choice(f"{kind}, unless it is a function,", getattr(self, kind), named)

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        select = _function(self.selection, operators.SELECTIONS)
        cross = _function(self.crossover, operators.CROSSOVERS)
        mutate = _function(self.mutation, operators.MUTATIONS)
        rate = rate_at(self.mutation_rate, search.generation, len(search.space.names))
        mutates_again = self.repeats == "refuse" and rate > 0
        while True:
            chosen = select(search.population, 2 * self.brood_size, rng)
            for first, second in zip(chosen[::2], chosen[1::2], strict=True):
                crossed = cross(first.genome, second.genome, rng)
                genome = mutate(crossed, search.space, rate, rng)

                # The rest of the child is a record of how it was made, for plots to show.
                parents: tuple[int, ...] = (first.number, second.number)
                if cross is operators.no_crossover:
                    parents = (first.number,)
                child = Child(genome, parents, tuple(crossed), getattr(crossed, "donors", ()))

                while mutates_again and not search.is_new(child.genome):
                    yield child  # the loop refuses it, and counts the refusal
                    child = child._replace(genome=mutate(child.genome, search.space, rate, rng))
                yield child


def _function(operator: Any, named: dict[str, Any]) -> Any:
    """The operator itself, or the one with that name."""
    return operator if callable(operator) else named[operator]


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
            leaver = middle + operators.below(len(population) - middle, rng)
            population = self.rank([*population[:leaver], child, *population[leaver + 1 :]])
        return population


@dataclass(frozen=True)
class Generational(Genetic):
    """The textbook genetic algorithm: a whole population of children in each generation.

    With `survival="comma"` the children replace their parents, except for the `elites` best.
    With `survival="plus"` the best of parents and children together survive.
    Repeats are kept, so the population can converge on one genome. `Search` then stops.
    """

    population_size: int = 20
    _: KW_ONLY
    children: int | None = None
    elites: int = 1
    survival: str = "comma"
    repeats: str = "keep"

    def __post_init__(self) -> None:
        super().__post_init__()
        if checks.choice("survival", self.survival, ("comma", "plus")) == "plus":
            checks.whole("elites", self.elites, 0, self.population_size)
        else:
            checks.whole("elites", self.elites, 0, self.population_size - 1)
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
        by_age = sorted(population + children, key=lambda trial: (trial.generation, trial.number))
        return by_age[-self.population_size :]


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
