"""When a population that keeps its repeats has converged."""

import math
from bisect import bisect_left

from evo_lib.evolution.strategy import Strategy
from evo_lib.evolution.trial import Trial

SHORT, LONG = 10, 200  # generations, if each has as many children as there are members
FEW_NEW = 0.05  # as a share of the children


def has_converged(
    strategy: Strategy, history: list[Trial], populations: list[list[Trial]], generations: int
) -> bool:
    """Whether the first so many generations end in one of two ways.

    For a short time, all members had the same genome and no child was new. Or for a long time, few
    children were new and the best member got no better.
    """

    def trials_before(generation: int) -> int:
        return bisect_left(history, generation, key=lambda trial: trial.generation)

    turnover = math.ceil(strategy.population_size / strategy.brood_size)
    since = generations - SHORT * turnover
    if since > 0 and trials_before(since) == trials_before(generations):
        members = {one.number for group in populations[since:generations] for one in group}
        if len(members) == 1:
            return True
    since = generations - LONG * turnover
    if since <= 0 or populations[generations - 1][0].error < populations[since][0].error:
        return False
    new = trials_before(generations) - trials_before(since)
    return new < FEW_NEW * (generations - since) * strategy.brood_size
