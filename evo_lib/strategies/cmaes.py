"""The covariance matrix adaptation evolution strategy (Hansen, 2016), by the package `cmaes`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
from cmaes import CMA, SepCMA
from numpy.random import Generator, default_rng

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child, Trial
from evo_lib.strategies.surrogate import one_thread

MOST_CORRELATED = 100  # genes; with more, each has a spread of its own but no correlations


@dataclass(frozen=True)
class CMAES(Strategy):
    """Draw children from a normal distribution that moves and stretches toward the better ones.

    It is made for ranges. A list counts as a range of its positions, even if it has no order.

    population_size: the distribution learns after this many trials, and at least 4.
    sigma: its standard deviation at first, as a share of each gene's range.
    """

    _: KW_ONLY
    children: int | None = None
    sigma: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("sigma", self.sigma, 0.001, 1)

    def start(self, search: State, rng: Generator) -> Iterator[Child]:
        while True:
            point = rng.normal(0.5, self.sigma, len(search.space.names))
            yield Child(_genome(point, search.space), origin="start")

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        distribution = self._distribution(search)
        distribution.reseed_rng(int(rng.integers(2**32)))
        # The mean is the crossover of the better half, and the draw is the mutation.
        better_half = search.population[: max(len(search.population) // 2, 1)]
        parents = tuple(member.number for member in better_half)
        mean = _genome(distribution.mean, search.space)
        while True:
            with one_thread():
                genome = _genome(distribution.ask(), search.space)
            yield Child(genome, parents, mean, note="drawn around the mean of the better half")

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        by_age = sorted(population + children, key=lambda trial: trial.number)
        return by_age[-self.population_size :]

    def _distribution(self, search: State) -> CMA | SepCMA:
        """The distribution that has learnt from the history, one population after another."""
        genes, size = len(search.space.names), max(self.population_size, 4)
        kind = CMA if genes <= MOST_CORRELATED else SepCMA

        def fresh() -> CMA | SepCMA:
            return kind(np.full(genes, 0.5), self.sigma, population_size=size)

        distribution, learnt = search.scratch.pop(CMAES, None) or (fresh(), 0)
        while len(trials := search.history[learnt : learnt + size]) == size:
            # A fill-in far from a narrow distribution can overflow it. It then starts again.
            with one_thread(), np.errstate(all="ignore"):
                distribution.tell([(_point(trial, search.space), trial.error) for trial in trials])
                if distribution.should_stop():
                    distribution = fresh()
            learnt += size
        search.scratch[CMAES] = distribution, learnt
        return distribution


def _genome(point: np.ndarray, space: Space) -> Genome:
    sizes = np.array(space.sizes)
    return tuple((point * sizes).clip(0, sizes - 1).astype(int).tolist())


def _point(trial: Trial, space: Space) -> np.ndarray:
    """A point that gives the trial's genome. Always the middle one would freeze short lists."""
    return (trial.genome + default_rng(trial.number).random(len(space.sizes))) / space.sizes
