"""What a search has found so far, whether it is live or was read from a journal."""

import math
from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from html import escape
from operator import attrgetter
from statistics import fmean
from typing import TYPE_CHECKING, Any

from evo_lib import checks
from evo_lib.evolution.space import Space
from evo_lib.evolution.trial import Trial
from evo_lib.running.identity import Identity
from evo_lib.strategies.genetic import Strategy
from evo_lib.strategies.pareto import default_goals, pareto_front

if TYPE_CHECKING:
    import pandas as pd


class History:
    """The trials of a search in `history`, and its population after each generation."""

    def __init__(self, space: Space, strategy: Strategy, seed: int, identity: Identity) -> None:
        self.space, self.strategy, self.seed, self.identity = space, strategy, seed, identity
        self.objective: Any = None
        self.history: list[Trial] = []
        self.populations: list[list[Trial]] = []
        self.retests: dict[int, dict[int, float]] = {}  # trial number -> repeat -> error
        self.stop_reason = ""
        self._lowest = math.inf, -1  # the best trial's error and number

    def keep(self, trial: Trial) -> None:
        """Put a finished trial in its place. Doing so again after an interrupt does no harm."""
        at = bisect_left(self.history, trial.number, key=attrgetter("number"))
        if at == len(self.history) or self.history[at].number != trial.number:
            self.history.insert(at, trial)
        self._lowest = min(self._lowest, (trial.error, trial.number))

    @property
    def generation(self) -> int:
        """The generation under way. The random start is generation 0."""
        return len(self.populations)

    @property
    def population(self) -> list[Trial]:
        """The trials that may breed, best first."""
        return list(self.populations[-1]) if self.populations else self.strategy.rank(self.history)

    @property
    def used_up(self) -> bool:
        return len(self.history) >= self.space.size

    @property
    def lowest_error(self) -> float:
        """The lowest error in the history; infinite while no trial has succeeded."""
        return self._lowest[0]

    @property
    def trials_since_best(self) -> int:
        return len(self.history) - 1 - self._lowest[1]

    @property
    def best(self) -> Trial:
        """The trial with the lowest error; after `retest`, the one with the lowest mean there."""
        if self.lowest_error == math.inf:
            raise ValueError(f"There is no best trial. {self.status}")
        error, number = self._lowest
        if number in self.retests:
            error, number = min((fmean(again.values()), at) for at, again in self.retests.items())
        trial = self.history[bisect_left(self.history, number, key=attrgetter("number"))]
        return trial if error == trial.error else replace(trial, error=error)

    def finalists(self, count: int) -> list[Trial]:
        """Up to `count` trials that succeeded, lowest error first; among equals, the oldest."""
        succeeded = (trial for trial in self.history if not trial.failed)
        return sorted(succeeded, key=attrgetter("error"))[:count]

    def trials_after(self, generations: int) -> int:
        """How many trials the search has once that generation is finished."""
        bred = generations * self.strategy.brood_size
        return min(self.strategy.population_size + bred, self.space.size)

    @property
    def front(self) -> list[Trial]:
        """The Pareto front of the whole history, for the strategy's goals."""
        goals = getattr(self.strategy, "goals", None) or default_goals(self.history)
        return pareto_front(self.history, goals)

    @property
    def status(self) -> str:
        """How far the search got, why it stopped, and anything that should temper trust in it."""
        if not self.history:
            return "No trial has been run."
        count = len(self.history)
        origins = Counter(trial.origin for trial in self.history)
        failures = sum(trial.failed for trial in self.history)
        reason = "the space is used up" if self.used_up else self.stop_reason
        trials = f"{count:,} trial{'s' * (count != 1)}"
        sentences = [f"Stopped after {trials}: {reason}." if reason else f"{trials} so far."]
        if failures == count:
            sentences.append("Every error was NaN or infinite, so no trial succeeded.")
        elif failures:
            sentences.append(f"{failures:,} failed.")
        if self.history[-1].generation == 0 and not self.used_up:
            size = self.strategy.population_size
            sentences.append(f"With a starting population of {size:,}, no evolution took place.")
        if origins["fill-in"]:
            sentences.append(f"Random fill-ins for repeated children: {origins['fill-in']:,}.")
        return " ".join(sentences)

    def to_frame(self, timing: bool = False) -> "pd.DataFrame":
        """One row for each trial. `timing` adds the seconds, which differ from run to run.

        A gene or metric whose name is taken gets the prefix "param_" or "metric_".
        """
        import pandas as pd

        def column(name: str) -> list[Any]:
            return [getattr(trial, name) for trial in self.history]

        errors = pd.Series([trial.metrics["error"] for trial in self.history], dtype=float)
        first = {"number": column("number"), "generation": column("generation")}
        last = {"error": errors, "best_error": errors.cummin().ffill()}
        last |= {name: column(name) for name in ("failed", "origin", "parents")}
        if checks.flag("timing", timing):
            last["seconds"] = column("seconds")
        metrics = dict.fromkeys(name for trial in self.history for name in trial.metrics)
        metrics.pop("error", None)
        for columns, field, names in (
            (first, "params", self.space.names),
            (last, "metrics", metrics),
        ):
            for name in names:
                label = name
                while label in first or label in last:
                    label = f"{field[:-1]}_{label}"
                columns[label] = [values.get(name) for values in column(field)]
        return pd.DataFrame(first | last)

    def _summary(self) -> list[str]:
        name = getattr(self.strategy, "name", type(self.strategy).__name__)
        lines = [f"{name} search, seed {self.seed}. {self.status}"]
        if self.lowest_error < math.inf:
            best, label = self.best, getattr(self.objective, "label", "error")
            retested = " (mean of its retests)" if best.number in self.retests else ""
            lines.append(f"Best {label}: {best.error:.4g}{retested}, in trial {best.number}")
            lines.append(", ".join(f"{name}={value!r}" for name, value in best.params.items()))
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._summary())

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, self._summary()))
        return f'<pre style="white-space: pre-wrap; font-family: inherit">{lines}</pre>'
