"""Ending hopeless trials early, from a forecast of where their learning curves will end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evo_lib.evolution.trial import Trial

FEWEST_CURVES, MOST_CURVES, NEIGHBOURS = 4, 60, 4


@dataclass(frozen=True)
class Rule:
    """Stop if the forecast, less two deviations, is worse than the best finished trial."""

    curves: list[tuple[float, ...]]
    best: float

    def __call__(self, curve: Sequence[float]) -> float | None:
        epochs = len(curve)
        longer = [(other[epochs - 1], other[-1]) for other in self.curves if len(other) > epochs]
        if len(longer) < FEWEST_CURVES:
            return None
        now, end = np.array(longer).T
        gains = (end - now)[np.abs(now - curve[-1]).argsort()[:NEIGHBOURS]]
        forecast = curve[-1] + gains.mean()
        return forecast if forecast - 2 * gains.std(ddof=1) > self.best else None


def rule_from(trials: Sequence[Trial]) -> Rule | None:
    """The rule for a trial that was bred when these trials were known."""
    finished = [trial for trial in trials if trial.curve and not (trial.stopped or trial.failed)]
    if not finished:
        return None
    best = min(trial.error for trial in finished)
    return Rule([trial.curve for trial in finished[-MOST_CURVES:]], best)
