"""Evolution that breeds many children and lets a surrogate choose which to evaluate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evo_lib.evolution.space import Space
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child, Trial
from evo_lib.strategies.genetic import Rate, rate_at
from evo_lib.strategies.surrogate import Features, Surrogate, one_thread

LITTER = 300  # children bred for the surrogate to choose from
BEST, LATEST = 80, 40  # the trials it learns from: no more, so that long searches stay quick


@dataclass(frozen=True)
class Guided(Strategy):
    """Breed hundreds of children, and evaluate the one that a surrogate finds most promising.

    The surrogate is a Gaussian process that learns from the trials so far. This is the strategy
    that needs the fewest trials, and the default.

    population_size: the trials to start from, and then the number of best trials that breed.
    mutation_rate: each gene's chance to mutate, or a function from the generation to that. None is
        one divided by the number of genes.
    children: how many to evaluate in each generation. They are chosen to differ from each other.
        One gets the most from each trial, and more can keep more workers busy.
    """

    population_size: int = 5
    mutation_rate: Rate = None

    def __post_init__(self) -> None:
        super().__post_init__()
        rate_at(self.mutation_rate, generation=1, genes=1)

    def start(self, search: State, rng: Generator) -> Iterator[Child]:
        """Latin hypercubes: each gene's values are covered as evenly as the population allows."""
        sizes, count = search.space.sizes, self.population_size
        while True:
            strata = rng.random((count, len(sizes))).argsort(0)
            genomes = ((strata + rng.random(strata.shape)) / count * sizes).astype(int)
            for genome in genomes.tolist():
                yield Child(tuple(genome), origin="start")

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        population, trials = search.population, len(search.history)
        rate = rate_at(self.mutation_rate, search.generation, len(search.space.names))
        # Bold while little is known, and then ever more intent on the best region.
        daring = 1.05 * (25 / min(trials, 60)) ** 0.5
        while True:
            pairs, donors, crossed, litter = _litter(population, search.space, rate, rng)
            genomes = list(map(tuple, litter.tolist()))
            distinct = dict(zip(genomes, range(LITTER), strict=True))
            unseen = [at for genome, at in distinct.items() if search.is_new(genome)]
            if unseen:
                # A large brood takes several litters, so that there is always a real choice.
                count = min(self.brood_size, 1 + len(unseen) // 4)
                with one_thread():
                    surrogate, weights = _surrogate(search, trials), _weights(search)
                    places = surrogate.choose(weights, litter[unseen], count, daring)
                chosen = [unseen[place] for place in places]
            else:
                chosen = [0]  # a repeat; after enough of them the search fills in a random genome
            which = "the" if self.brood_size == 1 else "among the"
            for at in chosen:
                yield Child(
                    genomes[at],
                    parents=tuple(population[member].number for member in pairs[at]),
                    crossed=tuple(crossed[at].tolist()),
                    donors=tuple(donors[at].tolist()),
                    note=f"{which} most promising of {len(unseen)} new children",
                )


def _litter(
    population: list[Trial], space: Space, rate: float, rng: Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Tournaments, uniform crossover and mutation, for a whole litter at once."""
    members = np.array([trial.genome for trial in population])
    pairs = rng.integers(len(members), size=(2, LITTER, 2)).min(0)
    donors = rng.integers(2, size=(LITTER, len(space.sizes)))
    crossed = np.where(donors, members[pairs[:, 1]], members[pairs[:, 0]])

    children, genes = np.nonzero(rng.random(crossed.shape) < rate)
    was, sizes = crossed[children, genes], np.array(space.sizes)[genes]
    length, direction = rng.random((2, len(genes)))
    # Steps of 1-2, 2-4, 4-8 and so on are equally likely, which suits genes of any size.
    stepped = was + np.where(direction < 0.5, 1, -1) * (sizes**length).astype(int)
    other = (was + 1 + (length * (sizes - 1)).astype(int)) % sizes
    litter = crossed.copy()
    litter[children, genes] = np.where(
        np.array(space.ordered)[genes] & (sizes > 2), stepped.clip(0, sizes - 1), other
    )
    return pairs, donors, crossed, litter


def _surrogate(search: State, count: int) -> Surrogate:
    """The surrogate of the first `count` trials. The latest ones tell it what has not worked."""
    if Features not in search.scratch:
        search.scratch[Features] = Features(search.space)
    errors = np.array([trial.error for trial in search.history[:count]], float)
    older = max(count - LATEST, 0)
    kept = [*errors[:older].argsort(kind="stable")[:BEST].tolist(), *range(older, count)]
    genomes = np.array([search.history[at].genome for at in kept])
    return Surrogate(search.scratch[Features], genomes, errors[kept])


def _weights(search: State) -> np.ndarray:
    """The weights, fitted afresh at 8, 10, 12, 14, 16, 20, 24... trials.

    No fit builds on an earlier one, so a resumed search finds the same weights with one fit.
    """
    trials = len(search.history)
    count = trials - trials % 2 ** max(trials.bit_length() - 3, 0)
    if (Surrogate, count) not in search.scratch:
        search.scratch[Surrogate, count] = _surrogate(search, count).fit()
    return search.scratch[Surrogate, count]
