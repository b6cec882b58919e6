"""Several goals at once: the Pareto front, and NSGA-II (Deb et al., 2002)."""

import math
import operator
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from evo_lib import checks
from evo_lib.evolution.trial import Trial
from evo_lib.strategies.genetic import Genetic


def pareto_front(trials: Iterable[Trial], goals: Sequence[str]) -> list[Trial]:
    """The trials that no other beats on one goal without losing on another; lower is better."""
    trials = list(trials)
    scores = _scores(trials, _checked(goals))
    [front] = _fronts(scores, most=1) or [[]]
    return [trials[index] for index in front if np.isfinite(scores[index]).all()]


@dataclass(frozen=True)
class NSGA2(Genetic):
    """Evolution towards several `goals`: metrics of the objective, each to be minimised.

    The population is ranked front by front, and within a front the least crowded come first.
    The one exception is the "score" of `evo.maximize`, which is maximised.
    The default goals are "error" and, if the objective reports it, "weights".
    Read the result with `search.front`, or draw it with `plots.pareto(search)`.
    """

    population_size: int = 20
    _: KW_ONLY
    children: int | None = None
    goals: Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.goals is not None:
            object.__setattr__(self, "goals", _checked(self.goals))

    def rank(self, trials: Iterable[Trial]) -> list[Trial]:
        trials = super().rank(trials)
        scores = _scores(trials, self.goals or default_goals(trials))
        ranked: list[Trial] = []
        for front in _fronts(scores):
            ranked += [trials[index] for index in _least_crowded_first(front, scores)]
        return ranked


def default_goals(trials: Sequence[Trial]) -> tuple[str, ...]:
    has_weights = any("weights" in trial.metrics for trial in trials)
    return ("error", "weights") if has_weights else ("error",)


def _checked(goals: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(goals, list | tuple) or set(map(type, goals)) != {str}:
        raise TypeError(checks.refusal("goals", 'names such as ("error", "weights")', goals))
    return tuple(goals)


def _scores(trials: Sequence[Trial], goals: Sequence[str]) -> np.ndarray:
    """One row of goals for each trial; a trial that lacks a usable one is worst in all."""
    scores = np.full((len(trials), len(goals)), math.inf)
    for row, trial in enumerate(trials):
        if not trial.failed:
            try:
                scores[row] = [_cost(trial, goal) for goal in goals]
            except (KeyError, TypeError, ValueError):
                allowed = f"numbers among the objective's metrics {trial.metrics}"
                message = checks.refusal("goals", allowed, goals)
                raise ValueError(f"{message} Name yours with goals=.") from None
    scores[np.isnan(scores).any(axis=1)] = math.inf
    return scores


def _cost(trial: Trial, goal: str) -> float:
    """The metric, to be minimised. The score of `maximize` is not: its error stands for it."""
    is_maximized = goal == "score" and trial.metrics.get("score") == -trial.error
    return trial.error if is_maximized else trial.metrics[goal]


def _dominates(one: list[float], other: list[float]) -> bool:
    return one != other and all(map(operator.le, one, other))


def _fronts(scores: np.ndarray, most: float = math.inf) -> list[list[int]]:
    """The first fronts, each in rising order of the first goal (Zhang et al., 2015).

    In that order a row can be dominated only by earlier rows. So each in turn joins the first front
    that does not dominate it, which bisection finds.
    """
    rows, fronts = scores.tolist(), list[list[int]]()

    def may_join(row: list[float], front: list[int]) -> bool:
        rivals = front[-1:] if len(row) <= 2 else front  # with two goals, the latest tells
        return not any(_dominates(rows[rival], row) for rival in rivals)

    for index in sorted(range(len(rows)), key=rows.__getitem__):
        place = bisect_left(fronts, True, key=partial(may_join, rows[index]))
        if place < len(fronts):
            fronts[place].append(index)
        elif place < most:
            fronts.append([index])
    return fronts


def _least_crowded_first(front: list[int], scores: np.ndarray) -> list[int]:
    """Order by the gaps to each member's neighbours, summed over the goals; the ends come first."""
    if len(front) <= 2:
        return front
    room = [0.0] * len(front)
    for values in scores[front].T.tolist():
        order = sorted(range(len(front)), key=values.__getitem__)
        span = values[order[-1]] - values[order[0]]
        if span > 0:
            room[order[0]] = room[order[-1]] = math.inf
            for below, member, above in zip(order, order[1:], order[2:], strict=False):
                room[member] += (values[above] - values[below]) / span
    return [front[member] for member in sorted(range(len(front)), key=lambda at: -room[at])]
