"""Evolution that breeds many children and lets a surrogate choose which to evaluate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evo_lib.evolution.space import Space
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child
from evo_lib.strategies.genetic import Rate, rate_at
from evo_lib.strategies.surrogate import Belief, Surrogate, fitted_weights, one_thread

LITTER = 300  # children bred for the surrogate to choose from
ROUNDS, FAVOURITES, MUTANTS = 4, 3, 80  # in each round, its favourites have this many mutants
STEPS = 100  # a mutation moves a number by at least one of so many parts of its range
NEWCOMERS = (2, 20)  # random genomes to choose from: few, because the surrogate may be misled
NEWCOMER_SHARE = 0.7  # of the trials, while the search is stuck
PATIENCE = 150  # trials without progress, before a search that has gained much counts as stuck


@dataclass(frozen=True)
class Guided(Strategy):
    """Breed hundreds of children, and evaluate the one that a surrogate finds most promising.

    The surrogate is a Gaussian process that learns from the trials so far. This is the strategy
    that needs the fewest trials, and the default.

    population_size: the trials to start from, and then the number of best trials that breed.
    mutation_rate: each gene's chance to mutate, or a function from the generation to that. None is
        one divided by the number of genes.
    children: how many to evaluate in each generation. They are chosen to differ from each other.
    lag: breed without waiting for this many of the latest trials. Use it to keep workers busy.
    """

    population_size: int = 5
    mutation_rate: Rate = None

    def __post_init__(self) -> None:
        super().__post_init__()
        rate_at(self.mutation_rate, generation=1, genes=1)  # refuses a rate outside 0 to 1

    def start(self, search: State, rng: Generator) -> Iterator[Child]:
        while True:
            for genome in _spread_out(self.population_size, search.space, rng).tolist():
                yield Child(tuple(genome), origin="start")

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        waiting = list(search.pending)
        while True:
            with one_thread():
                surrogate, weights = Surrogate.of(search), fitted_weights(search)
                # The weights are uncertain too, so each choice uses slightly different ones.
                belief = Belief(surrogate, weights * rng.lognormal(0, 0.3, len(weights)), waiting)
                if _is_stuck(search, surrogate) and rng.random() < NEWCOMER_SHARE:
                    child = _best_newcomer(search, belief, rng)
                else:
                    child = self._best_child(search, belief, rng)
            waiting.append(child.genome)
            yield child

    def _best_child(self, search: State, belief: Belief, rng: Generator) -> Child:
        space, population = search.space, search.population
        rate = rate_at(self.mutation_rate, search.generation, len(space.names))

        # Tournaments, uniform crossover and mutation, for a whole litter at once.
        members = np.array([trial.genome for trial in population])
        pairs = rng.integers(len(members), size=(2, LITTER, 2)).min(0)
        donors = rng.integers(2, size=(LITTER, len(space.names)))
        crossed = np.where(donors, members[pairs[:, 1]], members[pairs[:, 0]])
        genomes = _mutate(crossed, space, rate, rng)

        # The favourites are mutated again. `sources` says which of the litter each comes from.
        sources, promise = np.arange(LITTER), belief.promise(genomes)
        for _ in range(ROUNDS):
            favourites = _favourites(search, genomes, promise, FAVOURITES)
            if not favourites:
                break
            copies = rng.choice(favourites, MUTANTS)
            mutants = _mutate(genomes[copies], space, rate, rng)
            genomes = np.concatenate([genomes[favourites], mutants])
            sources = np.concatenate([sources[favourites], sources[copies]])
            promise = np.concatenate([promise[favourites], belief.promise(mutants)])

        favourites = _favourites(search, genomes, promise, 1)
        if not favourites:
            return Child(population[0].genome)  # a repeat; after a few, a random genome fills in
        source = sources[favourites[0]]
        return Child(
            tuple(genomes[favourites[0]].tolist()),
            parents=tuple(population[member].number for member in pairs[source]),
            crossed=tuple(crossed[source].tolist()),
            donors=tuple(donors[source].tolist()),
            note=f"the most promising of {LITTER + ROUNDS * MUTANTS} children",
        )


def _best_newcomer(search: State, belief: Belief, rng: Generator) -> Child:
    genomes = _spread_out(int(rng.choice(NEWCOMERS)), search.space, rng)
    [best] = _favourites(search, genomes, belief.promise(genomes), 1) or [0]
    note = f"the most promising of {len(genomes)} random genomes, because the search was stuck"
    return Child(tuple(genomes[best].tolist()), origin="random", note=note)


def _favourites(search: State, genomes: np.ndarray, promise: np.ndarray, count: int) -> list[int]:
    """The rows of the most promising genomes that are new and allowed."""
    rows, looked_at = [], set()
    for row in (-promise).argsort(kind="stable").tolist():
        genome = tuple(genomes[row].tolist())
        if genome not in looked_at and search.is_new(genome):
            rows.append(row)
        if len(rows) == count:
            break
        looked_at.add(genome)
    return rows


def _spread_out(count: int, space: Space, rng: Generator) -> np.ndarray:
    """A Latin hypercube. Numbers lean to the middle of their range, where more settings work."""
    strata = rng.random((count, len(space.sizes))).argsort(0)
    shares = (strata + rng.random(strata.shape)) / count
    leaning = np.arccos(1 - 2 * shares) / np.pi
    return (np.where(space.ordered, leaning, shares) * space.sizes).astype(int)


def _mutate(genomes: np.ndarray, space: Space, rate: float, rng: Generator) -> np.ndarray:
    """A mutated number takes a step, and any other value is swapped for another."""
    rows, genes = np.nonzero(rng.random(genomes.shape) < rate)
    before, sizes = genomes[rows, genes], np.array(space.sizes)[genes]
    # Steps of 1-2, 2-4, 4-8 and so on times the shortest are equally likely.
    shortest = np.maximum(sizes / STEPS, 1)
    steps = (shortest * (sizes / shortest) ** rng.random(len(genes))).astype(int)
    stepped = (before + rng.choice([-1, 1], len(genes)) * steps).clip(0, sizes - 1)
    swapped = (before + rng.integers(1, np.maximum(sizes, 2))) % sizes
    mutants = genomes.copy()
    mutants[rows, genes] = np.where(np.array(space.ordered)[genes] & (sizes > 2), stepped, swapped)
    return mutants


def _is_stuck(search: State, surrogate: Surrogate) -> bool:
    """Whether progress has stopped. The less the search has gained, the sooner it thinks so."""
    errors = sorted(trial.error for trial in search.history if not trial.failed) or [0.0]
    best, poor = errors[0], errors[int(0.8 * len(errors))]
    if best >= -1 and errors[-1] <= 0:  # minus a share, such as a maximized accuracy
        best, poor = 1 + best, 1 + poor
    gained = min((poor - best) / (max(abs(poor), abs(best)) or 1), 1)
    as_good_as_the_best = surrogate.numbers[surrogate.values < surrogate.values.min() + 0.1]
    idle = len(search.history) - as_good_as_the_best.min()
    return idle > len(search.space.names) + PATIENCE * gained**2
