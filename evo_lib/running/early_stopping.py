"""Ending hopeless trials early, by comparing their learning curves with the best trial's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evo_lib.evolution.strategy import State

GRACE = 0.15  # the share of a full training in which no trial is stopped
HOPE = 1.5  # a trial may speed up by this factor, because slow starters often win
MOST_LOOKS = 100  # at a curve, because each look reads all of it
RECENT = 200  # trials, of which the longest counts as a full training


@dataclass(frozen=True)
class Rule:
    """Stop a trial that is behind the best one, and improves too slowly to catch up."""

    best: tuple[float, ...]  # the curve of the best trial
    result: float  # its error, which may not be the last one on its curve
    epochs: int  # of a full training

    def __call__(self, curve: Sequence[float]) -> float | None:
        """A forecast of the trial's error if it should stop, or else None."""
        epoch = len(curve)
        is_due = epoch % math.ceil(self.epochs / MOST_LOOKS) == 0
        if not (is_due and max(GRACE * self.epochs, 2) <= epoch < self.epochs):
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
            return self.result + behind
        return None


def _lowest(errors: Sequence[float]) -> float:
    return min(filter(math.isfinite, errors), default=math.inf)


def rule_from(search: State, known: int) -> Rule | None:
    """The rule for a trial that was bred when so many trials were known."""
    if not known or (best := search.best_of(known)).failed or not best.curve:
        return None
    recent = search.history[max(known - RECENT, 0) : known]
    lengths = [len(trial.curve) for trial in [best, *recent] if not (trial.stopped or trial.failed)]
    return Rule(best.curve, best.error, max(lengths))
