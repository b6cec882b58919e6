"""Selection, crossover and mutation. Each is a plain function, and yours plug in the same way:

    selection(population, count, rng)    -> `count` members of the population, which is best first
    crossover(first, second, rng)        -> a genome, from two genomes
    mutation(genome, space, rate, rng)   -> a genome

Set an operator's own options with `functools.partial(tournament, size=5)`.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial

Selection = Callable[[Sequence[Trial], int, Generator], list[Trial]]
Crossover = Callable[[Genome, Genome, Generator], Genome]
Mutation = Callable[[Genome, Space, float, Generator], Genome]
RANGE_STEP = 0.1  # a typical step along a Range, as a share of its length


def below(limit: int, rng: Generator) -> int:
    """A random whole number from 0 to `limit` - 1. `rng.integers` takes five times as long."""
    return int(rng.random() * limit)


def halves(population: Sequence[Trial], count: int, rng: Generator) -> list[Trial]:
    """The classic pairs: one from the better half, one from the worse, in the order of a coin."""
    middle = len(population) // 2
    worse = population[middle:]
    better = population[:middle] or worse  # a population of one has no better half
    chosen: list[Trial] = []
    while len(chosen) < count:
        pair = [better[below(len(better), rng)], worse[below(len(worse), rng)]]
        if rng.random() < 0.5:
            pair.reverse()
        chosen += pair
    return chosen[:count]


def tournament(
    population: Sequence[Trial], count: int, rng: Generator, size: int = 3
) -> list[Trial]:
    """Each parent is the best of `size` members drawn at random."""
    checks.whole("size", size, 1, 10_000)
    chosen = []
    for _ in range(count):
        places = [below(len(population), rng) for _ in range(size)]
        chosen.append(population[min(places)])  # the population is best first
    return chosen


def truncation(
    population: Sequence[Trial], count: int, rng: Generator, share: float = 0.5
) -> list[Trial]:
    """Only the best `share` of the population breeds, each member as often as the next."""
    kept = max(1, round(checks.number("share", share, 0, 1) * len(population)))
    return [population[below(kept, rng)] for _ in range(count)]


def best(population: Sequence[Trial], count: int, rng: Generator) -> list[Trial]:
    """Only the best member breeds."""
    return [population[0]] * count


def rank(population: Sequence[Trial], count: int, rng: Generator) -> list[Trial]:
    """Of n members the best has n chances, the next n - 1, and the worst one."""
    return _spin(population, np.arange(len(population), 0, -1), rng.random(count))


def roulette(population: Sequence[Trial], count: int, rng: Generator) -> list[Trial]:
    """A member's chance is in proportion to how far its error lies below the worst one."""
    return _spin(population, _fitness(population), rng.random(count))


def stochastic_universal(population: Sequence[Trial], count: int, rng: Generator) -> list[Trial]:
    """Roulette with one spin and evenly spaced pointers, so luck plays less part (Baker, 1987)."""
    pointers = (rng.permutation(count) + rng.random()) / count
    return _spin(population, _fitness(population), pointers)


def _fitness(population: Sequence[Trial]) -> np.ndarray:
    """How far each error lies below the worst one. A failed trial has no fitness."""
    errors = np.array([trial.error for trial in population], float)
    succeeded = np.isfinite(errors)
    if not succeeded.any():
        return np.ones(len(errors))
    fitness = np.where(succeeded, errors[succeeded].max() - errors, 0)
    return fitness if fitness.any() else succeeded  # among equals, equal chances


def _spin(population: Sequence[Trial], slices: np.ndarray, pointers: np.ndarray) -> list[Trial]:
    """Give each member its slice of a wheel, and return those at the pointers, from 0 to 1."""
    edges = np.cumsum(slices / slices.max())
    places = edges.searchsorted(pointers * edges[-1], side="right")
    return [population[place] for place in places]


class Spliced(tuple[int, ...]):
    """A genome that remembers which parent gave each gene, so that the cut can be shown."""

    donors: tuple[int, ...]


def splice(first: Genome, second: Genome, donors: Iterable[int]) -> Genome:
    """Take each gene from the first parent where its donor is 0, else from the second."""
    donors = tuple(map(int, donors))
    genes = zip(first, second, donors, strict=True)
    child = Spliced([right if donor else left for left, right, donor in genes])
    child.donors = donors
    return child


def midpoint(first: Genome, second: Genome, rng: Generator) -> Genome:
    """The classic crossover: the left half of the first parent, the right half of the second."""
    cut = len(first) // 2
    return splice(first, second, [0] * cut + [1] * (len(first) - cut))


def one_point(first: Genome, second: Genome, rng: Generator) -> Genome:
    """The first parent's genes up to a random cut, and the second's after it."""
    cut = 1 + below(len(first) - 1, rng)
    return splice(first, second, [0] * cut + [1] * (len(first) - cut))


def uniform(first: Genome, second: Genome, rng: Generator) -> Genome:
    """A coin decides, gene by gene, which parent gives it."""
    coins = rng.random(len(first)) < 0.5
    return splice(first, second, coins.tolist())


def no_crossover(first: Genome, second: Genome, rng: Generator) -> Genome:
    """A copy of the first parent."""
    return first


def redraw(genome: Genome, space: Space, rate: float, rng: Generator) -> Genome:
    """Each gene, with probability `rate`, is drawn again from all its values, its own included."""
    child = list(genome)
    for gene in _mutating(genome, rate, rng):
        child[gene] = below(space.sizes[gene], rng)
    return tuple(child)


def neighbour_step(genome: Genome, space: Space, rate: float, rng: Generator) -> Genome:
    """Each gene, with probability `rate`, steps to a value near it; if unordered, to any other."""
    child = list(genome)
    for gene in _mutating(genome, rate, rng):
        size, position = space.sizes[gene], genome[gene]
        if space.fine[gene]:
            moved = position + int(rng.normal() * RANGE_STEP * size)
            child[gene] = min(max(moved, 0), size - 1)
        elif space.ordered[gene] and size > 1:
            neighbours = [near for near in (position - 1, position + 1) if 0 <= near < size]
            child[gene] = neighbours[below(len(neighbours), rng)]
        else:
            child[gene] = (position + 1 + below(size - 1, rng)) % size
    return tuple(child)


def _mutating(genome: Genome, rate: float, rng: Generator) -> list[int]:
    """The genes that mutate this time: each does with probability `rate`."""
    draws = rng.random(len(genome)).tolist()
    return [gene for gene, draw in enumerate(draws) if draw < rate]


def decay(start: float, end: float, half_life: float) -> Callable[[int], float]:
    """A mutation rate that goes from `start` halfway to `end` every `half_life` generations."""
    checks.number("start", start, 0, 1)
    checks.number("end", end, 0, 1)
    checks.number("half_life", half_life, 0.01)
    return lambda generation: end + (start - end) * 0.5 ** ((generation - 1) / half_life)


SELECTIONS: dict[str, Selection] = {
    "halves": halves,
    "tournament": tournament,
    "roulette": roulette,
    "stochastic_universal": stochastic_universal,
    "rank": rank,
    "truncation": truncation,
    "best": best,
}
CROSSOVERS: dict[str, Crossover] = {
    "midpoint": midpoint,
    "one_point": one_point,
    "uniform": uniform,
    "none": no_crossover,
}
MUTATIONS: dict[str, Mutation] = {"redraw": redraw, "neighbour_step": neighbour_step}
