"""Evolution that breeds many children and lets a surrogate choose which to evaluate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution.strategies import Strategy
from evo_lib.evolution.surrogate import Surrogate
from evo_lib.evolution.trial import Child

if TYPE_CHECKING:
    from evo_lib.evolution.search import Search

POOL = 400


@dataclass(frozen=True)
class Guided(Strategy):
    """Breed hundreds of children, and evaluate the one that a surrogate finds most promising."""

    population_size: int = 8
    mutation_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mutation_rate is not None:
            checks.number("mutation_rate", self.mutation_rate, 0, 1)

    def breed(self, search: "Search", rng: Generator) -> Iterator[Child]:
        def surrogate(count: int) -> Surrogate:
            trials = self.rank(search.history[:count])[:100]
            genomes = np.array([trial.genome for trial in trials])
            return Surrogate(search.space, genomes, np.array([trial.error for trial in trials]))

        count = len(search.history)
        shift = max(count.bit_length() - 3, 0)
        fitted = count >> shift << shift
        if fitted not in search.scratch:
            search.scratch[fitted] = surrogate(fitted).fit()
        population, sizes = search.population, np.array(search.space.sizes)
        members = np.array([trial.genome for trial in population])
        rate = 2 / len(sizes) if self.mutation_rate is None else self.mutation_rate
        shape = POOL, len(sizes)
        while True:
            pairs = rng.integers(len(members), size=(2, POOL, 2)).min(0)
            donors = rng.integers(2, size=shape)
            crossed = np.where(donors, members[pairs[:, 1]], members[pairs[:, 0]])
            pool = np.where(rng.random(shape) < rate, rng.integers(sizes, size=shape), crossed)
            for at in surrogate(count).choose(search.scratch[fitted], pool, POOL):
                if (genome := tuple(pool[at].tolist())) not in search.seen:
                    parents = tuple(population[member].number for member in pairs[at])
                    made = tuple(crossed[at].tolist()), tuple(donors[at].tolist())
                    yield Child(
                        genome, parents, *made, note=f"the most promising of {POOL} children"
                    )
            yield Child(population[0].genome)
