"""Selection, crossover and mutation. Each is a plain function, and yours plug in the same way:

    selection(population, count, rng)    -> `count` members of the population, which is best first
    crossover(first, second, rng)        -> a genome, from two genomes
    mutation(genome, space, rate, rng)   -> a genome

Set an operator's own options with `functools.partial(tournament, size=5)`.
"""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial

Selection = Callable[[Sequence[Trial], int, Generator], list[Trial]]
Crossover = Callable[[Genome, Genome, Generator], Genome]
Mutation = Callable[[Genome, Space, float, Generator], Genome]


def halves(population: Sequence[Trial], count: int, rng: Generator) -> list[Trial]:
    """The classic pairs: one from the better half, one from the worse, in the order of a coin."""
    middle = len(population) // 2
    better, worse = population[:middle] or population, population[middle:]
    chosen: list[Trial] = []
    for first, second, coin in rng.random(((count + 1) // 2, 3)).tolist():
        pair = [better[int(first * len(better))], worse[int(second * len(worse))]]
        chosen += pair if coin < 0.5 else pair[::-1]
    return chosen[:count]


def tournament(
    population: Sequence[Trial], count: int, rng: Generator, size: int = 3
) -> list[Trial]:
    """Each parent is the best of `size` members drawn at random."""
    entrants = rng.random((count, checks.whole("size", size, 1, 10_000))).tolist()
    return [population[int(min(draws) * len(population))] for draws in entrants]


def truncation(
    population: Sequence[Trial], count: int, rng: Generator, share: float = 0.5
) -> list[Trial]:
    """Only the best `share` of the population breeds, each member as often as the next."""
    kept = max(1, round(checks.number("share", share, 0, 1) * len(population)))
    return [population[int(draw * kept)] for draw in rng.random(count).tolist()]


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
    errors = np.array([trial.error for trial in population], float)
    succeeded = np.isfinite(errors)
    fitness = np.where(succeeded, errors[succeeded].max(initial=-1e300) - errors, 0)
    if fitness.any():
        return fitness
    return succeeded if succeeded.any() else ~succeeded  # among equals, equal chances


def _spin(population: Sequence[Trial], slices: np.ndarray, pointers: np.ndarray) -> list[Trial]:
    wheel = (slices / slices.max()).cumsum()
    return [population[at] for at in wheel.searchsorted(pointers * wheel[-1], "right").tolist()]


class Spliced(tuple[int, ...]):
    """A genome that remembers which parent gave each gene, so that the cut can be shown."""

    donors: tuple[int, ...]


def splice(first: Genome, second: Genome, donors: Iterable[int]) -> Genome:
    """Take each gene from the first parent where its donor is 0, else from the second."""
    donors = tuple(donors)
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
    cut = 1 + int(rng.random() * (len(first) - 1))
    return splice(first, second, [0] * cut + [1] * (len(first) - cut))


def uniform(first: Genome, second: Genome, rng: Generator) -> Genome:
    """A coin decides, gene by gene, which parent gives it."""
    return splice(first, second, (rng.random(len(first)) < 0.5).view(np.uint8).tolist())


def no_crossover(first: Genome, second: Genome, rng: Generator) -> Genome:
    """A copy of the first parent."""
    return first


def redraw(genome: Genome, space: Space, rate: float, rng: Generator) -> Genome:
    """Each gene, with probability `rate`, is drawn again from all its values, its own included."""
    child = list(genome)
    for gene, draw in enumerate(rng.random(len(genome)).tolist()):
        if draw < rate:  # and then draw / rate is again uniform between 0 and 1
            child[gene] = int(draw / rate * space.sizes[gene])
    return tuple(child)


def neighbour_step(genome: Genome, space: Space, rate: float, rng: Generator) -> Genome:
    """Each gene, with probability `rate`, steps to a value beside it; if unordered, any other."""
    child = list(genome)
    for gene, draw in enumerate(rng.random(len(genome)).tolist()):
        if draw < rate:
            size, position = space.sizes[gene], genome[gene]
            if space.ordered[gene] and size > 1:
                step = 1 if draw < rate / 2 else -1
                child[gene] += step if 0 <= position + step < size else -step
            else:
                child[gene] = (position + 1 + int(draw / rate * (size - 1))) % size
    return tuple(child)


def decay(start: float, end: float, half_life: float) -> Callable[[int], float]:
    """A mutation rate that goes from `start` halfway to `end` every `half_life` generations."""
    checks.number("start", start, 0, 1)
    checks.number("end", end, 0, 1)
    checks.number("half_life", half_life, 0.01)
    return lambda generation: end + (start - end) * math.exp2((1 - generation) / half_life)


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
