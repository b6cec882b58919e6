"""Differential evolution, in the classic form DE/rand/1/bin (Storn and Price, 1997)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution.space import Space
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child, Trial


@dataclass(frozen=True)
class DifferentialEvolution(Strategy):
    """Mutate by the difference between two members, so steps shrink as the population gathers.

    Each member has one child, which takes its place unless it is worse.

    weight: the share of the difference that is added; F in the paper.
    crossover_rate: each gene's chance to come from the mutant; CR in the paper.
    """

    _: KW_ONLY
    children: int | None = None
    weight: float = 0.7
    crossover_rate: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("weight", self.weight, 0, 2)
        checks.number("crossover_rate", self.crossover_rate, 0, 1)

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        population = search.population
        count = max(len(population) - 1, 1)  # of the other members
        while True:
            for at in rng.permutation(len(population)):
                drawn = rng.choice(count, 3, replace=count < 3)
                if len(population) > 1:
                    drawn[drawn >= at] += 1  # passes over the member itself
                others = [population[one] for one in drawn]
                yield self._child(population[at], others, search.space, rng)

    def _child(self, target: Trial, others: list[Trial], space: Space, rng: Generator) -> Child:
        base, first, second = np.array([trial.genome for trial in others])
        genes = len(space.names)

        # Positions are whole, so the mutant is rounded up or down by chance.
        moved = np.floor(base + self.weight * (first - second) + rng.random(genes)).astype(int)
        # Values without an order have no distance. Where the two differ, any value may come.
        is_redrawn = (first != second) & (rng.random(genes) < self.weight)
        redrawn = np.where(is_redrawn, space.draw(rng), base)
        mutant = np.where(space.ordered, moved.clip(0, np.array(space.sizes) - 1), redrawn)

        from_mutant = rng.random(genes) < self.crossover_rate
        from_mutant[rng.integers(genes)] = True
        return Child(
            tuple(np.where(from_mutant, mutant, target.genome).tolist()),
            parents=(target.number, others[0].number),
            crossed=tuple(np.where(from_mutant, base, target.genome).tolist()),
            donors=tuple(from_mutant.astype(int).tolist()),
            note=f"moved by the difference of trials {others[1].number} and {others[2].number}",
        )

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        members = {member.number: member for member in population}
        for child in children:
            # A fill-in has no target, and under `lag` it may be gone. Then the worst stands in.
            target = members.get(child.parents[0]) if child.parents else None
            rival = target or self.rank(members.values())[-1]
            if child.error <= rival.error:
                del members[rival.number]
                members[child.number] = child
        return list(members.values())
