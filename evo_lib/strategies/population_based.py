"""Population-based training (Jaderberg et al., 2017): evolve settings while the models train."""

import math
from collections.abc import Collection, Iterator
from dataclasses import KW_ONLY, dataclass

from numpy.random import Generator

from evo_lib import checks
from evo_lib.evolution import operators
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child, Trial
from evo_lib.rounding import ALLOWANCE

USUALLY_FIXED = ("width", "depth", "activation", "bins", "epochs")
MOST_TRIES = 100  # to find a change that the space allows


@dataclass(frozen=True)
class PopulationBased(Strategy):
    """Train a population in rounds. After each, the worst members copy the best and vary them.

    A trial is one round of one member. The objective goes on from `trial.parent_folder`, and saves
    to `trial.folder`. The built-in objectives do that, and train `epochs` epochs in each round.

    share: this share of the members is replaced by copies of the same share at the top.
    redraw_rate: a copy's chance, for each gene, to get a random value. Otherwise a number takes a
        small step, and any other value stays.
    fixed: the genes that a copy must keep, because its weights depend on them. By default these
        are width, depth, activation, bins and epochs.
    """

    population_size: int = 12
    _: KW_ONLY
    share: float = 0.25
    redraw_rate: float = 0.25
    fixed: Collection[str] | None = None
    children: int | None = None

    continues = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("share", self.share, 0, 0.5)
        checks.number("redraw_rate", self.redraw_rate, 0, 1)
        checks.instance("fixed", self.fixed, list | tuple | None, "a list of genes' names")
        if self.children is not None or self.lag:
            raise ValueError(
                "PopulationBased takes no children or lag: a round trains every member."
            )

    def start(self, search: State, rng: Generator) -> Iterator[Child]:
        for name in self.fixed or ():  # now, so that no training is lost to a misspelt name
            checks.choice("Each of fixed", name, search.space.names)
        return super().start(search, rng)

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        # A member that failed or was stopped may have saved no weights, so it is always replaced.
        sound = [member for member in search.population if not (member.failed or member.stopped)]
        if not sound:
            yield from self.start(search, rng)
        replaced = math.ceil(self.share * self.population_size - ALLOWANCE)
        for member in sound[: max(self.population_size - replaced, 1)]:
            yield Child(member.genome, (member.number,), member.genome, origin="continued")
        best = sound[: max(replaced, 1)]
        while True:
            model = best[operators.below(len(best), rng)]
            yield Child(self._vary(model.genome, search.space, rng), (model.number,), model.genome)

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        return children

    def _vary(self, genome: Genome, space: Space, rng: Generator) -> Genome:
        names = USUALLY_FIXED if self.fixed is None else self.fixed
        free = [name not in names for name in space.names]
        for _ in range(MOST_TRIES):
            stepped = operators.neighbour_step(genome, space, 1, rng)
            stepped = operators.splice(genome, stepped, space.ordered)
            redrawn = operators.redraw(stepped, space, self.redraw_rate, rng)
            varied = tuple(operators.splice(genome, redrawn, free))
            # A fixed gene could still appear or vanish, if it depends on one that has changed.
            presence = zip(free, space.present(genome), space.present(varied), strict=True)
            if space.allows(varied) and all(may or was == now for may, was, now in presence):
                return varied
        return genome
