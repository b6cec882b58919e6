"""Ending hopeless trials early, by comparing their learning curves with the best trial's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evo_lib.evolution.trial import Trial

GRACE = 0.15  # the share of a full training in which no trial is stopped
HOPE = 1.5  # a trial may speed up by this factor, because slow starters often win


@dataclass(frozen=True)
class Rule:
    """Stop a trial that is behind the best one, and improves too slowly to catch up."""

    best: tuple[float, ...]  # the curve of the best trial
    epochs: int  # of the longest training

    def __call__(self, curve: Sequence[float]) -> float | None:
        """A forecast of the trial's last error if it should stop, or else None."""
        epoch = len(curve)
        if not max(GRACE * self.epochs, 2) <= epoch < self.epochs:
            return None
        # Curves are noisy, so a trial counts as being at its lowest error so far.
        lowest = _lowest(curve)
        if lowest == math.inf:  # nothing but NaN so far
            return math.nan
        behind = lowest - _lowest(self.best[:epoch])
        # Learning slows down: each doubling of the epochs brings about as much as the last did.
        last_gain = _lowest(curve[: epoch // 2]) - lowest
        hoped_for = lowest - HOPE * last_gain * math.log2(self.epochs / epoch)
        if behind > 0 and hoped_for > self.best[-1]:
            return self.best[-1] + behind
        return None


def _lowest(errors: Sequence[float]) -> float:
    return min(filter(math.isfinite, errors), default=math.inf)


def rule_from(trials: Sequence[Trial]) -> Rule | None:
    """The rule for a trial that was bred when these trials were known."""
    finished = [trial for trial in trials if trial.curve and not (trial.stopped or trial.failed)]
    if not finished:
        return None
    best = min(finished, key=lambda trial: trial.error)
    return Rule(best.curve, max(len(trial.curve) for trial in finished))
